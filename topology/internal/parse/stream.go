package parse

import (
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
func (p *parser) follow(ordered []*part) {
	for _, pt := range p.sources {
		pt.output = anyRecords()
		s := pt.source
		if !s.Values.Codec.Structured() {
			pt.output.fields = new(big.Int)
		} else if pt.row != nil {
			pt.output.fields, pt.output.known = p.start(pt.row)
		}
		if s.Updates() {
			pt.output.changes = changesOf(pt, new(big.Int))
			// A table without a primary key has no Kafka keys, so only a key_format vouches for them.
			pt.output.updates, pt.output.compactable = pt, s.Keys.Codec.Structured()
		}
		p.checkNames(pt, pt.output)
	}
	for _, pt := range ordered {
		if pt.unknown {
			continue
		}
		in := merged(pt.inputs)
		in.changes = mergeChanges(pt, pt.inputs)
		pt.node.PassesUpdates = in.changes.any() && passesUpdates(pt)
		if t := pt.node.Traits; len(t.Body) > 0 { // a round sees what the round before has set
			in.widen(t)
			in.known = in.without(t)
		}
		p.checkNames(pt, in)
		checkInserts(pt, in)
		checkOrder(pt, in)
		if pt.with != nil {
			with := &part{inputs: []input{*pt.with}, at: pt.at, reads: pt.node.Traits.With.Reads}
			p.checkNames(with, merged(with.inputs))
			if in.updates == nil {
				checkInserts(pt, merged(with.inputs))
			}
		}
		after := in.after(pt.node.Traits, p.lookedUp(pt))
		changes := in.changes.through(pt)
		pt.output = through(pt, in)
		pt.output.changes = changes
		pt.output.known = after
	}

	// Like a merge, two sinks of one topic can each hold a key, and compaction would keep only one's record.
	written, appended := map[string]bool{}, map[string]bool{}
	p.checkSinkUpdates()
	for _, pt := range p.sinks {
		in := merged(pt.inputs)
		p.checkNames(pt, in)
		p.checkRequired(pt, in)
		defaultKey := pt.sink.Key == nil || pt.sink.Key.IsKey()
		if !in.compactable || !defaultKey || written[pt.sink.Topic] {
			appended[pt.sink.Topic] = true
		}
		written[pt.sink.Topic] = true
	}
	for _, pt := range p.sinks {
		pt.sink.Compact = !appended[pt.sink.Topic]
	}
}

func checkInserts(pt *part, in *stream) {
	switch {
	case !pt.node.Traits.NeedsInserts || in.updates == nil:
	case in.updates.source != nil:
		pt.kind.Errorf("%s cannot read the updating stream of %s, since it would count a row and its updates alike; "+
			"to take each change for an event of its own, give that source as_events: true", pt.node.Kind, in.updates.label)
	default:
		pt.kind.Errorf("%s cannot read the updating stream of %s, since it would count a result and its updates alike; "+
			"give that step a window, and let it emit final results", pt.node.Kind, in.updates.label)
	}
}

// widen adds the fields that a step may set.
func (s *stream) widen(t step.Traits) {
	if s.fields.Or(s.fields, columns(t.Sets)); t.Opaque {
		s.fields.SetInt64(-1)
	}
}

func merged(inputs []input) *stream {
	all := &stream{fields: new(big.Int), compactable: len(inputs) == 1}
	for i, in := range inputs {
		s := in.part.output
		if s == nil || in.part.unknown { // nil in a cycle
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
	t := pt.node.Traits
	if t.Originates {
		s = &stream{fields: s.fields, compactable: t.Updates && !t.Windowed}
	}
	if t.Multiplies || t.Opaque || !t.Originates && !passesUpdates(pt) { // the last kind of step drops deletes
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
func (p *parser) checkNames(pt *part, in *stream) {
	p.checkTypes(pt, in)
	for _, e := range pt.reads {
		if e == nil {
			continue
		}
		for _, use := range e.Fields() {
			if in.has(use.Field) || p.file.Full() || pt.node != nil && slices.Contains(pt.node.Traits.Binds, use.Field) {
				continue
			}
			cause, mend := p.whyAbsent(pt, use.Field)
			if n, ok := p.file.Where(e); ok {
				n.ErrorAt(use.Offset, "%s; %s", cause, mend)
			} else {
				pt.at.Errorf("%s; %s", cause, mend)
			}
		}
	}
	if pt.node != nil {
		for _, f := range pt.node.Traits.Drops {
			if !in.has(f) && !p.file.Full() {
				cause, _ := p.whyAbsent(pt, f)
				pt.body.Item(f.Name).Errorf("%s; check its spelling, or take it off this list", cause)
			}
		}
	}
}

// whyAbsent walks upstream to where a field was lost. Every input lacks it, so the first will do.
func (p *parser) whyAbsent(pt *part, f *record.Field) (cause, mend string) {
	problem := fmt.Sprintf("the field %q cannot exist here", f.Name)
	var added []string
	for pt.source == nil {
		pt = pt.inputs[0].part
		if pt.source != nil {
			break
		}
		t := pt.node.Traits
		for _, set := range t.Sets {
			added = append(added, set.Name)
		}
		switch {
		case slices.Contains(t.Drops, f):
			return fmt.Sprintf("%s, since %s drops it", problem, pt.label), "drop it later"
		case t.Replaces:
			return fmt.Sprintf("%s, since %s leaves it out", problem, pt.label), p.file.Suggest(f.Name, added)
		}
	}
	if pt.row != nil {
		names := append(slices.Sorted(maps.Keys(pt.row.Members)), added...)
		return fmt.Sprintf("%s, since the schema of %s lacks it", problem, pt.label), p.file.Suggest(f.Name, names)
	}
	return fmt.Sprintf("%s, since %s is text and has no fields", problem, pt.label), "read $value, or use format: json"
}
