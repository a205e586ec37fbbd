package expr

import (
	"slices"
	"strconv"
	"time"

	"github.com/weirstream/weir/internal/record"
)

// UseAsEventTime makes the expression a source's time. It must come before the expression is first evaluated.
//
// A time that has no zone is then read as a local time of zone, unless that is nil or a call names another. And where
// parse_time gives the result, that keeps the digits past the millisecond, by which records are ordered.
func (e *Expr) UseAsEventTime(zone *time.Location) error {
	tree := e.tree
	if zone != nil {
		tree = inZone(tree, zone)
	}
	compiled, err := compileTree(withFineDigits(tree, zone), new(int))
	if err != nil {
		return err
	}
	e.eval = compiled.eval
	return nil
}

// withFineDigits returns a copy of a tree, in which no parse_time whose value can be the tree's cuts it to milliseconds.
func withFineDigits(n *node, zone *time.Location) *node {
	fine := *n
	fine.args = slices.Clone(n.args)
	var results []*node
	switch {
	case n.op == opCall && n.name == "parse_time":
		fine.function = fineParseTime(n, zone)
	case n.op == opChoice, n.op == opLet:
		results = fine.args[1:]
	case n.op == opBinary && n.name == "??", n.op == opCall && (n.name == "coalesce" || n.name == "try"):
		results = fine.args
	}
	for i, result := range results {
		results[i] = withFineDigits(result, zone)
	}
	return &fine
}

func fineParseTime(call *node, zone *time.Location) *function {
	fine := &function{name: call.name, params: call.function.params, givesTime: true}
	if len(call.args) > 1 {
		fine.prepare = func(known []code) (body, error) { return prepareFormatted(known, ofFineTime) }
		return fine
	}
	fine.run = func(arena *record.Arena, args []record.Value) (record.Value, error) {
		at, err := readInstant(args[0], zone)
		return ofInstant(arena, at), err
	}
	return fine
}

const nanosPerMilli = int(time.Millisecond)

func ofFineTime(arena *record.Arena, t time.Time) (record.Value, error) {
	_, err := ofTime(t)
	return ofInstant(arena, record.Instant{Millis: t.UnixMilli(), Nanos: int32(t.Nanosecond() % nanosPerMilli)}), err
}

// ofInstant returns declared milliseconds, with six places if the instant lies between two.
func ofInstant(arena *record.Arena, at record.Instant) record.Value {
	if at.Nanos == 0 {
		return record.OfMillis(at.Millis)
	}
	digits := arena.Buffer()
	whole, nanos := at.Millis, int(at.Nanos)
	if whole < 0 {
		digits = append(digits, '-')
		whole = -whole - 1
		nanos = nanosPerMilli - nanos
	}
	digits = strconv.AppendInt(digits, whole, 10)
	point := len(digits)
	digits = strconv.AppendInt(digits, int64(nanosPerMilli+nanos), 10) // the leading 1 pads the places with zeros
	digits[point] = '.'
	return record.OfDecimal(arena.Keep(digits)).AsMillis()
}
