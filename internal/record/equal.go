package record

import "bytes"

// This file defines equality, for expressions and for keys alike. A number or a boolean equals its key text, which is
// the text that a sink writes for it as a group's key. So 7, 7.0 and "7" are equal, while "007" and "7.0" equal only
// themselves. Each value has one key text, which keeps equality transitive.

// Equal reports whether a and b are the same value. Null equals null, numbers are equal as Compare has it, a number or
// a boolean equals its key text, and lists and objects are equal when all their parts are.
func Equal(a, b Value, arena *Arena) bool {
	if a.kind != b.kind {
		if a.kind == Text {
			a, b = b, a
		}
		if b.kind == Text {
			return isKeyTextOf(b.text, a)
		}
		return a.IsNumber() && b.IsNumber() && compareNumbers(a, b) == 0
	}
	switch a.kind {
	case Text:
		return a.text == b.text
	case Float, Decimal:
		return compareNumbers(a, b) == 0
	case List, Object:
		if a.text == b.text {
			return true
		}
		c := &arena.canon
		first := len(c.rewriteUntyped(a.text))
		c.value(b.text, skipSpace(b.text, 0))
		return bytes.Equal(c.out[:first], c.out[first:])
	}
	return a.bits == b.bits
}

// AppendEqualityKey is AppendKey, except that key text has the key of its number or boolean, at any depth. So equal
// values have the same key.
func AppendEqualityKey(dst []byte, v Value, a *Arena) []byte {
	switch v.kind {
	case Text:
		return AppendKey(dst, parseKeyText(v.text), a)
	case List, Object:
		return appendSized(dst, byte(v.kind), String(a.canon.rewriteUntyped(v.text)))
	}
	return AppendKey(dst, v, a)
}

// isKeyTextOf reports whether v is a number or a boolean whose key text is s.
func isKeyTextOf(s string, v Value) bool {
	if v.kind != Bool && !v.IsNumber() {
		return false
	}
	var digits, text [64]byte
	if v.IsNumber() {
		v, _ = canonicalNumber(v, digits[:0])
	}
	return string(v.AppendJSON(text[:0])) == s
}

// parseKeyText returns the number or boolean whose key text is s, or else s as text.
func parseKeyText(s string) Value {
	switch first := peek(s, 0); {
	case first == 't' && s == "true":
		return OfBool(true)
	case first == 'f' && s == "false":
		return OfBool(false)
	case first != '-' && !isDigit(first):
		return OfText(s)
	}
	end, fault := checkNumber(s, 0)
	if fault != sound || end < len(s) {
		return OfText(s)
	}
	number := numberOf(s)
	if number.kind == Int && s != "-0" { // JSON has no other second spelling of an integer
		return number
	}
	number = OfDecimal(s) // a float would round a long fraction
	if isKeyTextOf(s, number) {
		return number
	}
	return OfText(s)
}
