package steps

import (
	"fmt"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// assignments is what set and select have in common: fields, and the expressions that give their values.
type assignments []assignment

type assignment struct {
	field *record.Field
	value *expr.Expr
}

func (a assignment) blame(err error) error { return fmt.Errorf("field %q: %w", a.field.Name, err) }

func assign(named []step.Assignment) assignments {
	all := make(assignments, len(named))
	for i, n := range named {
		all[i] = assignment{n.Field, n.Expr}
	}
	return all
}

func (as assignments) traits() step.Traits {
	t := step.Traits{Copies: map[*record.Field]*expr.Expr{}}
	for _, a := range as {
		t.Reads = append(t.Reads, a.value)
		t.Sets = append(t.Sets, a.field)
		t.Copies[a.field] = a.value
	}
	return t
}

// eval fills values from r, which it leaves as it is.
func (as assignments) eval(r *record.Record, values []record.Value) (err error) {
	for i, a := range as {
		values[i], err = a.value.Eval(r)
		if err != nil {
			return a.blame(err)
		}
	}
	return nil
}

// emit hands on r with values set, and then restores it.
func (as assignments) emit(r *record.Record, values []record.Value, emit step.Emit) {
	mark := r.Mark()
	for i, a := range as {
		r.Set(a.field, values[i])
	}
	emit(r)
	r.Undo(mark)
}
