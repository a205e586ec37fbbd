package steps

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var dropFieldsKind = step.Kind{
	Name:    "drop_fields",
	Doc:     "removes top-level fields",
	Example: "- drop_fields: [card, cvv]",
	Notes: "A missing field is not an error, and tombstones pass through. A value that is a list of objects, or text that " +
		"contains JSON objects, is an `eval` dead letter, because its fields would otherwise get through.",
	Type: spec.Names,
	Parse: func(n spec.Node, _ step.Scope) step.Step {
		if n.IsEmpty() {
			n.Errorf("drop_fields is empty; write a list of fields")
			return dropFields{}
		}
		var fields []*record.Field
		for _, named := range spec.ReadFields(n) {
			fields = append(fields, named.Field)
		}
		return DropFields(fields)
	},
}

type dropFields struct{ fields []*record.Field }

// DropFields returns a step that removes top-level fields.
func DropFields(fields []*record.Field) step.Step { return dropFields{fields} }

func (d dropFields) Traits() step.Traits { return step.Traits{Drops: d.fields, Cost: 50} }

func (d dropFields) Build(env step.Env) step.Emit {
	emit := env.Outputs[0]
	return func(r *record.Record) {
		if r.Tombstone {
			emit(r)
			return
		}
		if r.HidesFields() {
			env.Fail(r, step.Eval, d.hiddenFieldsError(r.Body.Kind()))
			return
		}
		mark := r.Mark()
		for _, f := range d.fields {
			r.Drop(f)
		}
		emit(r)
		r.Undo(mark)
	}
}

// hiddenFieldsError advises omit. After explode or from_json the objects are nested, where drop_fields does not reach.
func (d dropFields) hiddenFieldsError(kind record.Kind) error {
	names := make([]string, len(d.fields))
	for i, f := range d.fields {
		names[i] = strconv.Quote(f.Name)
	}
	instead := "omit(from_json($value), [%s])"
	if kind == record.List {
		instead = "map($value, omit(#, [%s]))"
	}
	return fmt.Errorf("drop_fields works on an object, and this %s has objects inside; in its place, write select: {value: '%s'}",
		kind, fmt.Sprintf(instead, strings.Join(names, ", ")))
}
