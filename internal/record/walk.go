package record

import (
	"math/bits"
	"strings"
)

// Everything in this file trusts its typed JSON to be valid.

// valueOf returns the value that s, with no space around it, spells.
func valueOf(s string, a *Arena) Value {
	switch s[0] {
	case '"':
		text := unquote(s, a)
		return Value{kind: Text, text: text, plain: len(text) == len(s)-2} // every escape is longer than its meaning
	case '{':
		return OfObject(s)
	case '[':
		return OfList(s)
	case 't':
		return OfBool(true)
	case 'f':
		return OfBool(false)
	case 'n':
		return Value{}
	}
	if s[len(s)-1] == decimalMark {
		return markedNumber(s)
	}
	return numberOf(s)
}

// skipText returns the position after the text whose opening quote is s[i].
func skipText(s string, i int) int {
	for i++; i < len(s); i++ {
		for ; i+8 < len(s); i += 8 {
			w := word(s, i)
			if m := (((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones)) &^ w & highs; m != 0 {
				i += bits.TrailingZeros64(m) >> 3
				break
			}
		}
		switch s[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(s)
}

// skipValue returns the position after the value that starts at s[i].
func skipValue(s string, i int) int {
	switch s[i] {
	case '"':
		return skipText(s, i)
	case '{', '[':
		for depth := 0; i < len(s); i++ {
			switch s[i] {
			case '"':
				i = skipText(s, i) - 1
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth == 0 {
					return i + 1
				}
			}
		}
		return len(s)
	}
	for i+8 <= len(s) {
		m := nonDigit(word(s, i))
		if i += bits.TrailingZeros64(m) >> 3; m != 0 {
			break
		}
	}
	for i < len(s) && s[i] != ',' && s[i] > ' ' && s[i]|0x20 != '}' { // the last test catches ']' too
		i++
	}
	if peek(s, i) == decimalMark {
		return skipMark(s, i)
	}
	return i
}

// nextItem steps from an opening bracket, or the end of an item, to the start of the next item. Where there is none
// it returns the position of the closing bracket, and false.
func nextItem(s string, i int) (int, bool) {
	i = skipSpace(s, i)
	if i == len(s) || s[i]|0x20 == '}' {
		return i, false
	}
	i = skipSpace(s, i+1)
	return i, s[i]|0x20 != '}'
}

// afterName steps from the end of a member's name to the start of its value.
func afterName(s string, i int) int { return skipSpace(s, skipSpace(s, i)+1) }

// Elements iterates over a list.
type Elements struct {
	json string
	at   int
}

// Elements returns an iterator over a List. Any other kind has no elements.
func (v Value) Elements() Elements {
	if v.kind != List {
		return Elements{}
	}
	return Elements{json: v.text}
}

// Next returns the next element, or false after the last.
func (e *Elements) Next(a *Arena) (Value, bool) {
	raw := e.next()
	if raw == "" {
		return Value{}, false
	}
	return valueOf(raw, a), true
}

func (e *Elements) next() string {
	start, ok := nextItem(e.json, e.at)
	if !ok {
		return ""
	}
	e.at = skipValue(e.json, start)
	return e.json[start:e.at]
}

// Members iterates over an object as it is written, so a repeated name comes up each time.
type Members struct {
	json string
	at   int
}

// Members returns an iterator over an Object. Any other kind has no members.
func (v Value) Members() Members {
	if v.kind != Object {
		return Members{}
	}
	return Members{json: v.text}
}

// Next returns the next member, or false after the last.
func (m *Members) Next(a *Arena) (name string, v Value, ok bool) {
	quoted, raw := m.next()
	if raw == "" {
		return "", Value{}, false
	}
	return unquote(quoted, a), valueOf(raw, a), true
}

func (m *Members) next() (quoted, raw string) {
	start, ok := nextItem(m.json, m.at)
	if !ok {
		return "", ""
	}
	end := skipText(m.json, start)
	value := afterName(m.json, end)
	m.at = skipValue(m.json, value)
	return m.json[start:end], m.json[value:m.at]
}

// Member returns an Object's last member of that name. It is null where there is none, or v is no Object.
func (v Value) Member(name string, a *Arena) Value {
	found := "null"
	for m := v.Members(); ; {
		quoted, raw := m.next()
		if raw == "" {
			return valueOf(found, a)
		}
		switch inner := quoted[1 : len(quoted)-1]; {
		case len(inner) == len(name):
			if inner == name && strings.IndexByte(inner, '\\') < 0 {
				found = raw
			}
		case len(inner) > len(name) && (inner[0] == '\\' || inner[0] == peek(name, 0)):
			if unquote(quoted, a) == name {
				found = raw
			}
		}
	}
}

// Index returns a List's element i, counted from 0. It is null where there is none, or v is no List.
func (v Value) Index(i int, a *Arena) Value {
	for e := v.Elements(); i >= 0; i-- {
		raw := e.next()
		if raw == "" {
			break
		}
		if i == 0 {
			return valueOf(raw, a)
		}
	}
	return Value{}
}

// Len returns how many times the iterator of a List or an Object yields, and 0 for any other kind.
func (v Value) Len() int {
	n := 0
	for e := v.Elements(); e.next() != ""; {
		n++
	}
	for m := v.Members(); ; n++ {
		if _, raw := m.next(); raw == "" {
			return n
		}
	}
}
