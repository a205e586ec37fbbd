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

var typeFunctions = []function{
	{name: "coalesce", params: params(repeated(value("x"))), lazy: coalesceCode,
		doc: "The first non-null argument. Later ones are not evaluated."},
	{name: "nullif", params: params(value("x"), nullable(value("y"))), run: nullIf,
		doc: "Null if `x == y`, else `x`."},
	{name: "type", params: params(nullable(value("x"))), run: typeName,
		doc: "One of `\"null\"`, `\"boolean\"`, `\"integer\"`, `\"float\"`, `\"decimal\"`, `\"text\"`, `\"list\"` and `\"object\"`."},
	{name: "int", params: params(scalarParam), run: toInt,
		doc: "A number, numeric text or a boolean as an integer. A fraction is truncated."},
	{name: "float", params: params(scalarParam), run: toFloat,
		doc: "The same as the nearest float."},
	{name: "decimal", params: params(scalarParam), prepare: prepareDecimal,
		doc: "The same as a decimal. A float gives the digits it was written with."},
	{name: "string", params: params(value("x")), run: toText,
		doc: "Text as it is, and anything else as JSON."},
	{name: "bool", params: params(scalarParam), run: toBool,
		doc: "True for `\"true\"` in any case, `\"1\"` and numbers but 0. False for `\"false\"`, `\"0\"` and 0."},
	{name: "try", params: params(value("x")), lazy: tryCode,
		doc: "`x`, or null if evaluating it fails: `try(parse_time(day, \"%F\"))`. Exceeding the limit on loops or on a value's size is still an error."},
	{name: "try_int", params: params(value("x")), run: orNull(toInt),
		doc: "As `int`, but null instead of an error."},
	{name: "try_float", params: params(value("x")), run: orNull(toFloat),
		doc: "As `float`, but null instead of an error."},
}

func tryCode(args []code) code {
	eval := args[0].eval
	return code{eval: func(r *record.Record) (record.Value, error) {
		v, err := eval(r)
		if err == nil || errors.Is(err, errTooLong) || errors.Is(err, errTooLarge) {
			return v, err
		}
		return record.Value{}, nil
	}}
}

func nullIf(arena *record.Arena, args []record.Value) (record.Value, error) {
	if record.Equal(args[0], args[1], arena) {
		return record.Value{}, nil
	}
	return args[0], nil
}

func typeName(_ *record.Arena, args []record.Value) (record.Value, error) {
	return record.OfText(args[0].Kind().String()), nil
}

func orNull(run body) body {
	return func(arena *record.Arena, args []record.Value) (record.Value, error) {
		if v, err := run(arena, args); err == nil {
			return v, nil
		}
		return record.Value{}, nil
	}
}

// numberOf reads a boolean as 0 or 1, and text as people write numbers: " +007.50" and ".5" will do.
func numberOf(arena *record.Arena, v record.Value) (record.Value, error) {
	switch {
	case v.IsNumber():
		return v, nil
	case v.Kind() == record.Bool:
		return record.OfInt(int64(truthOf(v.Bool()))), nil
	case v.Kind() != record.Text:
		return record.Value{}, fmt.Errorf("%s is not a number", aKind(v.Kind()))
	}
	s, b := strings.TrimSpace(v.Text()), arena.Buffer()
	if s != "" && (s[0] == '+' || s[0] == '-') {
		if s[0] == '-' {
			b = append(b, '-')
		}
		s = s[1:]
	}
	for len(s) > 1 && s[0] == '0' && isDigit(s[1]) {
		s = s[1:]
	}
	if len(s) > 1 && s[0] == '.' {
		b = append(b, '0')
	}
	if s != "" && (isDigit(s[0]) || s[0] == '.') {
		if strings.Count(s, ".") == 1 {
			s = strings.TrimSuffix(s, ".")
		}
		if n, err := record.ParseJSON(arena.Keep(append(b, s...)), arena); err == nil {
			return n, nil
		}
	}
	return record.Value{}, fmt.Errorf("the text %s is not a number", quoted(v.Text()))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

var errNotInt = errors.New("the number does not fit a 64-bit integer; use decimal()")

func toInt(arena *record.Arena, args []record.Value) (record.Value, error) {
	v, err := numberOf(arena, args[0])
	switch {
	case err != nil:
		return v, err
	case v.Kind() == record.Int:
		return record.OfInt(v.Int()), nil
	case v.Kind() == record.Float && math.Abs(v.Float()) < 1<<53:
		return record.OfInt(int64(v.Float())), nil
	}
	// A larger float counts as it is written even if it was computed, since a shuffle or a list would spell it.
	if v, err = roundDecimal(arena, v, 0, apd.RoundDown); err == nil {
		if n, err := strconv.ParseInt(v.Text(), 10, 64); err == nil {
			return record.OfInt(n), nil
		}
	}
	return record.Value{}, errNotInt
}

// intIfFits takes a float with no fraction.
func intIfFits(f float64) record.Value {
	if f >= -(1<<63) && f < 1<<63 {
		return record.OfInt(int64(f))
	}
	return ofFloat(f)
}

func toFloat(arena *record.Arena, args []record.Value) (record.Value, error) {
	v, err := numberOf(arena, args[0])
	if err != nil {
		return v, err
	}
	return finite(v.AsFloat())
}

func prepareDecimal(known []code) (body, error) {
	literal := known[0].exact
	return func(arena *record.Arena, args []record.Value) (record.Value, error) {
		if !literal.IsNull() {
			return toDecimal(arena, literal)
		}
		v, err := numberOf(arena, args[0])
		if err != nil {
			return v, err
		}
		return toDecimal(arena, v)
	}, nil
}

func toText(arena *record.Arena, args []record.Value) (record.Value, error) {
	if args[0].Kind() == record.Text {
		return args[0], nil
	}
	return keepText(arena, args[0].AppendText(arena.Buffer())), nil
}

func toBool(_ *record.Arena, args []record.Value) (record.Value, error) {
	v := args[0]
	switch s := strings.TrimSpace(v.Text()); {
	case v.Kind() == record.Bool:
		return v, nil
	case v.IsNumber():
		return record.OfBool(signOf(v) != 0), nil
	case s == "1" || strings.EqualFold(s, "true"):
		return record.OfBool(true), nil
	case s == "0" || strings.EqualFold(s, "false"):
		return record.OfBool(false), nil
	}
	return record.Value{}, fmt.Errorf("the text %s is neither true nor false", quoted(v.Text()))
}
