package steps

import (
	"fmt"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

const updatesNote = "In an [updating stream](topology.md#updating-streams), deletes pass, and a row that does not gets a tombstone."

var filterKind = step.Kind{
	Name:    "filter",
	Doc:     "keeps the records for which an expression is true",
	Example: "- filter: amount > 10 and country != \"NO\"",
	Notes:   "False and null both drop the record. Among events, a tombstone is judged with null for every field. " + updatesNote,
	Type:    spec.Expr,
	Parse:   func(n spec.Node, _ step.Scope) step.Step { return filter{n.Expr()} },
}

type filter struct{ keep *expr.Expr }

func (f filter) Traits() step.Traits {
	return step.Traits{Reads: []*expr.Expr{f.keep}, Keeps: f.keep, Cost: 40}
}

func (f filter) Build(env step.Env) step.Emit {
	emit := env.Outputs[0]
	return func(r *record.Record) {
		if keep, err := f.keep.Test(r); err != nil {
			env.Fail(r, step.Eval, fmt.Errorf("filter: %w", err))
		} else if keep {
			emit(r)
		}
	}
}
