package refmodel

import (
	"fmt"
	"math/big"
	"slices"
)

var functions = []string{
	"count", "count_if", "count_distinct", "sum", "avg", "min", "max", "first", "last", "collect", "min_by", "max_by",
}

// call is one use of an aggregate function.
type call struct {
	function string
	args     []expr
}

// sample is the arguments that one row gives a call.
type sample []any

// measure is a field of an aggregate: one call, or the first divided by the second.
type measure struct {
	name, text string
	calls      []*call
}

// measure returns a field whose result cannot fail if it is updated, since it is open which updates appear.
func (g *generator) measure(in stream, updated bool) measure {
	c := &call{function: pick(g, functions...)}
	for in.opaque && slices.Contains([]string{"first", "last", "collect"}, c.function) {
		c.function = pick(g, functions...)
	}
	gives := number
	ranked := g.value(in, number, 1)
	if updated || !g.oneIn(3) {
		ranked = binary(ranked, "*", literal(1.0)) // fails a row with text, rather than its group
	}
	switch c.function {
	case "count":
		if g.oneIn(2) {
			c.args = []expr{g.atom(in, pick(g, number, mixed, list))}
		}
	case "count_if":
		c.args = []expr{g.condition(in, 1)}
	case "count_distinct":
		c.args = []expr{g.value(in, pick(g, number, mixed, text), 1)}
	case "sum":
		c.args = []expr{g.value(in, number, 1)}
	case "avg":
		c.args = []expr{g.value(in, number, 1)}
		gives = ratio
	case "min", "max":
		c.args = []expr{ranked}
		if g.oneIn(4) {
			c.args = []expr{g.atom(in, text)}
			if c.args[0].text == keyExpr.text { // the sample check refuses it bare, where it has seen only digits
				c.args[0] = binary(keyExpr, "??", literal("none"))
			}
			gives = text
		}
	default:
		if c.function != "collect" {
			gives = pick(g, number, number, mixed, text)
		}
		c.args = []expr{g.value(in, gives, 1)}
		if in.repeats {
			c.args = []expr{millisExpr}
			gives = number // the manual gives no order to two copies of one record
		}
		if in.opaque { // rows that tie then give the same result
			c.args = []expr{ranked}
			gives = number
		}
		switch c.function {
		case "collect":
			gives = history
		case "min_by", "max_by":
			c.args = append(c.args, ranked)
		}
	}
	if c.function == "sum" && g.oneIn(3) {
		divisor := &call{function: "count"}
		if !updated && g.oneIn(2) {
			divisor = &call{"count_if", []expr{g.condition(in, 0)}}
		}
		return measure{"r", c.String() + " / " + divisor.String(), []*call{c, divisor}}
	}
	return measure{pick(g, names[gives]...), c.String(), []*call{c}}
}

func (m measure) result(samples map[*call][]sample) (any, error) {
	v, err := m.calls[0].result(samples[m.calls[0]])
	if len(m.calls) == 1 || err != nil {
		return v, err
	}
	divisor, err := m.calls[1].result(samples[m.calls[1]])
	if err != nil {
		return nil, err
	}
	return operate(v, "/", divisor)
}

func (c *call) String() string {
	return c.function + "(" + commas(each(c.args, func(e expr) string { return e.text })) + ")"
}

func (c *call) read(r row) (s sample, err error) {
	for _, arg := range c.args {
		v, err := arg.eval(r)
		if err != nil {
			return nil, err
		}
		if _, isText := v.(string); isText && (c.function == "sum" || c.function == "avg") {
			return nil, errKind
		}
		s = append(s, v)
	}
	return s, nil
}

// result takes samples in event-time order, none of which holds a null.
func (c *call) result(samples []sample) (any, error) {
	if c.function == "count" {
		return float64(len(samples)), nil
	}
	values := each(samples, func(s sample) any { return s[0] })
	switch c.function {
	case "count_if":
		return float64(len(slices.DeleteFunc(values, func(v any) bool { return v == false }))), nil
	case "count_distinct":
		return float64(len(slices.Compact(slices.Sorted(slices.Values(each(values, identity)))))), nil
	case "collect":
		return values, nil
	}
	if len(values) == 0 {
		return nil, nil
	}
	switch c.function {
	case "first":
		return values[0], nil
	case "last":
		return values[len(values)-1], nil
	case "sum":
		return sumOver(values, 1), nil
	case "avg":
		return sumOver(values, len(values)), nil
	case "min", "min_by":
		return extreme(samples, -1)
	}
	return extreme(samples, +1)
}

// sumOver adds the numbers exactly as they are spelled, divides by n, and only then rounds.
func sumOver(values []any, n int) float64 {
	total := new(big.Rat)
	for _, v := range values {
		term, _ := new(big.Rat).SetString(fmt.Sprint(v))
		total.Add(total, term)
	}
	result, _ := total.Quo(total, big.NewRat(int64(n), 1)).Float64()
	return result
}

// extreme ranks samples by their last argument, and of equals takes the earliest.
func extreme(samples []sample, sign int) (any, error) {
	best := samples[0]
	by := len(samples[0]) - 1
	for _, s := range samples {
		c, err := compare(s[by], best[by])
		if err != nil {
			return nil, err
		}
		if c*sign > 0 {
			best = s
		}
	}
	return best[0], nil
}
