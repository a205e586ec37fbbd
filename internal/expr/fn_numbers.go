package expr

import (
	"fmt"
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/weirstream/weir/internal/record"
)

var numberFunctions = []function{
	{name: "abs", params: params(number("x")), run: absolute,
		doc: "The number without its sign."},
	{name: "sign", params: params(number("x")), run: sign,
		doc: "-1, 0 or 1."},
	{name: "round", params: params(number("x"), optional(integer("digits"))), run: rounding(apd.RoundHalfUp, math.Round),
		doc: "`x` rounded to `digits` places (0 by default, negative for tens and hundreds), with halves away from zero. A float is rounded as it is written, so `round(2.675, 2)` is 2.68."},
	{name: "trunc", params: params(number("x"), optional(integer("digits"))), run: rounding(apd.RoundDown, math.Trunc),
		doc: "The same, toward zero."},
	{name: "floor", params: params(number("x")), run: rounding(apd.RoundFloor, math.Floor),
		doc: "The greatest whole number not above `x`."},
	{name: "ceil", params: params(number("x")), run: rounding(apd.RoundCeiling, math.Ceil),
		doc: "The least whole number not below `x`."},
	{name: "div", params: params(integer("a"), integer("b")), run: divideWhole,
		doc: "Exact integer division, toward zero."},
	{name: "least", params: params(repeated(value("x"))), run: extreme(-1),
		doc: "The least argument."},
	{name: "greatest", params: params(repeated(value("x"))), run: extreme(1),
		doc: "The greatest argument."},
	{name: "min", params: params(value("x"), repeated(value("y"))), run: extreme(-1),
		doc: "`least`. With one argument it is the aggregate."},
	{name: "max", params: params(value("x"), repeated(value("y"))), run: extreme(1),
		doc: "`greatest`. With one argument it is the aggregate."},
	{name: "pow", params: params(number("x"), number("y")), run: onTwoFloats(math.Pow),
		doc: "`x` to the power `y`, always as a float."},
	{name: "sqrt", params: params(number("x")), run: onFloat(math.Sqrt), doc: "The square root."},
	{name: "cbrt", params: params(number("x")), run: onFloat(math.Cbrt), doc: "The cube root."},
	{name: "exp", params: params(number("x")), run: onFloat(math.Exp), doc: "e to the power `x`."},
	{name: "ln", params: params(number("x")), run: onFloat(math.Log), doc: "The natural logarithm."},
	{name: "log2", params: params(number("x")), run: onFloat(math.Log2), doc: "The logarithm to base 2."},
	{name: "log10", params: params(number("x")), run: onFloat(log10), doc: "The logarithm to base 10."},
	{name: "pi", run: pi, doc: "3.141592653589793."},
	{name: "radians", params: params(number("x")), run: onFloat(func(x float64) float64 { return x / 180 * math.Pi }), doc: "Degrees as radians."},
	{name: "degrees", params: params(number("x")), run: onFloat(func(x float64) float64 { return x / math.Pi * 180 }), doc: "Radians as degrees."},
	{name: "sin", params: params(number("x")), run: onFloat(math.Sin), doc: "The sine of radians."},
	{name: "cos", params: params(number("x")), run: onFloat(math.Cos), doc: "The cosine."},
	{name: "tan", params: params(number("x")), run: onFloat(math.Tan), doc: "The tangent."},
	{name: "asin", params: params(number("x")), run: onFloat(math.Asin), doc: "The inverse sine, in radians."},
	{name: "acos", params: params(number("x")), run: onFloat(math.Acos), doc: "The inverse cosine."},
	{name: "atan", params: params(number("x")), run: onFloat(math.Atan), doc: "The inverse tangent."},
	{name: "atan2", params: params(number("y"), number("x")), run: onTwoFloats(math.Atan2), doc: "The angle of the point (`x`, `y`)."},
	{name: "tanh", params: params(number("x")), run: onFloat(math.Tanh), doc: "The hyperbolic tangent."},
	{name: "width_bucket", params: params(number("x"), number("low"), number("high"), integer("n")), run: widthBucket,
		doc: "Which of `n` equal buckets from `low` to `high` holds `x`, counted from 1. It is 0 below `low`, and `n + 1` from `high` up."},
	{name: "geo_distance", params: params(number("lat1"), number("lon1"), number("lat2"), number("lon2")), run: geoDistance,
		doc: "Kilometres between two points given in degrees, on a sphere of the Earth's mean radius."},
}

func onFloat(f func(float64) float64) body {
	return func(_ *record.Arena, args []record.Value) (record.Value, error) { return finite(f(args[0].AsFloat())) }
}

func onTwoFloats(f func(x, y float64) float64) body {
	return func(_ *record.Arena, args []record.Value) (record.Value, error) {
		return finite(f(args[0].AsFloat(), args[1].AsFloat()))
	}
}

func onTwoInts(f func(a, b int64) int64) body {
	return func(_ *record.Arena, args []record.Value) (record.Value, error) {
		return record.OfInt(f(args[0].Int(), args[1].Int())), nil
	}
}

func pi(*record.Arena, []record.Value) (record.Value, error) { return record.OfFloat(math.Pi), nil }

// log10 is exact for powers of ten. math.Log10(1000) falls just short of 3, which floor would make 2.
func log10(x float64) float64 {
	y := math.Log10(x)
	if whole := math.Round(y); isFinite(y) && math.Pow10(int(whole)) == x {
		return whole
	}
	return y
}

func signOf(v record.Value) int {
	order, _ := record.Compare(v, record.OfInt(0)) // numbers always compare
	return order
}

func sign(_ *record.Arena, args []record.Value) (record.Value, error) {
	return record.OfInt(int64(signOf(args[0]))), nil
}

func absolute(arena *record.Arena, args []record.Value) (record.Value, error) {
	if signOf(args[0]) < 0 {
		return subtract(arena, record.OfInt(0), args[0])
	}
	return args[0], nil
}

func divideWhole(_ *record.Arena, args []record.Value) (record.Value, error) {
	a, b := args[0].Int(), args[1].Int()
	switch {
	case b == 0:
		return record.Value{}, errByZero
	case a == math.MinInt64 && b == -1:
		return record.Value{}, overflow("the quotient")
	}
	return record.OfInt(a / b), nil
}

// rounding keeps the kind of a number, except that a float rounded to a whole number becomes an integer if it fits.
func rounding(mode apd.Rounder, toWhole func(float64) float64) body {
	return func(arena *record.Arena, args []record.Value) (record.Value, error) {
		x, places := args[0], intOr(args, 1, 0)
		switch {
		case x.Kind() == record.Int && places >= 0:
			return x, nil
		case x.Kind() == record.Float && places == 0:
			return intIfFits(toWhole(x.Float())), nil
		case x.Kind() == record.Decimal:
			return roundDecimal(arena, x, places, mode)
		case x.Kind() == record.Float:
			x = record.OfDecimal(arena.Keep(strconv.AppendFloat(arena.Buffer(), x.Float(), 'f', -1, 64)))
		}
		rounded, err := roundDecimal(arena, x, places, mode)
		if err != nil {
			return rounded, err
		}
		if places < 0 {
			if n, err := strconv.ParseInt(rounded.Text(), 10, 64); err == nil {
				return record.OfInt(n), nil
			}
			if x.Kind() == record.Int {
				return record.Value{}, overflow("rounding")
			}
		}
		return finite(rounded.AsFloat())
	}
}

// further returns b if it lies beyond a in that direction, else a.
func further(direction int, a, b record.Value) (record.Value, error) {
	if isOverlong(a) { // it would be read again for every element of a list
		return record.Value{}, errDecimalRange
	}
	order, err := record.Compare(b, a)
	if err != nil {
		return record.Value{}, fmt.Errorf("cannot order %s and %s", a.Kind(), b.Kind())
	}
	if order == direction {
		return b, nil
	}
	return a, nil
}

func extreme(direction int) body {
	return func(_ *record.Arena, args []record.Value) (best record.Value, err error) {
		best = args[0]
		for i := 1; i < len(args) && err == nil; i++ {
			best, err = further(direction, best, args[i])
		}
		return best, err
	}
}
