package record

import "strings"

// A number that weir itself knows to be epoch milliseconds is declared as such: $time, a window's bounds, a time
// function's result, and a timestamp of Avro or Debezium. It is an ordinary number in every way but one: a TimeReader
// does not guess its unit, so a day in 1971 stays in 1971.
//
// In typed JSON and in stored values, the declaration is kept only for a number whose magnitude would mislead.

// millisMark follows the digits of declared milliseconds in typed JSON. It is decimalMark twice, so whatever removes
// that removes this too. The number is a Decimal if it has a point, and otherwise an Int.
const millisMark = "\x01\x01"

// OfMillis returns epoch milliseconds as an Int that is declared to be such.
func OfMillis(ms int64) Value { return Value{kind: Int, bits: uint64(ms), plain: true} }

// AsMillis declares an Int, or a Decimal with a point, to be epoch milliseconds. It returns any other value as it is.
func (v Value) AsMillis() Value {
	if v.kind == Int || v.kind == Decimal && strings.Contains(v.text, ".") {
		v.plain = true
	}
	return v
}

// IsMillis reports whether v is a number that is declared to be epoch milliseconds.
func (v Value) IsMillis() bool { return v.plain && v.IsNumber() }

// needsMillisMark reports whether v is declared to be milliseconds, and would not be taken for that by its magnitude.
func (v Value) needsMillisMark() bool {
	if !v.IsMillis() {
		return false
	}
	n := v.Int()
	if v.kind == Decimal {
		n, _ = splitNumber(v.text).floor()
	}
	return n < leastMilliseconds || n >= leastMicroseconds
}

// MarkMillis makes dst[start:], the digits of a number with a point, a Decimal of declared milliseconds in typed JSON.
func MarkMillis(dst []byte, start int) []byte {
	return OfDecimal(String(dst[start:])).AsMillis().AppendTyped(dst[:start])
}

// skipMark returns the position after the mark, if any, that follows a number which ends at s[i].
func skipMark(s string, i int) int {
	if strings.HasPrefix(s[i:], millisMark) {
		return i + len(millisMark)
	}
	if peek(s, i) == decimalMark {
		return i + 1
	}
	return i
}

// markedNumber returns the value of digits that are followed by a mark.
func markedNumber(s string) Value {
	number, isMillis := strings.CutSuffix(s, millisMark)
	switch {
	case !isMillis:
		return OfDecimal(s[:len(s)-1])
	case strings.Contains(number, "."):
		return OfDecimal(number).AsMillis()
	}
	return numberOf(number).AsMillis()
}
