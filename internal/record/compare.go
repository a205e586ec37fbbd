package record

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// Compare returns -1, 0 or 1 as a is below, equal to or above b. Numbers compare by exact value, but a Decimal beside
// a Float as a float; text by code point; and false is below true. Any other pair is an error.
func Compare(a, b Value) (int, error) {
	switch {
	case a.kind == b.kind && (a.kind == Int || a.kind == Bool):
		return cmp.Compare(a.Int(), b.Int()), nil
	case a.IsNumber() && b.IsNumber():
		return compareNumbers(a, b), nil
	case a.kind == Text && b.kind == Text:
		return strings.Compare(a.text, b.text), nil
	}
	return 0, fmt.Errorf("cannot compare %s with %s", a.kind, b.kind)
}

func compareNumbers(a, b Value) int {
	switch {
	case a.kind == Int && b.kind == Float:
		return compareIntFloat(a.Int(), b.Float())
	case a.kind == Float && b.kind == Int:
		return -compareIntFloat(b.Int(), a.Float())
	case a.kind == Float || b.kind == Float:
		return cmp.Compare(a.AsFloat(), b.AsFloat())
	}
	var roomA, roomB [32]byte
	return digitsOf(a, roomA[:0]).compare(digitsOf(b, roomB[:0]))
}

func compareIntFloat(n int64, f float64) int {
	if rounded := float64(n); rounded != f { // rounding never carries n past a float
		return cmp.Compare(rounded, f)
	}
	if f >= math.MaxInt64 {
		return -1
	}
	return cmp.Compare(n, int64(f))
}
