package expr

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/weirstream/weir/internal/record"
)

// Compile compiles source for the topology that has these secrets, giving each field that it reads a column in fields.
// Its error is an *Error.
//
// isAggregate is nil outside the aggregate step. Each call of a function for which it holds is lifted out, and the caller
// checks the number of its arguments. Calls spelled alike are lifted once. The expression returned reads the result of
// call i from r.Locals[i], and lists only the fields outside calls.
func (s *Secrets) Compile(source string, fields *record.Fields, isAggregate func(name string) bool) (*Expr, []Call, error) {
	parsed, err := parse(source)
	if err != nil {
		return nil, nil, err
	}
	names := resolver{syntax: parsed, fields: fields, secrets: s, isAggregate: isAggregate}
	tree := names.resolve(parsed.root)
	names.concealKeys(tree)
	if names.err != nil {
		return nil, nil, names.err
	}
	e, err := compileTree(tree, &names.folded)
	if err != nil {
		return nil, nil, err
	}
	return e, names.calls, nil
}

// IsAggregateCall reports whether the entire expression is one call of an aggregate function.
func (e *Expr) IsAggregateCall() bool { return e.tree.op == opResult }

func (s *resolver) lift(name string, args []ast.Node, at int) *node {
	if s.inCall {
		return s.fail(at, "%s is inside another aggregate; aggregate twice, in two steps", name)
	}
	s.inCall, s.hidden = true, len(s.scope)
	trees := s.all(args...)
	s.inCall, s.hidden = false, 0

	call := Call{Name: name, Offset: at}
	spellings := make([]string, len(trees))
	for i, tree := range trees {
		s.concealKeys(tree)
		if s.err != nil {
			break
		}
		var arg *Expr
		arg, s.err = compileTree(tree, &s.folded)
		call.Args, spellings[i] = append(call.Args, arg), tree.String()
	}
	call.Text = name + "(" + strings.Join(spellings, ", ") + ")"
	slot := slices.IndexFunc(s.calls, func(c Call) bool { return c.Text == call.Text })
	if slot < 0 {
		slot, s.calls = len(s.calls), append(s.calls, call)
	}
	return &node{op: opResult, name: call.Text, slot: slot, offset: at}
}

// isScalarForm tells apart the uses of names that an aggregate shares with a function on one record.
func (s *resolver) isScalarForm(name string, args []ast.Node) bool {
	switch name {
	case "min", "max":
		return len(args) > 1
	case "count", "sum":
		// In the aggregate step, sum(a, b) is far more often a mistake than a loop.
		return len(args) == 2 && (s.isAggregate == nil || s.hasElement)
	}
	return false
}

// aggregateFixes serves only to word the error for an aggregate in the wrong place.
var aggregateFixes = map[string]string{
	"count":          "; for a list use len(list) or count(list, # > 0)",
	"count_if":       "; for a list use count(list, # > 0)",
	"count_distinct": "; for a list use len(distinct(list))",
	"sum":            "; for a list use list_sum(list) or sum(list, .price)",
	"min":            "; otherwise use least(a, b) or list_min(list)",
	"max":            "; otherwise use greatest(a, b) or list_max(list)",
	"avg":            "; for a list use list_avg(list)",
	"first":          "; for a list use list[0]",
	"last":           "; for a list use list[-1]",
	"min_by":         "; for a list use sort_by(list, .price)[0]",
	"max_by":         "; for a list use sort_by(list, .price)[-1]",
	"collect":        "",
}
