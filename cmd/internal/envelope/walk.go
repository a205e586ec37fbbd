package envelope

import (
	"bytes"
	"encoding/json"
)

// Everything here takes JSON that is known to be valid, with no space around it.

// eachMember visits an object in order, and hands out each value's own bytes.
func eachMember(object []byte, visit func(name string, value []byte) error) error {
	rest := object[1 : len(object)-1]
	for len(bytes.TrimSpace(rest)) > 0 {
		var name, value []byte
		name, rest = cut(rest, ':')
		value, rest = cut(rest, ',')
		if err := visit(string(content(name)), value); err != nil {
			return err
		}
	}
	return nil
}

// cut splits at the first separator that is inside no string, list or object, and trims what stands before it.
func cut(text []byte, separator byte) (before, after []byte) {
	depth := 0
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == separator && depth == 0:
			return bytes.TrimSpace(text[:i]), text[i+1:]
		}
	}
	return bytes.TrimSpace(text), nil
}

// content returns the bytes that a value stands for: none for null, a string's text, or else compact JSON.
func content(value []byte) []byte {
	switch {
	case isNull(value):
		return nil
	case !isString(value):
		var compact bytes.Buffer
		_ = json.Compact(&compact, value)
		return compact.Bytes()
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	}
	var text string
	_ = json.Unmarshal(value, &text)
	return []byte(text)
}

func isNull(value []byte) bool   { return value[0] == 'n' }
func isString(value []byte) bool { return value[0] == '"' }
