package expr

import (
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/weirstream/weir/internal/record"
)

var digitFunctions = []function{
	{name: "to_fixed", params: params(number("x"), integer("digits")), run: toFixed,
		doc: "Text with exactly `digits` places, rounded as by `round`: `to_fixed(5, 2)` is `\"5.00\"`."},
	{name: "to_base", params: params(integer("n"), integer("base")), run: toBase,
		doc: "The integer as text in a base from 2 to 36."},
	{name: "from_base", params: params(text("text"), integer("base")), run: fromBase,
		doc: "The reverse, with letters in either case."},
	{name: "bit_and", params: params(integer("a"), integer("b")), run: onTwoInts(func(a, b int64) int64 { return a & b }), doc: "The bits set in both."},
	{name: "bit_or", params: params(integer("a"), integer("b")), run: onTwoInts(func(a, b int64) int64 { return a | b }), doc: "The bits set in either."},
	{name: "bit_xor", params: params(integer("a"), integer("b")), run: onTwoInts(func(a, b int64) int64 { return a ^ b }), doc: "The bits set in just one."},
	{name: "bit_not", params: params(integer("a")), run: onInt(func(a int64) int64 { return ^a }), doc: "All 64 bits flipped."},
	{name: "bit_count", params: params(integer("a")), run: onInt(func(a int64) int64 { return int64(bits.OnesCount64(uint64(a))) }), doc: "How many bits are set."},
	{name: "shift_left", params: params(integer("a"), integer("n")), run: shifting(func(a, n int64) int64 { return a << n }),
		doc: "The bits shifted left by 0 to 63 places. Overflowing bits are lost."},
	{name: "shift_right", params: params(integer("a"), integer("n")), run: shifting(func(a, n int64) int64 { return a >> n }),
		doc: "The bits shifted right, keeping the sign."},
}

func onInt(f func(int64) int64) body {
	return func(_ *record.Arena, args []record.Value) (record.Value, error) {
		return record.OfInt(f(args[0].Int())), nil
	}
}

func shifting(shift func(a, n int64) int64) body {
	return func(_ *record.Arena, args []record.Value) (record.Value, error) {
		if n := args[1].Int(); n < 0 || n > 63 {
			return record.Value{}, fmt.Errorf("a shift is by 0 to 63 places, not %d", n)
		}
		return record.OfInt(shift(args[0].Int(), args[1].Int())), nil
	}
}

func toFixed(arena *record.Arena, args []record.Value) (record.Value, error) {
	places := args[1].Int()
	if places < 0 || places > maxDigits {
		return record.Value{}, fmt.Errorf("the digits are 0 to %d, not %d", maxDigits, places)
	}
	v, err := toDecimal(arena, args[0])
	if err == nil {
		v, err = roundDecimal(arena, v, places, apd.RoundHalfUp)
	}
	if err != nil {
		return record.Value{}, err
	}
	_, fraction, pointed := strings.Cut(v.Text(), ".")
	b := append(arena.Buffer(), v.Text()...)
	if !pointed && places > 0 {
		b = append(b, '.')
	}
	for range int(places) - len(fraction) {
		b = append(b, '0')
	}
	return keepText(arena, b), nil
}

var errBase = errors.New("the base is 2 to 36")

func isBase(v record.Value) bool { return v.Int() >= 2 && v.Int() <= 36 }

func toBase(arena *record.Arena, args []record.Value) (record.Value, error) {
	if !isBase(args[1]) {
		return record.Value{}, errBase
	}
	return keepText(arena, strconv.AppendInt(arena.Buffer(), args[0].Int(), int(args[1].Int()))), nil
}

func fromBase(_ *record.Arena, args []record.Value) (record.Value, error) {
	if !isBase(args[1]) {
		return record.Value{}, errBase
	}
	n, err := strconv.ParseInt(args[0].Text(), int(args[1].Int()), 64)
	if err != nil {
		return record.Value{}, fmt.Errorf("the text %s is not a 64-bit integer in base %d", quoted(args[0].Text()), args[1].Int())
	}
	return record.OfInt(n), nil
}
