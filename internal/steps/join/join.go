// Package join is the step that pairs the records of two streams by key and time. It imports step, spec, expr, record
// and codec.
//
// Each row gets a sequence number within its key as it is received, and pairs with the other side's rows of lower
// numbers. So every pair is made by exactly one of its rows, whatever the order of arrival and however long that row's
// probe is put off. A probe that is put off waits in a step.Now timer, which fires before any row can expire.
package join

import (
	"fmt"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var options = []spec.Option{
	{Name: "with", Type: spec.Text, Required: true, Doc: "the other stream: a source, a step or a branch"},
	{Name: "key", Type: spec.Exprs, Required: true, Doc: "the key of a `from` record"},
	{Name: "with_key", Type: spec.Exprs, Doc: "the key of a `with` record, if it differs from `key`"},
	{Name: "within", Type: spec.Duration, Required: true, Doc: "the maximum difference between a pair's event times"},
	{Name: "as", Type: spec.Text, Required: true, Doc: "the field that takes the `with` record"},
	{
		Name: "type", Type: spec.Enum, Values: []string{Inner, Left, Outer}, Default: Inner,
		Doc: "`left` also emits unmatched `from` records, and `outer` those of both sides",
	},
}

// Kind declares the step.
var Kind = step.Kind{
	Name:    "join",
	Doc:     "pairs the records of two streams that have equal keys and are close in time",
	Type:    spec.Keys,
	Options: options,
	Parse:   parse,
	Example: "- id: paid\n  from: orders\n  join: {with: payments, key: id, with_key: order_id, within: 30m, as: payment, type: left}",
	Notes: "A pair is emitted as soon as both records have arrived. It is the `from` record, with its time, key and headers, " +
		"and with `as` set to the other record. Keys are compared as text, so 7 matches \"7\". A null key, or a list that " +
		"contains a null, matches nothing. If a stream is joined with itself, each record also pairs with itself.\n\n" +
		"An unmatched record is emitted when the watermark passes its time plus `within`. An unmatched `from` record has a " +
		"null `as`. An unmatched `with` record has only the `as` field, and keeps its own time, key and headers.\n\n" +
		"A record is late once its partition's watermark has passed its time. Records are stored whole until the watermark " +
		"passes their time plus `within`, and later steps see a watermark that is `within` behind.",
}

// side is one of the two inputs. Its values are stored.
type side byte

const (
	fromSide side = iota
	withSide
)

func (s side) other() side { return 1 - s }

type join struct {
	with   diag.Reference
	keys   [2]*expr.Expr   // by side
	parts  [2][]*expr.Expr // of the keys, as written
	within int64
	as     *record.Field
	kind   string
}

// keepsUnmatched reports whether a side's records come out without a match.
func (j *join) keepsUnmatched(s side) bool { return j.kind == Outer || j.kind == Left && s == fromSide }

func (j *join) Traits() step.Traits {
	return step.Traits{
		Reads: j.parts[fromSide], Key: j.parts[fromSide], ByText: true, With: &step.With{From: j.with, Reads: j.parts[withSide]},
		Sets: []*record.Field{j.as}, Multiplies: true, Cost: 1500, Stores: true, NeedsInserts: true,
		Timed: true, Windowed: j.kind != Inner, Span: j.within + 1, Lag: j.within, Reach: j.within,
		Definition: fmt.Sprintf("%s join of %s with %s within %d ms", j.kind, j.keys[fromSide], j.keys[withSide], j.within),
	}
}
