package refmodel

import (
	"errors"
	"math"
	"slices"
	"strings"
)

// sort is what a field usually holds. Each name has one sort in every stream, so any streams can be merged.
type sort int

const (
	number  sort = iota // now and then text, which makes expressions fail
	text                // never anything else but null
	mixed               // 7, 7.0, "7" and the like
	ratio               // inexact, so never summed or grouped by
	list                // a few numbers, and now and then no list
	history             // a list of any length
	instant             // a window's bound
	nested              // a whole record, or null
)

var names = map[sort][]string{
	number: {"a", "b", "c", "d", "rank"}, text: {"s", "u"}, mixed: {"k", "j"}, ratio: {"r"}, list: {"xs"}, history: {"ys"},
	instant: {"window_start", "window_end"}, nested: append([]string{"o", "p"}, elements...),
}

func sortOf(name string) sort {
	for s, all := range names {
		if slices.Contains(all, name) {
			return s
		}
	}
	return instant
}

// expr is an expression as the file spells it, and what that means.
type expr struct {
	text string
	eval func(row) (any, error)
}

// yaml leaves a field's name bare, since the file refuses one in quotes.
func (e expr) yaml() string {
	if !strings.ContainsAny(e.text, "([$") {
		return e.text
	}
	return "'" + e.text + "'"
}

func leaf(text string, eval func(row) any) expr {
	return expr{text, func(r row) (any, error) { return eval(r), nil }}
}

func literal(v any) expr { return leaf(formatValue(v), func(row) any { return v }) }

func read(name string) expr { return leaf(name, func(r row) any { return r.fields.get(name) }) }

func path(outer, inner string) expr {
	return leaf(outer+"."+inner, func(r row) any {
		fields, _ := r.fields.get(outer).(object)
		return fields.get(inner)
	})
}

// traced is null where a row is of no one message.
func traced(text string, of func(*message) any) expr {
	return leaf(text, func(r row) any {
		if r.from == nil {
			return nil
		}
		return of(r.from)
	})
}

var (
	keyExpr = leaf("$key", func(r row) any {
		if r.key == nil {
			return nil
		}
		return string(r.key)
	})
	offsetExpr    = traced("$offset", func(m *message) any { return float64(m.offset) })
	partitionExpr = traced("$partition", func(m *message) any { return float64(m.partition) })
	topicExpr     = traced("$topic", func(m *message) any { return m.source.name })
	millisExpr    = leaf("($time % 1000)", func(r row) any { return float64(r.time % 1000) })
)

func binary(x expr, op string, y expr) expr {
	return expr{"(" + x.text + " " + op + " " + y.text + ")", func(r row) (any, error) {
		a, err := x.eval(r)
		if err != nil || op == "and" && a == false || op == "or" && a == true || op == "??" && a != nil {
			return a, err
		}
		b, err := y.eval(r)
		if err != nil {
			return nil, err
		}
		return operate(a, op, b)
	}}
}

func operate(a any, op string, b any) (any, error) {
	switch {
	case op == "==" || op == "!=":
		return (identity(a) == identity(b)) == (op == "=="), nil
	case op == "??" || op == "and" && b == false || op == "or" && b == true:
		return b, nil
	case a == nil || b == nil:
		return nil, nil
	case op == "and" || op == "or":
		return b, nil
	case op == "<" || op == ">=":
		c, err := compare(a, b)
		return (c < 0) == (op == "<"), err
	}
	return calculate(a, op, b)
}

func calculate(a any, op string, b any) (any, error) {
	if s, ok := a.(string); ok && op == "+" && rank(a) == rank(b) {
		return s + b.(string), nil
	}
	x, ok := a.(float64)
	y, alsoOK := b.(float64)
	switch {
	case !ok || !alsoOK:
		return nil, errKind
	case op == "+":
		return x + y, nil
	case op == "-":
		return x - y, nil
	case op == "*":
		return x * y, nil
	case y == 0:
		return nil, errors.New("division by zero")
	case op == "%":
		return math.Mod(x, y), nil
	}
	return x / y, nil
}

func not(x expr) expr {
	return expr{"(not " + x.text + ")", func(r row) (any, error) {
		v, err := x.eval(r)
		if v == nil || err != nil {
			return nil, err
		}
		return v == false, nil
	}}
}

func either(test, yes, no expr) expr {
	return expr{"(" + test.text + " ? " + yes.text + " : " + no.text + ")", func(r row) (any, error) {
		switch v, err := test.eval(r); {
		case err != nil:
			return nil, err
		case v == true:
			return yes.eval(r)
		}
		return no.eval(r)
	}}
}

// atom returns a field of the sort where the stream has one. It is never a constant, which could fail in the file.
func (g *generator) atom(in stream, s sort) expr {
	if have := in.having(nested); len(have) > 0 && s <= mixed && g.oneIn(3) {
		return path(pick(g, have...), names[s][0])
	}
	if have := in.having(s); len(have) > 0 && !g.oneIn(12) {
		return read(pick(g, have...))
	}
	if in.opaque && s != list && s != history {
		return g.derived(in, s)
	}
	if s == number {
		return pick(g, millisExpr, millisExpr, offsetExpr)
	}
	if s == list || s == history {
		x := g.atom(in, number)
		return expr{"[" + x.text + ", 1]", func(r row) (any, error) {
			v, err := x.eval(r)
			return []any{v, 1.0}, err
		}}
	}
	return keyExpr
}

func (g *generator) value(in stream, s sort, depth int) expr {
	switch {
	case s == ratio:
		return binary(g.value(in, number, depth-1), "/", g.atom(in, number))
	case depth <= 0 || s != number && s != text && s != mixed || g.oneIn(2):
		return g.atom(in, s)
	case g.oneIn(5):
		return either(g.condition(in, depth-1), g.value(in, s, depth-1), g.atom(in, s))
	case s == mixed:
		return binary(g.atom(in, s), "??", g.atom(in, pick(g, number, text)))
	case s == text:
		return binary(g.value(in, s, depth-1), pick(g, "+", "??"), literal("z"))
	case g.oneIn(2):
		return binary(g.value(in, s, depth-1), pick(g, "+", "-", "??"), g.value(in, s, depth-1))
	}
	return binary(g.value(in, s, depth-1), pick(g, "*", "%", "-", "??"), literal(pick(g, 2.0, 3.0, 1.5)))
}

func (g *generator) condition(in stream, depth int) expr {
	switch n := g.IntN(8); {
	case n < 2 && depth > 0:
		return binary(g.condition(in, depth-1), pick(g, "and", "or", "or"), g.condition(in, depth-1))
	case n == 2 && depth > 0:
		return not(g.condition(in, depth-1))
	case n == 3:
		return binary(g.atom(in, mixed), pick(g, "==", "!=", "!="), literal(pick[any](g, 7.0, "7", nil)))
	case n == 4:
		return binary(g.atom(in, text), pick(g, "!=", ">="), literal("q"))
	}
	return binary(g.value(in, pick(g, number, number, ratio), depth), pick(g, "<", ">=", ">=", "!="), literal(float64(g.IntN(5))))
}
