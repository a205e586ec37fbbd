package steps

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var setKind = step.Kind{
	Name:    "set",
	Doc:     "replaces existing fields in place, and appends new ones",
	Example: "- set: {net: amount - tax, state: '\"checked\"'}",
	Notes: "Every expression reads the incoming record, so `set: {a: b, b: a}` swaps two fields. Text needs its own quotes " +
		"inside YAML's. Tombstones pass through.\n\n" +
		"A value that is not an object is replaced by an object with only these fields. Use `set: {line: $value}` to keep " +
		"it.",
	Type: spec.NamedExprs,
	Parse: func(n spec.Node, _ step.Scope) step.Step {
		if n.IsEmpty() {
			n.Errorf("set is empty; write set: {name: EXPRESSION}")
			return set{}
		}
		return Set(step.Assignments(spec.ReadNamedExprs(n, spec.ReadValue)))
	},
}

type set struct{ fields assignments }

// Set returns a step that adds or replaces fields.
func Set(fields []step.Assignment) step.Step { return set{assign(fields)} }

func (s set) Traits() step.Traits {
	t := s.fields.traits()
	t.Cost = 70
	return t
}

func (s set) Build(env step.Env) step.Emit {
	if len(s.fields) == 1 {
		return s.fields[0].build(env)
	}
	emit := env.Outputs[0]
	values := make([]record.Value, len(s.fields))
	return func(r *record.Record) {
		if r.Tombstone {
			emit(r)
			return
		}
		if err := s.fields.eval(r, values); err != nil {
			env.Fail(r, step.Eval, err)
			return
		}
		s.fields.emit(r, values, emit)
	}
}

// build makes a set of one field, which is the commonest step of a long chain, and needs no list of values.
func (a assignment) build(env step.Env) step.Emit {
	emit := env.Outputs[0]
	return func(r *record.Record) {
		if r.Tombstone {
			emit(r)
			return
		}
		v, err := a.value.Eval(r)
		if err != nil {
			env.Fail(r, step.Eval, a.blame(err))
			return
		}
		mark := r.Mark()
		r.Set(a.field, v)
		emit(r)
		r.Undo(mark)
	}
}
