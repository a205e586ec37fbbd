package expr

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/weirstream/weir/internal/record"
)

var arithmetic = map[string]binaryFunc{"+": add, "-": subtract, "*": multiply, "/": divide, "%": remainder, "**": power}

var errByZero = errors.New("division by zero")

func isExact(v record.Value) bool { return v.Kind() == record.Int || v.Kind() == record.Decimal }

func arithmeticCode(operator string, left, right code) code {
	f := keepingDecimals(arithmetic[operator], left, right)
	switch {
	case left.field != nil && right.constant:
		column, b := left.field.Column, right.value
		return code{eval: func(r *record.Record) (record.Value, error) { return f(r.Arena, r.Columns[column], b) }}
	case left.constant && right.field != nil:
		a, column := left.value, right.field.Column
		return code{eval: func(r *record.Record) (record.Value, error) { return f(r.Arena, a, r.Columns[column]) }}
	case left.field != nil && right.field != nil:
		i, j := left.field.Column, right.field.Column
		return code{eval: func(r *record.Record) (record.Value, error) { return f(r.Arena, r.Columns[i], r.Columns[j]) }}
	}
	return applied(f, left, right)
}

func bothInts(a, b record.Value) bool { return a.Kind() == record.Int && b.Kind() == record.Int }

func overflow(operator string) error {
	return fmt.Errorf("integer overflow in %s; convert an operand with decimal() or float()", operator)
}

func add(arena *record.Arena, a, b record.Value) (record.Value, error) {
	if bothInts(a, b) {
		if sum, ok := addInts(a.Int(), b.Int()); ok {
			return shifted(a, b, sum), nil
		}
		return record.Value{}, overflow("+")
	}
	if a.Kind() == record.Text && b.Kind() == record.Text {
		if len(a.Text())+len(b.Text()) > record.MaxBytes {
			return record.Value{}, fmt.Errorf("joining text with +: %w", errTooLarge)
		}
		return keepText(arena, append(append(arena.Buffer(), a.Text()...), b.Text()...)), nil
	}
	return mixedArithmetic(arena, "+", a, b)
}

func addInts(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (a^sum)&(b^sum) >= 0
}

func subtract(arena *record.Arena, a, b record.Value) (record.Value, error) {
	if !bothInts(a, b) {
		return mixedArithmetic(arena, "-", a, b)
	}
	difference := a.Int() - b.Int()
	if (a.Int()^b.Int())&(a.Int()^difference) < 0 {
		return record.Value{}, overflow("-")
	}
	return shifted(a, b, difference), nil
}

func multiply(arena *record.Arena, a, b record.Value) (record.Value, error) {
	if !bothInts(a, b) {
		return mixedArithmetic(arena, "*", a, b)
	}
	if product, ok := multiplyInts(a.Int(), b.Int()); ok {
		return record.OfInt(product), nil
	}
	return record.Value{}, overflow("*")
}

// multiplyInts corrects the high word of the unsigned product for the signs. It fits if that only extends the sign.
func multiplyInts(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), int64(high)-(a>>63&b)-(b>>63&a) == int64(low)>>63
}

func divide(arena *record.Arena, a, b record.Value) (record.Value, error) {
	if bothInts(a, b) && b.Int() != 0 {
		return ofFloat(float64(a.Int()) / float64(b.Int())), nil
	}
	return mixedArithmetic(arena, "/", a, b)
}

func remainder(arena *record.Arena, a, b record.Value) (record.Value, error) {
	if bothInts(a, b) && b.Int() != 0 {
		return record.OfInt(a.Int() % b.Int()), nil
	}
	return mixedArithmetic(arena, "%", a, b)
}

func power(arena *record.Arena, a, b record.Value) (record.Value, error) {
	if !bothInts(a, b) || b.Int() < 0 {
		return mixedArithmetic(arena, "**", a, b)
	}
	result, base, ok := int64(1), a.Int(), true
	for n := b.Int(); n > 0 && ok; n >>= 1 {
		if n&1 == 1 {
			result, ok = multiplyInts(result, base)
		}
		if n > 1 && ok {
			base, ok = multiplyInts(base, base)
		}
	}
	if !ok {
		return record.Value{}, overflow("**")
	}
	return record.OfInt(result), nil
}

// mixedArithmetic is every operator on whatever is not two integers with an integer result.
func mixedArithmetic(arena *record.Arena, operator string, a, b record.Value) (record.Value, error) {
	switch {
	case a.IsNull() || b.IsNull():
		return record.Value{}, nil
	case operator == "+" && (a.Kind() == record.Text || b.Kind() == record.Text):
		return record.Value{}, fmt.Errorf("%w; convert one side, or join them with concat()", mismatch(operator, a, b))
	case !a.IsNumber() || !b.IsNumber():
		return record.Value{}, mismatch(operator, a, b)
	case isExact(a) && isExact(b) && !bothInts(a, b) && (operator != "**" || b.Kind() == record.Int):
		return decimalArithmetic(arena, operator, a, b)
	}
	x, y := a.AsFloat(), b.AsFloat()
	if y == 0 && (operator == "/" || operator == "%") {
		return record.Value{}, fmt.Errorf("%w in %s", errByZero, operator)
	}
	var f float64
	switch operator {
	case "+":
		f = x + y
	case "-":
		f = x - y
	case "*":
		f = x * y
	case "/":
		f = x / y
	case "%":
		f = math.Mod(x, y)
	default:
		f = math.Pow(x, y)
	}
	if !isFinite(f) || !isFinite(x) || !isFinite(y) { // a decimal can lie beyond the floats
		return record.Value{}, fmt.Errorf("%s on %s and %s: %w", operator, a.Kind(), b.Kind(), errNotFinite)
	}
	return ofFloat(f), nil
}

var errNotFinite = errors.New("the result is undefined, or too large for a float")

func isFinite(f float64) bool { return f-f == 0 }

// ofFloat drops the sign of zero, which would otherwise be written out as -0.
func ofFloat(f float64) record.Value {
	if f == 0 {
		f = 0
	}
	return record.OfFloat(f)
}

func finite(f float64) (record.Value, error) {
	if !isFinite(f) {
		return record.Value{}, errNotFinite
	}
	return ofFloat(f), nil
}

// wholeNumber reads an integer, or a float or decimal that equals one: 6 / 2 is a fine index.
func wholeNumber(v record.Value) (int64, bool) {
	if v.Kind() == record.Int {
		return v.Int(), true
	}
	if !v.IsNumber() {
		return 0, false
	}
	f := v.AsFloat()
	return int64(f), f == math.Trunc(f) && math.Abs(f) < 1<<53
}
