package steps

import (
	"cmp"
	"fmt"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var explodeKind = step.Kind{
	Name:    "explode",
	Doc:     "emits the record once for each element of a list, with a field set to that element",
	Example: "- explode: {line: lines}",
	Notes: "Null and `[]` emit nothing, and any other value that is not a list is an `eval` dead letter. The list stays in each " +
		"record unless you reuse its name, as in `explode: {lines: lines}`. In a stream of events, tombstones are skipped.\n\n" +
		"A value that is not an object is replaced by an object with only that field, so `explode: {item: $value}` splits a " +
		"record that is itself a list. Later steps do not recompute, for each element, what does not depend on the element.",
	Type:  spec.NamedExprs,
	Parse: parseExplode,
}

type explode struct {
	element *record.Field
	list    *expr.Expr
}

// Explode returns a step that emits a record once for each element of list, with a field set to that element.
func Explode(element *record.Field, list *expr.Expr) step.Step { return explode{element, list} }

func parseExplode(n spec.Node, _ step.Scope) step.Step {
	if n.IsEmpty() {
		n.Errorf("explode is empty; write explode: {name: LIST}")
		return explode{}
	}
	named := spec.ReadNamedExprs(n, spec.ReadExpr)
	if len(named) == 0 {
		return explode{}
	}
	for _, extra := range named[1:] {
		extra.Node.Errorf("explode takes one list; give %q a step of its own", extra.Field.Name)
	}
	return Explode(named[0].Field, named[0].Expr)
}

func (e explode) Traits() step.Traits {
	return step.Traits{Reads: []*expr.Expr{e.list}, Sets: []*record.Field{e.element}, Multiplies: true, Cost: 150}
}

func (e explode) Build(env step.Env) step.Emit {
	emit := env.Outputs[0]
	var memo record.Memo
	return func(r *record.Record) {
		if r.Tombstone {
			env.Skip()
			return
		}
		list, err := e.list.Eval(r)
		if err == nil && !list.IsNull() && list.Kind() != record.List {
			err = fmt.Errorf("explode needs a list, and got %s", list.Kind())
		}
		if err != nil {
			env.Fail(r, step.Eval, fmt.Errorf("field %q: %w", e.element.Name, err))
			return
		}
		if r.HasLongValue() { // which the later steps must not walk again for each element
			outer := r.Memo
			r.Memo = cmp.Or(outer, &memo)
			r.Memo.Open(r)
			defer func() {
				r.Memo.Close()
				r.Memo = outer
			}()
		}
		mark := r.Mark()
		elements := list.Elements()
		for place := 0; ; place++ {
			// What is built for one element is freed before the next, or a long list would hold it all at once.
			built := r.Arena.Mark()
			element, ok := elements.Next(r.Arena)
			if !ok {
				return
			}
			r.Set(e.element, element)
			r.PushPlace(place)
			emit(r)
			r.PopPlace()
			r.Undo(mark)
			r.Arena.Release(built)
		}
	}
}
