// Package match is the step that finds sequences among the records of a group. It imports step, spec, expr, record
// and codec.
//
// A group's rows wait in a queue until the watermark passes them, and are then offered in event-time order to its open
// attempts. An attempt never branches, so a row costs at most one test for each. One timer per group stands at
// whichever comes first: the next row, or the oldest attempt's deadline.
package match

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

const (
	maxElements = 16
	maxAttempts = 1000 // open at once, in one group
)

var elementOptions = []spec.Option{
	{Name: "as", Type: spec.Text, Doc: "the name of the record, in later elements and in the result"},
	{Name: "when", Type: spec.Expr, Doc: "the condition that a record must meet"},
	{Name: "absent", Type: spec.Expr, Doc: "a condition that no record may meet until `within` is over; it must be alone in the last element"},
}

var options = []spec.Option{
	step.ByOption,
	{Name: "within", Type: spec.Duration, Required: true, Doc: "a match must take less than this, from its first record"},
	{Name: "sequence", Type: spec.ListOfKeys, Options: elementOptions, Required: true, Doc: "the elements, in order"},
	{Name: "overlap", Type: spec.Bool, Default: "true", Doc: "if false, a match ends the group's other attempts"},
}

// Kind declares the step.
var Kind = step.Kind{
	Name:    "match",
	Doc:     "finds sequences of records in each group, in event-time order",
	Type:    spec.Keys,
	Options: options,
	Example: "- id: unanswered\n  match:\n    by: ticket\n    within: 4h\n    sequence:\n" +
		"      - {as: question, when: author == \"customer\"}\n      - {absent: author != question.author}",
	Notes: fmt.Sprintf("Every record that fits the first element starts an attempt. The attempt then takes the next record that fits each "+
		"further element, and one record can serve many attempts. With `overlap: false`, the oldest attempt to match ends "+
		"all the others, and the record that completed it starts none. A group with a null part matches nothing.\n\n"+
		"The result has the `by` fields and one field per `as`. Its key is the group, and its time is that of its last "+
		"record. With `absent`, its time is the deadline minus 1 ms.\n\n"+
		"A record is late when the watermark is past its time. Other records are stored until the watermark passes them, and "+
		"after that only while an open attempt holds them. Tombstones are skipped.\n\n"+
		"A sequence has at most %d elements, and a group at most %d open attempts. A record that would start one more is a "+
		"`too_large` dead letter. A failed record takes part in no attempt.",
		maxElements, maxAttempts),
	Parse: parse,
}

type match struct {
	by      step.By
	within  int64
	overlap bool
	// names has the `as` of each element, and so is shorter than elements where the last is absent.
	names    []*record.Field
	elements []element
}

type element struct {
	when *expr.Expr
	// sees lists the earlier elements that it reads.
	sees []int
}

// ownFields returns the fields of the record itself that the elements read.
func (m *match) ownFields() (fields []*record.Field) {
	for i, e := range m.elements {
		for _, use := range e.when.Fields() {
			if !slices.Contains(m.names[:i], use.Field) {
				fields = append(fields, use.Field)
			}
		}
	}
	return fields
}

func (m *match) Traits() step.Traits {
	t := step.Traits{
		Key: m.by.Exprs(), Reads: m.by.Exprs(), Replaces: true, Copies: map[*record.Field]*expr.Expr{}, Cost: 2000,
		Stores: true, CreatesRecords: true, NeedsInserts: true, Timed: true, Windowed: true, Span: m.within, Reach: m.within,
		Instead:    "to test the current rows alone, write a `filter`, or a `join` without `within`",
		Definition: fmt.Sprintf("%s within %d ms", m.by, m.within),
	}
	own := m.ownFields()
	for _, part := range m.by {
		t.Sets = append(t.Sets, part.Field)
		t.Copies[part.Field] = part.Expr
		for _, use := range part.Expr.Fields() {
			own = append(own, use.Field)
		}
	}
	for i, e := range m.elements {
		t.Reads = append(t.Reads, e.when)
		t.Definition = fmt.Sprintf("%s, %s: %s", t.Definition, m.label(i), e.when)
	}
	// A name that is also read from the record still needs its column decoded.
	t.Binds = slices.DeleteFunc(slices.Clone(m.names), func(f *record.Field) bool { return slices.Contains(own, f) })
	t.Sets = append(t.Sets, m.names...)
	return t
}

func (m *match) label(element int) string {
	if element == len(m.names) {
		return "absent"
	}
	return fmt.Sprintf("element %q", m.names[element].Name)
}
