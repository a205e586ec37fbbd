package check

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"slices"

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
	changes changes
	// compactable says that every record replaces the one before it with the same key, and that a sink writes one.
	compactable bool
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
			pt.output.changes = changesOf(pt, new(big.Int))
			// A table without a primary key has no Kafka keys, so only a key_format vouches for them.
			pt.output.updates = pt
			pt.output.compactable = s.Keys.Codec.Structured()
		}
		c.checkNames(pt, pt.output)
	}
	for _, pt := range c.ordered {
		if pt.Unknown {
			continue
		}
		in := merged(pt.inputs)
		in.changes = c.mergeChanges(pt, pt.inputs)
		pt.passesUpdates = in.changes.any() && passesUpdates(pt)
		if t := pt.Node.Traits; len(t.Body) > 0 { // a round sees what the round before has set
			in.widen(t)
			in.known = in.without(t)
		}
		c.checkNames(pt, in)
		c.checkInserts(pt, in)
		c.checkOrder(pt, in)
		if pt.with != nil {
			with := &part{Part: &Part{At: pt.At, Reads: pt.Node.Traits.With.Reads}, inputs: []input{*pt.with}}
			c.checkNames(with, merged(with.inputs))
			if in.updates == nil {
				c.checkInserts(pt, merged(with.inputs))
			}
		}
		after := in.after(pt.Node.Traits, c.tableRow(pt))
		changes := in.changes.through(pt)
		pt.output = through(pt, in)
		pt.output.changes = changes
		pt.output.known = after
	}

	// Like a merge, two sinks of one topic can each hold a key, and compaction would keep only one's record.
	written := map[string]bool{}
	appended := map[string]bool{}
	c.checkSinkUpdates()
	for _, pt := range c.sinks {
		in := merged(pt.inputs)
		c.checkNames(pt, in)
		c.checkRequired(pt, in)
		defaultKey := pt.Sink.Key == nil || pt.Sink.Key.IsKey()
		if !in.compactable || !defaultKey || written[pt.Sink.Topic] {
			appended[pt.Sink.Topic] = true
		}
		written[pt.Sink.Topic] = true
	}
	for _, pt := range c.sinks {
		pt.compact = !appended[pt.Sink.Topic]
	}
}

func (c *checker) checkInserts(pt *part, in *stream) {
	switch {
	case !pt.Node.Traits.NeedsInserts || in.updates == nil:
	case in.updates.Source != nil:
		c.report.Errorf(pt.KindAt, "%s cannot read the updating stream of %s, since it would count a row and its updates alike; "+
			"to take each change for an event of its own, give that source as_events: true", pt.Node.Kind, in.updates.Label)
	default:
		c.report.Errorf(pt.KindAt, "%s cannot read the updating stream of %s, since it would count a result and its updates alike; "+
			"give that step a window, and let it emit final results", pt.Node.Kind, in.updates.Label)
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
	all := &stream{fields: new(big.Int), compactable: len(inputs) == 1}
	for i, in := range inputs {
		s := in.part.output
		if s == nil || in.part.Unknown { // nil in a cycle
			s = anyRecords()
		}
		all.fields.Or(all.fields, s.fields)
		if i == 0 {
			all.known = s.known
		} else {
			all.known = all.merge(s.known)
		}
		if all.updates == nil {
			all.updates = s.updates
		}
		all.compactable = all.compactable && s.compactable
	}
	return all
}

// through turns the stream that enters a step into the one that leaves it.
func through(pt *part, s *stream) *stream {
	t := pt.Node.Traits
	if t.CreatesRecords {
		s = &stream{fields: s.fields, compactable: t.Updates && !t.Windowed}
	}
	if t.Multiplies || t.Opaque || !t.CreatesRecords && !passesUpdates(pt) { // the last kind of step drops deletes
		s.compactable = false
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
