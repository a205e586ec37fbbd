package steps

import (
	"fmt"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var routeKind = step.Kind{
	Name:    "route",
	Doc:     "sends each record down the first branch whose expression is true, and drops the rest",
	Example: "- id: sorter\n  route: {big: amount > 99, rest: true}",
	Notes: "A later step or sink reads a branch as `from: sorter.big`, and a branch may be left unread. Expressions are tried " +
		"in the order written, and null counts as false. In a stream of events, a tombstone is tested with every field null. " +
		"In an [updating stream](changing-tables.md), a row that changes its branch is deleted from the old one.",
	Type:  spec.NamedExprs,
	Parse: parseRoute,
}

type route struct {
	branches []string
	tests    []*expr.Expr
}

// Branch is an output of a route, and the test that sends a record there.
type Branch struct {
	Name string
	When *expr.Expr
}

// Route returns a step that sends each record down the first of some branches whose test is true.
func Route(branches []Branch) step.Step {
	var r route
	for _, b := range branches {
		r.branches = append(r.branches, b.Name)
		r.tests = append(r.tests, b.When)
	}
	return r
}

func parseRoute(n spec.Node, _ step.Scope) step.Step {
	if n.IsEmpty() {
		n.Errorf("route is empty; write route: {branch: EXPRESSION}")
		return route{}
	}
	var branches []Branch
	for _, p := range n.Pairs("{branch: EXPRESSION}") {
		name, _ := spec.ReadID(p.Key)
		branches = append(branches, Branch{name, spec.ReadExpr(p.Value)})
	}
	return Route(branches)
}

func (rt route) Traits() step.Traits {
	return step.Traits{Reads: rt.tests, Branches: rt.branches, Cost: 100}
}

func (rt route) Build(env step.Env) step.Emit {
	return func(r *record.Record) {
		for i, test := range rt.tests {
			taken, err := test.Test(r)
			if err != nil {
				env.Fail(r, step.Eval, fmt.Errorf("branch %q: %w", rt.branches[i], err))
				return
			}
			if taken {
				env.Outputs[i](r)
				return
			}
		}
	}
}
