package step

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

// Reading is a key, as a Sender makes it, that some text may stand for.
type Reading struct {
	Key []byte
	// Exact says that a sink writes this key just so. Other readings count only where no exact one has state.
	Exact bool
}

// KeyReader is a Queryable whose Sender makes keys in a way of its own, which Readings does not know.
type KeyReader interface {
	Readings(key []byte) []Reading
}

// ReadingsOf returns the keys of any Queryable that a sink's key may stand for.
func ReadingsOf(s Step, typedKeys bool, key []byte) ([]Reading, error) {
	if own, ok := s.(KeyReader); ok {
		return own.Readings(key), nil
	}
	return Readings(s.Traits(), typedKeys, key)
}

// Readings returns the keys of a step that a sink's key may stand for, which is nil for no key. There can be several,
// since a sink writes a list as it does the text of the same characters, and under typedKeys the number 7 as it does "7".
func Readings(t Traits, typedKeys bool, key []byte) (all []Reading, err error) {
	if t.Updates && !t.ByText && len(t.Key) <= 1 && string(key) == NullKey {
		key = nil
	}
	text := string(key)
	arena := &record.Arena{}
	env := &Env{TypedKeys: typedKeys}
	add := func(key []byte, exact bool) {
		if !slices.ContainsFunc(all, func(r Reading) bool { return bytes.Equal(r.Key, key) }) {
			all = append(all, Reading{key, exact})
		}
	}
	switch {
	case len(key) > 2*MaxKeyBytes:
		return nil, fmt.Errorf("the key has %d bytes, and no step keeps one of more than %d", len(key), MaxKeyBytes)
	case t.ByText && key == nil:
		return nil, errors.New("it keeps nothing without a key; add ?key=")
	case t.ByText:
		for i, v := range append([]record.Value{record.OfText(text)}, parsings(text, arena)...) {
			if key, ok := env.AppendTextKey(nil, v, arena); ok {
				add(key, i == 0)
			}
		}
	case len(t.Key) == 0 && len(key) > 0:
		return nil, errors.New("it has no `by`, and so one group; leave out the key")
	case len(t.Key) == 0:
		add([]byte{}, true)
	case len(t.Key) == 1 && key == nil:
		add(env.AppendKey(nil, record.Value{}, arena), true)
	case len(t.Key) == 1 && t.Updates && ResemblesNullKey(text):
		add(env.AppendKey(nil, record.OfText(text[1:len(text)-1]), arena), true)
	case len(t.Key) == 1:
		for _, v := range append(parsings(text, arena), record.OfText(text)) {
			canonical, _, err := record.ReadKey(record.AppendKey(nil, v, arena))
			add(env.AppendKey(nil, v, arena), err == nil && !v.IsNull() && string(canonical.AppendText(nil)) == text)
		}
	default:
		for i, list := range parsings(text, arena) {
			if list.Kind() == record.List && list.Len() == len(t.Key) {
				add(groupKey(env, list, arena), i == 0)
			}
		}
		if len(all) == 0 {
			return nil, fmt.Errorf(`it groups by %d fields, so a key is a JSON list of %[1]d values, in the manner of ["ABE",7]`, len(t.Key))
		}
	}
	return all, nil
}

func groupKey(env *Env, list record.Value, arena *record.Arena) (key []byte) {
	elements := list.Elements()
	for v, more := elements.Next(arena); more; v, more = elements.Next(arena) {
		key = env.AppendKey(key, v, arena)
	}
	return key
}

// parsings returns text as JSON, if it is: first with each number taken digit for digit, which undoes a sink's spelling
// of any key, and then as a source would read it, which rounds a long fraction.
func parsings(text string, arena *record.Arena) []record.Value {
	read, err := record.ParseJSON(text, arena)
	switch {
	case err != nil:
		return nil
	case read.IsNumber():
		return []record.Value{record.OfDecimal(strings.TrimSpace(text)), read}
	case read.Kind() == record.List:
		return []record.Value{record.OfList(markNumbers(read.Text())), read}
	case read.Kind() == record.Object:
		return []record.Value{record.OfObject(markNumbers(read.Text())), read}
	}
	return []record.Value{read}
}

// markNumbers makes a decimal of every number in a valid list or object.
func markNumbers(json string) string {
	var marked []byte
	quoted := false
	escaped := false
	number := false
	for _, c := range []byte(json) {
		if number && strings.IndexByte("0123456789+-.eE", c) < 0 {
			marked = record.MarkDecimal(marked)
			number = false
		}
		marked = append(marked, c)
		switch {
		case escaped:
			escaped = false
		case c == '\\':
			escaped = true
		case c == '"':
			quoted = !quoted
		case !quoted && '0' <= c && c <= '9':
			number = true
		}
	}
	return string(marked)
}
