package aggregate

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/changed"
)

// publisher emits results as retractions and insertions.
//
// No emitted result is stored. Before an epoch first changes a result, the publisher notes all that the result is
// computed from, and later computes the retraction from that note. A nil result, and an empty note, stand for no row.
type publisher struct {
	*aggregate
	changed       *changed.Keys
	before, after *emitter
	noted         result // the last that was read from a note
	note, text    []byte
}

func newPublisher(a *aggregate, env step.Env, state step.State) *publisher {
	return &publisher{
		aggregate: a, changed: changed.New(&env, state), before: newEmitter(a, env, state), after: newEmitter(a, env, state),
		noted: result{accumulators: make([]accumulator, len(a.calls)), hasLists: true},
	}
}

// remember notes a result that is about to change.
func (p *publisher) remember(key, group []byte, r *result) error {
	p.note = p.note[:0]
	if r != nil {
		if err := p.after.attachLists(group, r); err != nil {
			return err
		}
		p.note = binary.AppendVarint(append(p.note, entryVersion), r.time)
		p.note = binary.AppendVarint(binary.AppendVarint(p.note, r.start), r.end)
		p.note = p.appendAccumulators(p.note, r.accumulators)
	}
	p.changed.Add(key, p.note)
	return nil
}

// read returns the result in a note, with its lists attached.
func (p *publisher) read(note []byte) (*result, error) {
	if len(note) == 0 {
		return nil, nil
	}
	in := codec.Read(note)
	in.Version(entryVersion)
	p.noted.time = in.Varint()
	p.noted.start = in.Varint()
	p.noted.end = in.Varint()
	p.readAccumulators(&in, p.noted.accumulators)
	return &p.noted, in.Err()
}

// outcome is what came of computing a result.
type outcome struct {
	exists  bool
	failure error
}

func (o outcome) isRow() bool { return o.exists && o.failure == nil }

// compute builds the records of two results, and reports whether they differ in nothing but their times.
func (p *publisher) compute(group []byte, was, now *result) (before, after outcome, alike bool, err error) {
	if was != nil {
		before, err = p.before.build(group, was)
	}
	if now != nil && err == nil {
		err = p.after.attachLists(group, now)
	}
	if now != nil && err == nil {
		after, err = p.after.build(group, now)
	}
	alike = err == nil && before.exists && after.exists && before.isRow() == after.isRow() && p.haveSameFields()
	return before, after, alike, err
}

// replace emits the change, at an event time, from the result in a note to the present one. It emits nothing, and reports
// that, where both are the same. In an aggregate of events, that takes their times to be the same too, since the next
// retraction will have the time that is in state.
func (p *publisher) replace(group, note []byte, now *result, time int64) (unchanged bool, err error) {
	was, err := p.read(note)
	if err != nil {
		return false, err
	}
	before, after, alike, err := p.compute(group, was, now)
	if err != nil {
		return false, err
	}
	if alike && (p.takesRows || was.time == now.time) {
		return true, nil
	}
	if before.isRow() { // any other was a dead letter
		p.before.deliver(record.Change{Number: 1, Time: time, Retract: true}, nil)
	}
	if after.exists {
		p.after.deliver(record.Change{Number: 1, Replaces: before.isRow()}, after.failure)
	}
	return false, nil
}

// send emits a result that is in state as one half of a change. It emits nothing for one that has been a dead letter.
func (p *publisher) send(group []byte, r *result, change record.Change) error {
	_, after, _, err := p.compute(group, nil, r)
	if err == nil && after.isRow() {
		p.after.deliver(change, nil)
	}
	return err
}

// show emits a result, or its failure, for a query.
func (p *publisher) show(group []byte, r *result) error {
	_, after, _, err := p.compute(group, nil, r)
	if err == nil && after.exists {
		p.after.deliver(record.Change{}, after.failure)
	}
	return err
}

func (p *publisher) haveSameFields() bool {
	for i := range p.outputs {
		if !p.haveSame(p.outputs[i].Field) {
			return false
		}
	}
	for i := range p.by {
		if !p.haveSame(p.by[i].Field) {
			return false
		}
	}
	return true
}

// haveSame reports whether a field has one type and one spelling in the two records.
func (p *publisher) haveSame(f *record.Field) bool {
	a := p.before.record.Columns[f.Column]
	b := p.after.record.Columns[f.Column]
	switch {
	case a == b:
		return true
	case a.Kind() != b.Kind(), a.IsNumber() && a.AsFloat() != b.AsFloat():
		return false
	}
	p.text = a.AppendTyped(p.text[:0])
	middle := len(p.text)
	p.text = b.AppendTyped(p.text)
	return bytes.Equal(p.text[:middle], p.text[middle:])
}
