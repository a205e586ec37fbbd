package step

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
)

// AppendTextKey appends v as a key that matches by its text: a length, and then that text. So no key is a prefix of
// another. It reports false for a null, or a list with one, which match nothing.
//
// A number has its shortest spelling. A list matches part by part, and so does text that spells one, as the Kafka key
// of a group with several fields does. An object matches any equal one, and text that spells one.
func AppendTextKey(dst []byte, v record.Value, arena *record.Arena) (key []byte, ok bool) {
	return appendTextKey(dst, v, false, arena)
}

// AppendTextKey is the function of that name, in the step's key encoding.
func (e *Env) AppendTextKey(dst []byte, v record.Value, arena *record.Arena) (key []byte, ok bool) {
	return appendTextKey(dst, v, e.TypedKeys, arena)
}

// appendTextKey with typed set keeps 7 and "7" apart inside an object or a nested list.
func appendTextKey(dst []byte, v record.Value, typed bool, arena *record.Arena) (key []byte, ok bool) {
	if v.Kind() == record.Text && strings.HasPrefix(v.Text(), "[") {
		if list, err := record.ParseJSON(v.Text(), arena); err == nil {
			if text, ok := listText(list, typed, arena); ok {
				v = record.OfText(text)
			}
		}
	}
	formatValue := keyText
	if v.Kind() == record.List {
		formatValue = listText
	}
	text, ok := formatValue(v, typed, arena)
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...), ok
}

func keyText(v record.Value, typed bool, arena *record.Arena) (text string, ok bool) {
	switch v.Kind() {
	case record.Null:
		return "", false
	case record.Text:
		if typed || !strings.HasPrefix(v.Text(), "{") {
			return v.Text(), true
		}
		object, err := record.ParseJSON(v.Text(), arena)
		if err != nil {
			return v.Text(), true
		}
		v = object
	case record.Int:
		return arena.Keep(strconv.AppendInt(arena.Buffer(), v.Int(), 10)), true
	}
	appendKey := record.AppendEqualityKey
	if typed {
		appendKey = record.AppendKey
	}
	canonical, _, _ := record.ReadKey(record.Bytes(arena.Keep(appendKey(arena.Buffer(), v, arena))))
	return arena.Keep(canonical.AppendText(arena.Buffer())), true
}

func listText(list record.Value, typed bool, arena *record.Arena) (text string, ok bool) {
	var room [8]string
	parts := room[:0]
	elements := list.Elements()
	for v, more := elements.Next(arena); more; v, more = elements.Next(arena) {
		text, ok = keyText(v, typed, arena)
		if !ok {
			return "", false
		}
		parts = append(parts, text)
	}
	joined := append(arena.Buffer(), '[')
	for i, part := range parts {
		if i > 0 {
			joined = append(joined, ',')
		}
		joined = record.OfText(part).AppendJSON(joined)
	}
	return arena.Keep(append(joined, ']')), true
}

// FormatTextKey returns the text of a key, for a message.
func FormatTextKey(key []byte) string {
	_, size := binary.Uvarint(key)
	return string(key[max(size, 0):])
}

// TextKey evaluates a key that matches by its text, in buffer's room. null says that it matches nothing. Where there is
// no key, it has failed r.
func (e *Env) TextKey(buffer []byte, key *expr.Expr, r *record.Record) (_ []byte, null, ok bool) {
	v, err := key.Eval(r)
	if err != nil {
		e.Fail(r, Eval, fmt.Errorf("key: %w", err))
		return buffer[:0], false, false
	}
	buffer, matches := e.AppendTextKey(buffer[:0], v, r.Arena)
	return buffer, !matches, e.fits(buffer, r)
}

// Unmatched returns, in buffer's room, the key under which a record with a null key goes to some shard. It is no key of
// AppendTextKey, and differs by partition so that such records do not all go to one.
func Unmatched(buffer []byte, r *record.Record) []byte {
	return binary.BigEndian.AppendUint32(append(buffer[:0], 0x80, 0), uint32(r.Partition))
}
