package aggregate

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

// output is a field of the result: an expression over calls[from:to].
type output struct {
	spec.Named
	from, to int
	part     string // the name and the calls, with those of its copies
	// The indexes of the earlier fields that it reads, and of all that it is computed from, directly or not.
	reads, sources []int

	// A field that `from_now` lists is computed from its own copies of its sources, whose calls are calls[to:end].
	fromNow bool
	copies  []output
	end     int
}

// call is one use of an aggregate function.
type call struct {
	*function
	name, text string
	args       []*expr.Expr
	owner      string // the name of its field
	isCopy     bool   // of another field's call
	// id names the call's cell in rows and in state. It stems from the field's name, the call's spelling and the
	// field's life, so a field can be added, moved or removed, and one that is new, redefined or back starts empty.
	id [idBytes]byte
}

const idBytes = 5

func (a *aggregate) parseFields(n spec.Node, fromNow []spec.Named) {
	given, faults := a.groupFields(), n.File().Faults()
	callsOf, nodeOf := map[*expr.Expr][]expr.Call{}, map[*expr.Expr]spec.Node{}
	fields := n.NamedExprs(func(value spec.Node) *expr.Expr {
		outer, calls := value.Aggregate(func(name string) bool { return functions[name] != nil })
		if outer != nil {
			callsOf[outer], nodeOf[outer] = calls, value
		}
		return outer
	})
	sound := n.File().Faults() == faults
	for _, field := range fields {
		check(nodeOf[field.Expr], field.Expr, callsOf[field.Expr], given, sound)
		if slices.Contains(given, field.Field) {
			field.Node.Errorf("the result has a field %q already, from `by` or the window; choose another name", field.Field.Name)
		}
		given = append(given, field.Field)
		isListed := slices.ContainsFunc(fromNow, func(listed spec.Named) bool { return listed.Field == field.Field })
		a.addOutput(output{Named: field, fromNow: isListed}, callsOf[field.Expr])
	}
	for _, listed := range fromNow {
		if sound && a.indexOf(listed.Field) < 0 {
			listed.Node.Errorf("`fields` has no %q; name one of them, or remove it", listed.Field.Name)
		}
	}
}

func (a *aggregate) addOutput(out output, calls []expr.Call) {
	out.from = len(a.calls)
	for _, c := range calls {
		a.calls = append(a.calls, call{function: functions[c.Name], name: c.Name, text: c.Text, args: c.Args, owner: out.Field.Name})
	}
	out.to = len(a.calls)
	out.part = a.spellCalls(&out)
	a.link(&out)
	if out.fromNow {
		a.copySources(&out)
	}
	out.end = len(a.calls)
	a.outputs = append(a.outputs, out)
}

// spellCalls returns a field's name and its calls. The manifest stores this spelling.
func (a *aggregate) spellCalls(out *output) string {
	texts := []string{out.Field.Name + ":"}
	for _, c := range a.calls[out.from:out.to] {
		texts = append(texts, c.text)
	}
	return strings.Join(texts, " ")
}

// check allows, outside functions, only the fields given so far. Unless sound, some of those may have been unreadable.
func check(value spec.Node, outer *expr.Expr, calls []expr.Call, given []*record.Field, sound bool) {
	for _, c := range calls {
		if f := functions[c.Name]; len(c.Args) < f.least || len(c.Args) > f.most {
			value.ErrorAt(c.Offset, "wrong number of arguments for %s; write %s", c.Name, f.usage)
		}
	}
	for _, use := range outer.Fields() {
		if name := use.Field.Name; sound && !slices.Contains(given, use.Field) {
			value.ErrorAt(use.Offset, "%q has many values in a group; put it in `by`, or in a function such as last(%s)", name, name)
		}
	}
	if outer.Whole() {
		value.Errorf("$value has many values in a group; put it in a function such as last($value)")
	}
}

// groupFields returns the fields of the result that come before the aggregates.
func (a *aggregate) groupFields() (fields []*record.Field) {
	for _, by := range a.by {
		fields = append(fields, by.Field)
	}
	if a.start != nil {
		fields = append(fields, a.start, a.end)
	}
	return fields
}

// identified returns a copy of a whose calls have their ids.
func (a *aggregate) identified(env step.Env) *aggregate {
	b := *a
	b.calls = slices.Clone(a.calls)
	for _, out := range b.outputs {
		for i := out.from; i < out.end; i++ {
			text := b.calls[i].text
			if env.TypedKeys { // the step's state is from a release that spelled the keys of hmac_sha256 out
				text = a.secrets.Revealed(text)
			}
			hash := xxhash.Sum64String(b.calls[i].owner+"\x00"+text) + uint64(env.Lives[out.part])<<24
			b.calls[i].id = [idBytes]byte(binary.BigEndian.AppendUint64(nil, hash))
		}
	}
	return &b
}
