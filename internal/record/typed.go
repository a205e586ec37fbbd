package record

import "strings"

// decimalMark follows the digits of a Decimal in typed JSON, the form that lists, objects and records have inside weir.
// No other kind needs a mark: a Float is always spelled with a point or an exponent, and an Int never is. See also millisMark.
//
// JSON allows this byte nowhere, not even in text. So plain JSON is typed JSON too, no input can hold a mark, and
// taking out every such byte leaves plain JSON. The byte is in state and in topics, so it never changes.
const decimalMark = 0x01

// AppendTyped appends v as a part of a list or an object that OfList or OfObject will be given. It is AppendJSON,
// except that decimals at any depth read back as decimals. What it writes must not leave weir.
func (v Value) AppendTyped(dst []byte) []byte {
	if v.needsMillisMark() {
		return append(v.AppendJSON(dst), millisMark...)
	}
	switch v.kind {
	case Decimal:
		return append(append(dst, v.text...), decimalMark)
	case List, Object:
		return append(dst, v.text...)
	}
	return v.AppendJSON(dst)
}

// appendUnmarked appends typed JSON as plain JSON.
func appendUnmarked(dst []byte, s string) []byte {
	for {
		i := strings.IndexByte(s, decimalMark)
		if i < 0 {
			return append(dst, s...)
		}
		dst, s = append(dst, s[:i]...), s[i+1:]
	}
}

// MarkDecimal makes the number at the end of dst, which is typed JSON, a Decimal.
func MarkDecimal(dst []byte) []byte { return append(dst, decimalMark) }
