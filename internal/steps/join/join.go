// Package join is the step that pairs the records of two streams by key. It imports step, spec, expr, record and codec.
//
// With `within` it is an interval join, of events that are close in time. Without, it is a regular join: that of SQL,
// kept up to date as its inputs change. Each has its own rows and state, and the files of the second start with
// "regular".
package join

import (
	"fmt"
	"slices"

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
	{Name: "within", Type: spec.Duration, Doc: "the maximum difference between a pair's event times"},
	{Name: "as", Type: spec.Text, Doc: "the field that takes the `with` record; `semi` and `anti` need it only for `where`"},
	{Name: "where", Type: spec.Expr, Doc: "a further condition on the pair; as in SQL's `ON`, it decides what is unmatched"},
	{
		Name: "type", Type: spec.Enum, Values: types, Default: Inner,
		Doc: "`left` also emits unmatched `from` records, and `outer` those of both sides; " +
			"`semi` emits only the `from` records that have a match, and `anti` those that have none",
	},
	{Name: "ttl", Type: spec.Duration, Doc: "without `within`: how long, in event time, a record of an append-only input is kept"},
}

// Kind declares the step.
var Kind = step.Kind{
	Name:    "join",
	Doc:     "pairs the records of two streams that have equal keys",
	Type:    spec.Keys,
	Options: options,
	Parse:   parse,
	Example: "- id: paid\n  from: orders\n  join: {with: payments, key: id, with_key: order_id, within: 30m, as: payment, type: left}",
	Notes: "A pair is the `from` record, with its time, key and headers, and with `as` set to the other record. An unmatched " +
		"`from` record has a null `as`. An unmatched `with` record has only the `as` field, and keeps its own time, key and " +
		"headers. Keys are compared as text, so 7 matches \"7\". A null key, or a list that contains a null, matches nothing. " +
		"A pair for which `where` fails is a dead letter, and no match.\n\n" +
		"**With `within`**, both inputs must be append-only. A pair is emitted as soon as both records have arrived. A record " +
		"is stored until the watermark passes its time plus `within`, and is then emitted if it is unmatched. It is late " +
		"once its partition's watermark has passed its time. Later steps see a watermark that is `within` behind.\n\n" +
		"**Without `within`**, it is SQL's join of the current rows, and no record is late. The output is an " +
		"[updating stream](changing-tables.md), from which `ttl` removes the results of expired records. The exception is an " +
		"`inner` or `semi` join of two append-only inputs, which is append-only. There `ttl` pairs only records that are less " +
		"than that far apart, a pair has the later of its two times, and a result behind the watermark gets the watermark's time.",
}

// side is one of the two inputs. Its values are stored.
type side byte

const (
	fromSide side = iota
	withSide
)

func (s side) other() side { return 1 - s }

// String returns the option that names the input.
func (s side) String() string { return [...]string{fromSide: "from", withSide: "with"}[s] }

// pairing says which records pair and what comes out, for both kinds of join.
type pairing struct {
	with  diag.Reference
	keys  [2]*expr.Expr   // by side
	parts [2][]*expr.Expr // of the keys, as written
	where *expr.Expr      // or nil
	as    *record.Field   // nil only where nothing would read it
	kind  string
}

// emitsPairs reports whether results have both records. Otherwise they are `from` records as they came.
func (p *pairing) emitsPairs() bool { return p.kind != Semi && p.kind != Anti }

// keepsUnmatched reports whether a side's records come out without a match.
func (p *pairing) keepsUnmatched(s side) bool {
	return p.kind == Outer || s == fromSide && (p.kind == Left || p.kind == Anti)
}

// emitsAlone reports whether a record is a result by itself.
func (p *pairing) emitsAlone(s side, matched bool) bool {
	if matched {
		return p.kind == Semi && s == fromSide
	}
	return p.keepsUnmatched(s)
}

// tracksMatches reports whether it matters if a side's records have a match.
func (p *pairing) tracksMatches(s side) bool { return p.emitsAlone(s, true) || p.emitsAlone(s, false) }

// traits returns those that both kinds of join have. extent is what the kind adds to the definition.
func (p *pairing) traits(extent string) step.Traits {
	t := step.Traits{
		Reads: p.parts[fromSide], Key: p.parts[fromSide], ByText: true,
		With:       &step.With{From: p.with, Reads: p.parts[withSide], As: p.as, Alone: p.keepsUnmatched(withSide)},
		Multiplies: p.emitsPairs(), Cost: 1500, Stores: true, Prunes: true,
		Definition: fmt.Sprintf("%s join of %s with %s%s", p.kind, p.keys[fromSide], p.keys[withSide], extent),
	}
	if p.emitsPairs() {
		t.Sets = []*record.Field{p.as}
	}
	if p.where == nil {
		return t
	}
	t.Reads = append(slices.Clone(t.Reads), p.where)
	if p.as != nil {
		t.Binds = []*record.Field{p.as}
		t.Definition += " as " + p.as.Name
	}
	t.Definition += " where " + p.where.String()
	return t
}
