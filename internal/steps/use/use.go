// Package use is the step that runs an operator written in Go. It imports step, spec, record, codec and
// topology/operator.
//
// The user's code never touches a real record, the state or an output. It works on drafts, and what it does is noted
// in a call, which takes effect only once the code has returned without fault. So there is nothing to roll back, and
// the steps that follow never run under the recover that guards the operator.
package use

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/topology/operator"
)

// Kind declares the step, for a binary with those operators.
func Kind(operators []operator.Definition) step.Kind {
	return step.Kind{
		Name: "use",
		Doc:  "runs an operator written in Go",
		Type: spec.Text,
		Siblings: []spec.Option{
			{Name: "params", Type: spec.Any, Doc: "the operator's own parameters"},
			{Name: "by", Type: spec.Projections, Doc: "the group key, which gives each group its own state and timers"},
		},
		Example: "- id: quiet\n  use: silence\n  params: {after: 5m}\n  by: device",
		Notes: "`params` and `by` are siblings of `use`, and are not nested under it. The operator must be compiled into the " +
			"binary, as [Operators in Go](operators.md) describes.",
		Parse: func(n spec.Node, scope step.Scope) step.Step { return parse(n, scope.Step(), operators) },
	}
}

// use is an operator with its parameters.
type use struct {
	definition operator.Definition
	params     filler
}

func parse(n spec.Node, m spec.Mapping, operators []operator.Definition) step.Step {
	u := &use{}
	if definition, ok := find(n, operators); ok {
		u.definition = definition
		u.readParams(n, m)
	}
	if m.Has("by") {
		return &keyed{u, step.Assignments(spec.ReadBy(m.Get("by")))}
	}
	return stateless{u}
}

func find(n spec.Node, operators []operator.Definition) (found operator.Definition, ok bool) {
	name, ok := spec.ReadScalar(n, "the name of an operator, with `params` and `by` beside `use`")
	if !ok {
		return found, false
	}
	var names []string
	count := 0
	for _, d := range operators {
		if d.Name() == "" {
			continue
		}
		names = append(names, d.Name())
		if d.Name() == name {
			found = d
			count = count + 1
		}
	}
	const fix = "build a binary whose main function passes it to cmd.Main, as docs/operators.md shows"
	switch {
	case len(names) == 0:
		n.Errorf("unknown operator %q: this binary has none; %s", name, fix)
	case count == 0:
		n.Errorf("unknown operator %q: this binary has %s; use one of those, or %s", name, diag.Join(names, "and"), fix)
	case count > 1:
		n.Errorf("this binary has %d operators named %q; give each a name of its own in operator.Define", count, name)
	}
	return found, count == 1
}

var errReported = errors.New("the parameters are wrong")

// readParams builds one operator, to learn the type of its parameters and whether it accepts them.
func (u *use) readParams(n spec.Node, m spec.Mapping) {
	_, err := u.construct(func(params any) error {
		before := n.File().Faults()
		v := reflect.ValueOf(params).Elem()
		u.params = readValue(m.Get("params"), v.Type())
		if n.File().Faults() != before {
			return errReported
		}
		return u.params(v)
	})
	if err == nil || errors.Is(err, errReported) {
		return
	}
	if m.Has("params") {
		n = m.Key("params")
	}
	n.Errorf("operator %s: %v", u.definition.Name(), err)
}

func (u *use) newOperator() (operator.Operator, error) {
	return u.construct(func(params any) error { return u.params(reflect.ValueOf(params).Elem()) })
}

func (u *use) construct(fill func(any) error) (op operator.Operator, err error) {
	defer catch(&err)
	op, err = u.definition.New(fill)
	if err == nil && op == nil {
		err = errors.New("its constructor returned neither an operator nor an error")
	}
	return op, err
}

func (u *use) traits() step.Traits { return step.Traits{Opaque: true, Multiplies: true, Cost: 1000} }

func (u *use) blame(err error) error { return fmt.Errorf("operator %s: %w", u.definition.Name(), err) }
