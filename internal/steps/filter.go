package steps

import (
	"fmt"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var filterKind = step.Kind{
	Name:    "filter",
	Doc:     "keeps the records for which an expression is true",
	Example: "- filter: amount > 10 and country != \"NO\"",
	Notes: "False and null both drop the record. In a stream of events, a tombstone is tested with every field null. " +
		"In an [updating stream](changing-tables.md), a row that stops passing is deleted, and one that never passed emits nothing.",
	Type:  spec.Expr,
	Parse: func(n spec.Node, _ step.Scope) step.Step { return Filter(spec.ReadExpr(n)) },
}

type filter struct{ keep *expr.Expr }

// Filter returns a step that keeps the records for which keep is true.
func Filter(keep *expr.Expr) step.Step { return filter{keep} }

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
