package expect

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"
)

// decode keeps numbers as they are spelt. The engine's own reader is not used, so that it does not judge itself.
func decode(value []byte) (tree any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	ok = utf8.Valid(value) && json.Valid(value) && decoder.Decode(&tree) == nil
	return tree, ok
}

// canonical is the same for two values just when they are equal as JSON, or are the same bytes, or are tombstones.
func canonical(value []byte) string {
	if tree, ok := decode(value); ok {
		return string(appendCanonical([]byte("json "), tree))
	}
	if value == nil {
		return "tombstone"
	}
	return "raw " + string(value)
}

func appendCanonical(dst []byte, tree any) []byte {
	switch v := tree.(type) {
	case map[string]any:
		dst = append(dst, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			dst = append(appendCanonical(strconv.AppendQuote(dst, name), v[name]), ',')
		}
		return append(dst, '}')
	case []any:
		dst = append(dst, '[')
		for _, element := range v {
			dst = append(appendCanonical(dst, element), ',')
		}
		return append(dst, ']')
	case string:
		return strconv.AppendQuote(dst, v)
	case json.Number:
		if d, _, err := apd.NewFromString(string(v)); err == nil {
			d.Reduce(d)
			d.Negative = d.Negative && !d.IsZero()
			return d.Append(dst, 'e')
		}
	}
	return fmt.Append(dst, tree)
}

// absent stands in a tree for a member or an element that is not there.
type absent struct{}

var plainName = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)

func member(path, name string) string {
	if plainName.MatchString(name) {
		return path + "." + name
	}
	return fmt.Sprintf("%s[%q]", path, name)
}

// compare words the innermost places at which two trees differ.
func compare(path string, want, got any) (lines []string) {
	switch w := want.(type) {
	case map[string]any:
		if g, ok := got.(map[string]any); ok {
			names := slices.AppendSeq(slices.Collect(maps.Keys(w)), maps.Keys(g))
			slices.Sort(names)
			for _, name := range slices.Compact(names) {
				lines = append(lines, compare(member(path, name), memberOf(w, name), memberOf(g, name))...)
			}
			return lines
		}
	case []any:
		if g, ok := got.([]any); ok && len(g) == len(w) {
			for i := range w {
				lines = append(lines, compare(fmt.Sprintf("%s[%d]", path, i), w[i], g[i])...)
			}
			return lines
		}
	}
	if bytes.Equal(appendCanonical(nil, want), appendCanonical(nil, got)) && (want == absent{}) == (got == absent{}) {
		return nil
	}
	return []string{differs(path, formatValue(want), formatValue(got))}
}

func memberOf(object map[string]any, name string) any {
	if v, ok := object[name]; ok {
		return v
	}
	return absent{}
}

func differs(path string, want, got any) string {
	return fmt.Sprintf("%s: expected %v, got %v", path, want, got)
}

func formatValue(tree any) string {
	if tree == (absent{}) {
		return "no such field"
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(tree) // it was decoded from JSON
	return shorten(strings.TrimSuffix(out.String(), "\n"))
}

// text formats a key, a header or raw bytes.
func text(b []byte) string {
	if b == nil {
		return "null"
	}
	return shorten(strconv.Quote(string(b)))
}

// key formats a key as an envelope has it.
func key(b []byte) string {
	if !utf8.Valid(b) {
		return "key_base64: " + shorten(base64.StdEncoding.EncodeToString(b))
	}
	return "key: " + text(b)
}

// value formats a value as an envelope has it, with the key that it would stand under.
func value(b []byte, raw bool) string {
	var compact bytes.Buffer
	switch {
	case b == nil:
		return "value: null"
	case !utf8.Valid(b):
		return "raw_base64: " + shorten(base64.StdEncoding.EncodeToString(b))
	case raw || json.Compact(&compact, b) != nil || compact.String() == "null":
		return "raw: " + text(b)
	}
	return "value: " + shorten(compact.String())
}

func shorten(s string) string {
	const most = 1000
	if len(s) <= most {
		return s
	}
	return fmt.Sprintf("%s... (%d bytes)", strings.ToValidUTF8(s[:most], ""), len(s))
}
