// Package changes is the step that turns an updating stream into events, each with a row's value before and after.
//
// It has two forms. Where each retraction is followed at once by the insertion that replaces it, the step is stateless,
// and every change is an event. Anywhere else the two may come from different tasks, so the planner uses [Shuffled],
// which brings them together by the row's key and emits each epoch's net change.
package changes

import (
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

// Kind declares the step.
var Kind = step.Kind{
	Name:    "changes",
	Doc:     "turns an updating stream into events, with each row's value before and after",
	Type:    spec.Any,
	Parse:   parse,
	Example: "- id: best\n  top: {n: 3, highest: score}\n- changes: {}",
	Notes: "Each event has the fields `before` and `after`, of which `before` is null for a new row and `after` for a deleted " +
		"one. Its key is the row's. A change that leaves the row's value as it was has no event. The output is append-only, so " +
		"windows, `dedupe` and `match` can read it.\n\n" +
		"A source's rows give one event for every change, in order. After an aggregate or a join, changes of one row that " +
		"come close together may be one event.\n\n" +
		"An event has the time of its change, and is never late: if the watermark has passed that time, it has the " +
		"watermark's. The step takes no options, and needs no `id`.",
}

// Config describes a changes step.
type Config struct{ Before, After *record.Field }

// New returns the stateless form of the step that c describes.
func New(c Config) step.Step { return paired{c} }

func parse(n spec.Node, _ step.Scope) step.Step {
	if !n.IsEmpty() && !n.Is("true") {
		n.Errorf("changes takes no options; write changes: {}")
	}
	fields := n.File().Fields
	return New(Config{Before: fields.Named("before"), After: fields.Named("after")})
}

func (c Config) traits() step.Traits {
	return step.Traits{
		Reads: []*expr.Expr{expr.OfValue()}, Sets: []*record.Field{c.Before, c.After}, Replaces: true, Cost: 700,
		CreatesRecords: true, EndsUpdates: true, NeedsUpdates: true,
	}
}
