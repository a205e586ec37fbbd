package record

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// maxSumDigits bounds the digits of a number that is added to a Sum, on either side of the point. It so bounds the
// size of the Sum, and the cost of adding to it.
const maxSumDigits = 1000

var (
	errTermRange   = fmt.Errorf("cannot add a number with more than %d digits before or after the point; use round() or float()", maxSumDigits)
	errSumOverflow = errors.New("overflow: the sum does not fit in 64 bits; sum decimal(x) or float(x) instead")
	// ErrSumRange is the error for a sum of floats that is too large for a float.
	ErrSumRange = errors.New("overflow: the sum is out of range")
)

// Sum adds up numbers without rounding, so the order of adding never shows in the result. A float counts as the digits
// that it was read with, or else as its shortest ones. The zero Sum is zero. A Sum must not be copied.
//
// The total and the counts below are all integers, so what was added can be taken out again by subtracting each.
type Sum struct {
	// The total is the coefficient divided by ten to the power of scale.
	coefficient integer
	scale       int
	// How many of the numbers were floats and decimals. They decide the kind of the result.
	floats, decimals int64
}

// Reset makes s zero, and keeps its memory.
func (s *Sum) Reset() { s.SetInt(0) }

// SetInt makes s the sum of one integer.
func (s *Sum) SetInt(n int64) {
	s.coefficient.set(int128Of(n))
	s.scale = 0
	s.floats = 0
	s.decimals = 0
}

// Set makes s the sum of one number. It refuses a number with too many digits, and leaves s zero.
func (s *Sum) Set(v Value) error {
	if v.kind == Int {
		s.SetInt(v.Int())
		return nil
	}
	s.Reset()
	if !s.setShort(v) && !s.setLong(v) {
		return errTermRange
	}
	if v.kind == Float {
		s.floats = 1
	} else {
		s.decimals = 1
	}
	return nil
}

// setShort takes the usual number, which has at most 18 digits and no exponent. It reports false for any other.
func (s *Sum) setShort(v Value) bool {
	if v.text == "" {
		return s.setShortFloat(v.Float())
	}
	text, negative := strings.CutPrefix(v.text, "-")
	if len(text) > 18 {
		return false
	}
	var n int64
	scale := 0
	for i := range len(text) {
		switch c := text[i]; {
		case isDigit(c):
			n = n*10 + int64(c-'0')
		case c == '.':
			scale = len(text) - i - 1
		default:
			return false
		}
	}
	if negative {
		n = -n
	}
	s.coefficient.set(int128Of(n))
	s.scale = scale
	return true
}

// setShortFloat takes a computed float with at most four places, without spelling it. No two numbers of at most
// exactDigits digits share a float, so a match has the value of the shortest spelling.
func (s *Sum) setShortFloat(f float64) bool {
	const places = 4
	scaled := math.Round(f * powersOfTen[places])
	if math.Abs(scaled) >= powersOfTen[exactDigits] || scaled/powersOfTen[places] != f {
		return false
	}
	s.coefficient.set(int128Of(int64(scaled)))
	s.scale = places
	return true
}

// setLong takes any number within maxSumDigits. It judges the exponent before it does any work that depends on it.
func (s *Sum) setLong(v Value) bool {
	var room [32]byte
	text := v.text
	if text == "" {
		text = String(strconv.AppendFloat(room[:0], v.Float(), 'e', -1, 64))
	}
	d := splitNumber(text)
	scale := max(int64(d.len())-d.point, 0)
	if d.point > maxSumDigits || scale > maxSumDigits {
		return false
	}
	if v.kind == Decimal { // it keeps its trailing zeros
		scale = max(scale, min(writtenScale(text), maxSumDigits))
	}
	s.scale = int(scale)
	s.coefficient.setDigits(d, int(d.point+scale))
	return true
}

// writtenScale returns the number of places that a valid JSON number spells out: 2 for 1.50, and for 15.0e-1.
func writtenScale(text string) int64 {
	var exponent int64
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, _ = strconv.ParseInt(text[at+1:], 10, 32) // one that is out of range comes back as the nearest in range
		text = text[:at]
	}
	_, fraction, _ := strings.Cut(text, ".")
	return int64(len(fraction)) - exponent
}

// Add adds another sum to s.
func (s *Sum) Add(other *Sum) {
	s.floats += other.floats
	s.decimals += other.decimals
	if s.scale == other.scale && s.coefficient.addSmall(&other.coefficient) {
		return
	}
	if other.scale > s.scale {
		s.coefficient.shift(other.scale - s.scale)
		s.scale = other.scale
	}
	s.coefficient.add(&other.coefficient, s.scale-other.scale)
}

// Negate makes s the sum that takes s out of another again.
func (s *Sum) Negate() {
	s.floats = -s.floats
	s.decimals = -s.decimals
	s.coefficient.negate()
}

// IsZero reports whether adding s to another sum would change neither its value nor its kind.
func (s *Sum) IsZero() bool {
	n, ok := s.coefficient.int64()
	return ok && n == 0 && s.floats == 0 && s.decimals == 0
}

// Scale returns the number of places after the point.
func (s *Sum) Scale() int { return s.scale }

// Rescale gives s that many places, or as few more as its value needs. Taking a number out leaves its places behind, so
// whoever does that must know the scale of the numbers that are left.
func (s *Sum) Rescale(scale int) {
	if scale = min(scale, maxSumDigits); scale > s.scale {
		s.coefficient.shift(scale - s.scale)
		s.scale = scale
	}
	for s.scale > scale && s.coefficient.dropZero() {
		s.scale--
	}
	if n, ok := s.coefficient.int64(); ok {
		s.coefficient.set(int128Of(n))
	}
}

// Total returns the sum. It is a Float if any number was one, or else a Decimal if any was one, or else an Int.
// Like a float that was read from JSON, a Float keeps all its digits in its spelling.
func (s *Sum) Total(a *Arena) (Value, error) {
	if s.floats > 0 {
		return s.floatTotal(a)
	}
	if s.decimals > 0 {
		return s.decimalTotal(a), nil
	}
	n, ok := s.coefficient.int64()
	if !ok {
		return Value{}, errSumOverflow
	}
	return OfInt(n), nil
}

func (s *Sum) decimalTotal(a *Arena) Value {
	var room [48]byte
	text, negative := strings.CutPrefix(String(s.coefficient.append(room[:0])), "-")
	b := a.Buffer()
	if negative {
		b = append(b, '-')
	}
	point := len(text) - s.scale
	if point > 0 {
		b = append(b, text[:point]...)
	} else {
		b = append(b, '0')
	}
	if s.scale > 0 {
		b = append(b, '.')
		for range -point {
			b = append(b, '0')
		}
		b = append(b, text[max(point, 0):]...)
	}
	return OfDecimal(a.Keep(b))
}

func (s *Sum) floatTotal(a *Arena) (Value, error) {
	n, ok := s.coefficient.int64()
	if ok && s.scale <= exactDigits && math.Abs(float64(n)) < powersOfTen[exactDigits] {
		return OfFloat(float64(n) / powersOfTen[s.scale]), nil // its shortest spelling has just these digits
	}
	d := splitNumber(s.decimalTotal(a).text)
	if d.len() == 0 {
		return OfFloat(0), nil
	}
	total := numberOf(a.Keep(d.appendAsFloat(a.Buffer())))
	if total.kind != Float && d.point > 0 {
		return Value{}, ErrSumRange
	}
	return total, nil
}

// appendAsFloat lays out a number other than zero as appendFloat would, with all its digits.
func (d digits) appendAsFloat(dst []byte) []byte {
	if d.point > -6 && d.point <= 21 {
		dst = d.appendTo(dst)
		if d.whole() {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	exponent := d.point - 1
	d.point = 1
	dst = append(d.appendTo(dst), 'e')
	if exponent > 0 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, exponent, 10)
}

// IsDecimal reports whether Total is a Decimal.
func (s *Sum) IsDecimal() bool { return s.floats == 0 && s.decimals > 0 }

// FloatMean returns the float that is nearest to the sum divided by a positive count.
func (s *Sum) FloatMean(count int64) (Value, error) {
	const exactLimit = 1 << 53 // every integer below it is a float
	n, ok := s.coefficient.int64()
	if ok && s.scale <= exactDigits {
		dividend := float64(n)
		divisor := float64(count) * powersOfTen[s.scale]
		if math.Abs(dividend) < exactLimit && divisor < exactLimit {
			return OfFloat(dividend / divisor), nil
		}
	}
	var divisor integer
	divisor.set(int128Of(count))
	divisor.shift(s.scale)
	x := new(big.Float).SetInt(s.coefficient.big(new(big.Int)))
	y := new(big.Float).SetInt(divisor.big(new(big.Int)))
	mean, _ := new(big.Float).SetPrec(53).Quo(x, y).Float64()
	if math.IsInf(mean, 0) {
		return Value{}, ErrSumRange
	}
	return OfFloat(mean), nil
}
