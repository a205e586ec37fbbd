package steps

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var selectKind = step.Kind{
	Name:    "select",
	Doc:     "keeps only the given fields, in the order written",
	Example: "- select: {order: id, net: amount - tax}",
	Notes: "`select: [id, amount]` keeps fields under their own names. The key, headers and event time do not change, and " +
		"tombstones pass through.",
	Type: spec.Projections,
	Parse: func(n spec.Node, _ step.Scope) step.Step {
		if n.IsEmpty() {
			n.Errorf("select is empty; write a list of fields, or {name: EXPRESSION}")
			return selection{}
		}
		return Select(step.Assignments(spec.ReadProjections(n, spec.ReadValue)))
	},
}

type selection struct{ fields assignments }

// Select returns a step that replaces each record's fields with these.
func Select(fields []step.Assignment) step.Step { return selection{assign(fields)} }

func (s selection) Traits() step.Traits {
	t := s.fields.traits()
	t.Replaces = true
	t.Cost = 60
	return t
}

func (s selection) Build(env step.Env) step.Emit {
	emit := env.Outputs[0]
	values := make([]record.Value, len(s.fields))
	out := record.New(env.Fields, nil)
	return func(r *record.Record) {
		if r.Tombstone {
			emit(r)
			return
		}
		if err := s.fields.eval(r, values); err != nil {
			env.Fail(r, step.Eval, err)
			return
		}
		out.Meta = r.Meta
		s.fields.emit(out, values, emit)
	}
}
