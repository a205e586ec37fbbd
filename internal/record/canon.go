package record

import (
	"bytes"
	"math"
	"slices"
	"strings"
)

// canonicalNumber gives equal numbers one form: an Int if an int64 holds it, else a Float if it has a fraction and
// a float spells it exactly, else a Decimal, whose digits are appended to room. Large whole numbers are never floats,
// so that a long id reads back as an integer.
func canonicalNumber(v Value, room []byte) (Value, []byte) {
	switch v.kind {
	case Int:
		return OfInt(v.Int()), room
	case Float:
		if n, ok := wholeFloat(v.Float()); ok {
			return OfInt(n), room
		}
		if math.Abs(v.Float()) < 1<<63 {
			return OfFloat(v.Float()), room
		}
	}
	var own, other [32]byte
	d := digitsOf(v, own[:0])
	if n, ok := d.floor(); ok && d.whole() {
		return OfInt(n), room
	}
	if !d.whole() && d.len() <= 17 {
		if f := OfFloat(v.AsFloat()); digitsOf(f, other[:0]).compare(d) == 0 {
			return f, room
		}
	}
	if d.point > maxExponent/2 || d.point < -maxExponent/2 { // its exponent may have been cut: keep it apart
		return v, room
	}
	room = d.appendTo(room[:0])
	return OfDecimal(String(room)), room
}

// canonizer rewrites typed JSON, in one pass, so that equal values have equal bytes: no white space, the fewest
// escapes, canonical numbers, and members sorted by their quoted names with only the last of each name kept.
type canonizer struct {
	out     []byte
	spare   []byte
	members []span // a stack, shared by the objects that are open
	untyped bool   // key text is written as its number or boolean
}

// span locates one member, with the comma behind it, in out.
type span struct{ start, colon, end int }

// rewrite returns the canonical form of json, which is valid until the next call.
func (c *canonizer) rewrite(json string) []byte {
	c.out, c.untyped = c.out[:0], false
	c.value(json, skipSpace(json, 0))
	return c.out
}

// rewriteUntyped is rewrite, except that a value which is key text becomes its number or boolean.
func (c *canonizer) rewriteUntyped(json string) []byte {
	c.out, c.untyped = c.out[:0], true
	c.value(json, skipSpace(json, 0))
	return c.out
}

// value appends the value at s[i] to out, and returns the position after it.
func (c *canonizer) value(s string, i int) int {
	switch s[i] {
	case '[':
		return c.list(s, i)
	case '{':
		return c.object(s, i)
	}
	end := skipValue(s, i)
	switch raw := s[i:end]; {
	case raw[0] == '"':
		start := len(c.out)
		c.text(raw)
		if c.untyped {
			c.replaceKeyText(start)
		}
	case raw[0] == '-' || isDigit(raw[0]):
		c.number(valueOf(raw, nil))
	default:
		c.out = append(c.out, raw...)
	}
	return end
}

// text appends a JSON string with the fewest escapes.
func (c *canonizer) text(quoted string) {
	if strings.IndexByte(quoted, '\\') < 0 {
		c.out = append(c.out, quoted...)
		return
	}
	c.spare = appendUnescaped(c.spare[:0], quoted[1:len(quoted)-1])
	c.out = appendQuoted(c.out, String(c.spare))
}

// replaceKeyText removes the quotes of the string at out[start:] if it is key text, which is canonical already.
func (c *canonizer) replaceKeyText(start int) {
	content := c.out[start+1 : len(c.out)-1]
	if parseKeyText(String(content)).kind == Text {
		return
	}
	c.out = append(c.out[:start], content...)
	if v := parseKeyText(String(c.out[start:])); v.kind == Decimal {
		c.markIfRounded(v)
	}
}

// number marks only a decimal whose digits would be lost without, so that a decimal and a float of one value agree.
func (c *canonizer) number(v Value) {
	v, c.spare = canonicalNumber(v, c.spare)
	c.out = v.AppendJSON(c.out)
	if v.kind == Decimal {
		c.markIfRounded(v)
	}
}

// markIfRounded marks the decimal that ends out, if reading it as a float would change it.
func (c *canonizer) markIfRounded(v Value) {
	var own, read [32]byte
	if back := numberOf(v.text); back.kind == Float && digitsOf(back, read[:0]).compare(digitsOf(v, own[:0])) != 0 {
		c.out = append(c.out, decimalMark)
	}
}

func (c *canonizer) list(s string, open int) int {
	c.out = append(c.out, '[')
	i, more := nextItem(s, open)
	for more {
		i, more = nextItem(s, c.value(s, i))
		c.out = append(c.out, ',')
	}
	c.close(']')
	return i + 1
}

func (c *canonizer) object(s string, open int) int {
	c.out = append(c.out, '{')
	base := len(c.members)
	i, more := nextItem(s, open)
	for more {
		m := span{start: len(c.out)}
		nameEnd := skipValue(s, i)
		c.text(s[i:nameEnd])
		i = afterName(s, nameEnd)
		m.colon = len(c.out)
		c.out = append(c.out, ':')
		i, more = nextItem(s, c.value(s, i))
		c.out = append(c.out, ',')
		m.end = len(c.out)
		c.members = append(c.members, m)
	}
	c.sort(c.members[base:])
	c.members = c.members[:base]
	c.close('}')
	return i + 1
}

func (c *canonizer) close(bracket byte) {
	c.out = append(bytes.TrimSuffix(c.out, []byte{','}), bracket)
}

// sort reorders the members with which out ends.
func (c *canonizer) sort(members []span) {
	byName := func(a, b span) int { return bytes.Compare(c.out[a.start:a.colon], c.out[b.start:b.colon]) }
	sorted := true
	for i := 1; sorted && i < len(members); i++ {
		sorted = byName(members[i-1], members[i]) < 0
	}
	if sorted {
		return
	}
	start := members[0].start
	slices.SortFunc(members, func(a, b span) int {
		if order := byName(a, b); order != 0 {
			return order
		}
		return a.start - b.start
	})
	c.spare = c.spare[:0]
	for i, m := range members {
		if i+1 == len(members) || byName(m, members[i+1]) != 0 {
			c.spare = append(c.spare, c.out[m.start:m.end]...)
		}
	}
	c.out = append(c.out[:start], c.spare...)
}
