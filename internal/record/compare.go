package record

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strings"
)

// Equal reports whether a and b are the same value. Null equals null, numbers are equal as Compare has it, and lists
// and objects are equal when they are one group key. Values of other differing kinds are unequal.
func Equal(a, b Value, arena *Arena) bool {
	if a.kind != b.kind {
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
		first := len(c.rewrite(a.text))
		c.value(b.text, skipSpace(b.text, 0))
		return bytes.Equal(c.out[:first], c.out[first:])
	}
	return a.bits == b.bits
}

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
