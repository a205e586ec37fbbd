package aggregate

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// output is a field of the result: an expression over calls[from:to].
type output struct {
	step.Assignment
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
	// id names the call's accumulator in rows and in state. It stems from the field's name, the call's spelling and the
	// field's life, so a field can be added, moved or removed, and one that is new, redefined or back starts empty.
	id [idBytes]byte
}

const idBytes = 5

func (a *aggregate) addOutput(out output, calls []expr.Call) {
	out.from = len(a.calls)
	for _, c := range calls {
		a.calls = append(a.calls, call{function: functions[c.Name], name: c.Name, text: c.Text, args: c.Args, owner: out.Field.Name})
	}
	out.to = len(a.calls)
	out.part = a.formatCalls(&out)
	a.link(&out)
	if out.fromNow {
		a.copySources(&out)
	}
	out.end = len(a.calls)
	a.outputs = append(a.outputs, out)
}

// formatCalls returns a field's name and its calls. The manifest stores this spelling.
func (a *aggregate) formatCalls(out *output) string {
	texts := []string{out.Field.Name + ":"}
	for _, c := range a.calls[out.from:out.to] {
		texts = append(texts, c.text)
	}
	return strings.Join(texts, " ")
}

// groupFields returns the fields of the result that come before the aggregates.
func groupFields(by step.By, start, end *record.Field) (fields []*record.Field) {
	for _, part := range by {
		fields = append(fields, part.Field)
	}
	if start != nil {
		fields = append(fields, start, end)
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
			hash := xxhash.Sum64String(b.calls[i].owner+"\x00"+text) + uint64(env.FieldGenerations[out.part])<<24
			b.calls[i].id = [idBytes]byte(binary.BigEndian.AppendUint64(nil, hash))
		}
	}
	return &b
}
