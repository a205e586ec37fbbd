package top

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// current is a top without a window. Its output is an updating stream with one row for each group and rank.
//
// A group's best n rows are its leaders. Where rows can be retracted, the others are kept too, in order, so that the next
// best can take a leader's place. A change among those others costs no scan and has no output.
type current struct {
	ranking
	// retractions says that the input has them.
	retractions bool
	// unique says that no two of its rows are equal.
	unique bool
}

// WithModes implements step.Adaptive.
func (t current) WithModes(modes step.Modes) step.Step {
	t.retractions = modes.In == step.Retractions
	t.unique = modes.InUnique
	return t
}

func (t current) Traits() step.Traits {
	input := "events"
	if t.retractions {
		input = "rows"
	}
	traits := t.traits()
	traits.Updates = true
	traits.PairsChanges = true
	traits.Replays = true
	traits.Prunes = true
	traits.Layout = fmt.Sprintf("%s of all %s", t.by, input)
	traits.Identity = t.identity()
	traits.Definition = fmt.Sprintf("the %d highest %v %s of all %s", t.n, t.highest, t.by, input)
	return traits
}

// identity returns nothing unless the output has a field for each part of the group.
func (t current) identity() (fields []*record.Field) {
	for _, part := range t.by {
		field := part.Expr.Field()
		if field == nil || field == t.rank {
			return nil
		}
		if !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	return append(fields, t.rank)
}

// Single implements step.Queryable.
func (current) Single() bool { return false }

// Query shows a group's ranks as they were last emitted.
func (t current) Query(q *step.Query) error {
	c := t.newReceiver(q.Env, q.State)
	c.leaders.open(q.Key)
	for position, slot := range c.leaders.emitted() {
		if !q.More() {
			break
		}
		c.emit(slot, position, record.Change{})
	}
	return c.leaders.err
}
