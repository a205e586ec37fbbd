package check

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// stream is what the file tells of the records at one point of the graph.
type stream struct {
	// fields has a bit for each column that may be present. It is negative, with ones without end, where a source's
	// own fields still pass.
	fields *big.Int
	known
	// updates is a step, or a source, whose updates are among the records, if there is one.
	updates *part
	// unknown says that an earlier error hides whether there is one.
	unknown bool
}

func anyRecords() *stream { return &stream{fields: big.NewInt(-1)} }

func (s *stream) has(f *record.Field) bool { return s.fields.Bit(f.Column) == 1 }

// follow carries streams from the sources to the sinks, and checks each part against the stream that reaches it.
func (c *checker) follow() {
	for _, pt := range c.sources {
		pt.output = anyRecords()
		s := pt.Source
		if !s.Values.Codec.Structured() {
			pt.output.fields = new(big.Int)
		} else if pt.row != nil {
			pt.output.fields, pt.output.known = c.start(pt.row)
		}
		if s.Updates() {
			pt.output.updates = pt
		}
		c.checkNames(pt, pt.output)
	}
	for _, pt := range c.ordered {
		if pt.Unknown {
			continue
		}
		in := merged(pt.inputs)
		if t := pt.Node.Traits; len(t.Body) > 0 { // a round sees what the round before has set
			in.widen(t)
			in.known = in.without(t)
		}
		c.checkNames(pt, in)
		if pt.with != nil {
			with := &part{Part: &Part{At: pt.At, Reads: pt.Node.Traits.With.Reads}, inputs: []input{*pt.with}}
			c.checkNames(with, merged(with.inputs))
			c.checkExpiry(pt, in, merged(with.inputs))
			if in.updates == nil && !pt.Node.Traits.With.Table {
				in.updates = merged(with.inputs).updates
			}
		}
		c.checkInserts(pt, in)
		after := in.after(pt.Node.Traits, c.tableRow(pt))
		pt.output = through(pt, in)
		pt.output.known = after
	}

	for _, pt := range c.sinks {
		in := merged(pt.inputs)
		c.checkNames(pt, in)
		c.checkRequired(pt, in)
	}
}

// checkInserts refuses an updating stream where a step has no way to take a row back.
func (c *checker) checkInserts(pt *part, in *stream) {
	t := pt.Node.Traits
	if t.NeedsUpdates && in.updates == nil && !in.unknown {
		c.report.Errorf(pt.KindAt, "%s reads an append-only stream, whose records are events already; remove the step, or let it read "+
			"an updating stream, such as a source with `table` or `unwrap: debezium`, and without as_events", pt.Node.Kind)
	}
	if !t.NeedsInserts || in.updates == nil {
		return
	}
	var advice []string
	if t.Instead != "" {
		advice = append(advice, t.Instead)
	}
	advice = append(advice, "put a `changes` step before it, which makes an event of each change")
	switch origin := in.updates; {
	case origin.Source != nil:
		advice = append(advice, "give that source as_events: true")
	case origin.Node.Traits.CreatesRecords:
		advice = append(advice, "give that step a window, and let it emit final results")
	}
	c.report.Errorf(pt.KindAt, "%s cannot read the updating stream of %s, since it would take each version of a row for another record; %s",
		pt.Node.Kind, in.updates.Label, strings.Join(advice, "; or "))
}

// checkExpiry refuses a ttl on a step whose two inputs are both updating, since only events expire there.
func (c *checker) checkExpiry(pt *part, in, with *stream) {
	if pt.Node.Traits.Expiry != "" && in.updates != nil && with.updates != nil {
		c.report.Errorf(pt.KindAt, "`ttl` is for an append-only input, and this %s reads the updating streams of %s and %s; "+
			"remove it, since their rows go when they are deleted", pt.Node.Kind, in.updates.Label, with.updates.Label)
	}
}

// widen adds the fields that a step may set.
func (s *stream) widen(t step.Traits) {
	s.fields.Or(s.fields, columns(t.Sets))
	if t.Opaque {
		s.fields.SetInt64(-1)
	}
}

func merged(inputs []input) *stream {
	all := &stream{fields: new(big.Int)}
	for i, in := range inputs {
		s := in.part.output
		if s == nil || in.part.Unknown { // nil in a cycle
			s = anyRecords()
			s.unknown = true
		}
		all.unknown = all.unknown || s.unknown
		all.fields.Or(all.fields, s.fields)
		if i == 0 {
			all.known = s.known
		} else {
			all.known = all.merge(s.known)
		}
		if all.updates == nil {
			all.updates = s.updates
		}
	}
	return all
}

// through turns the stream that enters a step into the one that leaves it.
func through(pt *part, s *stream) *stream {
	t := pt.Node.Traits
	if t.CreatesRecords {
		s = &stream{fields: s.fields, unknown: s.unknown}
	}
	if t.EndsUpdates || t.NeedsInserts { // an error has been reported for the second
		s.unknown = s.unknown || t.NeedsInserts && s.updates != nil
		s.updates = nil
	}
	if t.Updates {
		s.updates = pt
	}
	if t.Replaces {
		s.fields = new(big.Int)
	}
	s.fields.AndNot(s.fields, columns(t.Drops))
	s.widen(t)
	return s
}

func columns(fields []*record.Field) *big.Int {
	bits := new(big.Int)
	for _, f := range fields {
		bits.SetBit(bits, f.Column, 1)
	}
	return bits
}

// checkNames reports the fields that a part names and that cannot be there, or cannot be of a type that will do.
func (c *checker) checkNames(pt *part, in *stream) {
	c.checkTypes(pt, in)
	for _, e := range pt.Reads {
		if e == nil {
			continue
		}
		for _, use := range e.Fields() {
			if in.has(use.Field) || c.report.Full() || pt.Node != nil && slices.Contains(pt.Node.Traits.Binds, use.Field) {
				continue
			}
			cause, fix := c.whyAbsent(pt, use.Field)
			if span := c.draft.Spans[e]; span != nil {
				c.report.Errorf(span.At(use.Offset), "%s; %s", cause, fix)
			} else {
				c.report.Errorf(pt.At, "%s; %s", cause, fix)
			}
		}
	}
	if pt.Node != nil {
		for _, f := range pt.Node.Traits.Drops {
			if !in.has(f) && !c.report.Full() {
				cause, _ := c.whyAbsent(pt, f)
				c.report.Errorf(cmp.Or(pt.DropAt[f.Name], pt.BodyAt), "%s; check its spelling, or take it off this list", cause)
			}
		}
	}
}

// whyAbsent walks upstream to where a field was lost. Every input lacks it, so the first will do.
func (c *checker) whyAbsent(pt *part, f *record.Field) (cause, fix string) {
	problem := fmt.Sprintf("the field %q cannot exist here", f.Name)
	var added []string
	for pt.Source == nil {
		pt = pt.inputs[0].part
		if pt.Source != nil {
			break
		}
		t := pt.Node.Traits
		for _, set := range t.Sets {
			added = append(added, set.Name)
		}
		switch {
		case slices.Contains(t.Drops, f):
			return fmt.Sprintf("%s, since %s drops it", problem, pt.Label), "drop it later"
		case t.Replaces:
			return fmt.Sprintf("%s, since %s leaves it out", problem, pt.Label), c.report.Suggest(f.Name, added)
		}
	}
	if pt.row != nil {
		names := append(slices.Sorted(maps.Keys(pt.row.Members)), added...)
		return fmt.Sprintf("%s, since the schema of %s lacks it", problem, pt.Label), c.report.Suggest(f.Name, names)
	}
	return fmt.Sprintf("%s, since %s is text and has no fields", problem, pt.Label), "read $value, or use format: json"
}
