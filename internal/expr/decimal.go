package expr

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/weirstream/weir/internal/record"
)

// Operands have at most maxDigits on either side of the point, so nothing done in exactContext is ever rounded.
var (
	exactContext    = apd.BaseContext.WithPrecision(4*maxDigits + 2)
	divisionContext = &apd.Context{
		Precision: 34, Rounding: apd.RoundHalfEven,
		MaxExponent: apd.MaxExponent, MinExponent: apd.MinExponent, Traps: apd.DefaultTraps,
	}
)

var errDecimalRange = fmt.Errorf("a decimal has more than %d digits before or after the point; use round() or float()", maxDigits)

func decimalArithmetic(arena *record.Arena, operator string, a, b record.Value) (record.Value, error) {
	if v, ok := smallArithmetic(arena, operator, a, b); ok {
		return v, nil
	}
	v, err := largeArithmetic(arena, operator, a, b)
	if err != nil {
		return v, fmt.Errorf("%w in %s", err, operator)
	}
	return v, nil
}

func largeArithmetic(arena *record.Arena, operator string, a, b record.Value) (record.Value, error) {
	var x, y, z apd.Decimal
	if readDecimal(&x, a) != nil || readDecimal(&y, b) != nil {
		return record.Value{}, errDecimalRange
	}
	if y.IsZero() && (operator == "/" || operator == "%") || x.IsZero() && y.Sign() < 0 && operator == "**" {
		return record.Value{}, errByZero
	}
	var err error
	switch operator {
	case "+":
		_, err = exactContext.Add(&z, &x, &y)
	case "-":
		_, err = exactContext.Sub(&z, &x, &y)
	case "*":
		_, err = exactContext.Mul(&z, &x, &y)
	case "%":
		_, err = exactContext.Rem(&z, &x, &y)
	case "/":
		_, err = divisionContext.Quo(&z, &x, &y)
		z.Reduce(&z)
	default:
		if y.IsZero() {
			return record.OfDecimal("1"), nil
		}
		_, err = divisionContext.Pow(&z, &x, &y)
		z.Reduce(&z)
	}
	if err != nil {
		return record.Value{}, errDecimalRange
	}
	return keepDecimal(arena, &z)
}

// readDecimal sets d to any number. It looks at the length first, since reading digits takes quadratic time.
func readDecimal(d *apd.Decimal, v record.Value) error {
	if isOverlong(v) || v.AsDecimal(d) != nil || !inRange(d) {
		return errDecimalRange
	}
	return nil
}

func isOverlong(v record.Value) bool { return v.IsNumber() && len(v.Text()) > 2*maxDigits+16 }

func inRange(d *apd.Decimal) bool {
	return d.Form == apd.Finite && d.Exponent >= -maxDigits && d.NumDigits()+int64(d.Exponent) <= maxDigits
}

func keepDecimal(arena *record.Arena, d *apd.Decimal) (record.Value, error) {
	if d.IsZero() {
		d.Negative, d.Exponent = false, min(d.Exponent, 0)
	}
	if !inRange(d) {
		return record.Value{}, errDecimalRange
	}
	return record.OfDecimal(arena.Keep(d.Append(arena.Buffer(), 'f'))), nil
}

// toDecimal converts a number. A float that was read from JSON gives the digits that it was written with.
func toDecimal(arena *record.Arena, v record.Value) (record.Value, error) {
	if !v.IsNumber() {
		return record.Value{}, errors.New("not a number")
	}
	if s, ok := readSmall(v); ok {
		return s.keep(arena), nil
	}
	var d apd.Decimal
	if err := readDecimal(&d, v); err != nil {
		return record.Value{}, err
	}
	return keepDecimal(arena, &d)
}

// roundDecimal rounds a number to that many places after the point, and never adds zeros.
func roundDecimal(arena *record.Arena, v record.Value, places int64, mode apd.Rounder) (record.Value, error) {
	if s, ok := readSmall(v); ok && places >= 0 {
		return s.round(places, mode).keep(arena), nil
	}
	var d apd.Decimal
	if err := readDecimal(&d, v); err != nil {
		return record.Value{}, err
	}
	exponent := int32(-min(max(places, -maxDigits-1), maxDigits))
	if d.Exponent >= exponent {
		return keepDecimal(arena, &d)
	}
	// apd's Quantize gives zero whatever the mode when every digit is dropped, so divide here.
	var unit, rest apd.BigInt
	unit.Exp(apd.NewBigInt(10), apd.NewBigInt(int64(exponent-d.Exponent)), nil)
	d.Coeff.QuoRem(&d.Coeff, &unit, &rest)
	if rest.Sign() != 0 && roundsAway(mode, d.Negative, rest.Add(&rest, &rest).Cmp(&unit) >= 0) {
		d.Coeff.Add(&d.Coeff, apd.NewBigInt(1))
	}
	d.Exponent = exponent
	return keepDecimal(arena, &d)
}

// roundsAway reports whether a number that loses some digits other than zeros moves away from zero.
func roundsAway(mode apd.Rounder, negative, halfOrMore bool) bool {
	return mode == apd.RoundHalfUp && halfOrMore || mode == apd.RoundFloor && negative || mode == apd.RoundCeiling && !negative
}

// small is a decimal whose digits fit 64 bits, as amounts of money do. Its arithmetic allocates nothing.
type small struct {
	digits int64
	scale  int // digits after the point
}

const smallDigits = 18

func powerOfTen(n int) int64 { return int64(math.Pow10(n)) } // exact up to smallDigits

func readSmall(v record.Value) (small, bool) {
	if v.Kind() == record.Int {
		return small{digits: v.Int()}, true
	}
	text, negative := strings.CutPrefix(v.Text(), "-")
	var s small
	count := 0
	for i, c := range []byte(text) {
		if c == '.' {
			s.scale = len(text) - i - 1
			continue
		}
		if count++; c < '0' || c > '9' || count > smallDigits {
			return s, false
		}
		s.digits = s.digits*10 + int64(c-'0')
	}
	if negative {
		s.digits = -s.digits
	}
	return s, count > 0
}

func smallArithmetic(arena *record.Arena, operator string, a, b record.Value) (record.Value, bool) {
	x, okX := readSmall(a)
	y, okY := readSmall(b)
	var z small
	ok := false
	switch {
	case !okX || !okY:
	case operator == "*":
		z.scale = x.scale + y.scale
		z.digits, ok = multiplyInts(x.digits, y.digits)
	case operator == "+" || operator == "-":
		z.scale = max(x.scale, y.scale)
		factor := powerOfTen(z.scale - y.scale)
		if operator == "-" {
			factor = -factor
		}
		x.digits, okX = multiplyInts(x.digits, powerOfTen(z.scale-x.scale))
		y.digits, okY = multiplyInts(y.digits, factor)
		z.digits, ok = addInts(x.digits, y.digits)
	}
	if !ok || !okX || !okY {
		return record.Value{}, false
	}
	return z.keep(arena), true
}

func (s small) round(places int64, mode apd.Rounder) small {
	if int64(s.scale) <= places {
		return s
	}
	unit := powerOfTen(s.scale - int(places))
	rounded, rest := small{digits: s.digits / unit, scale: int(places)}, s.digits%unit
	if rest != 0 && roundsAway(mode, rest < 0, 2*max(rest, -rest) >= unit) {
		rounded.digits += rest>>63 | 1
	}
	return rounded
}

func (s small) keep(arena *record.Arena) record.Value {
	var space [20]byte
	b, digits := arena.Buffer(), strconv.AppendInt(space[:0], s.digits, 10)
	if s.digits < 0 {
		b, digits = append(b, '-'), digits[1:]
	}
	point := len(digits) - s.scale
	switch {
	case s.scale == 0:
		b = append(b, digits...)
	case point > 0:
		b = append(append(append(b, digits[:point]...), '.'), digits[point:]...)
	default:
		b = append(b, "0."...)
		for range -point {
			b = append(b, '0')
		}
		b = append(b, digits...)
	}
	return record.OfDecimal(arena.Keep(b))
}
