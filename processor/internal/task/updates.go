package task

import (
	"bytes"
	"errors"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// numberUpdates has a keyed step's outputs give each change a record.Change.Number of its own. Where the step passes
// events on too, only the records that are marked as updates get one. Each step counts in a range of its own, since
// they may be in different stages.
func (b *builder) numberUpdates(node *graph.Node, outputs []step.Emit) {
	b.updateRanges++
	number := b.updateRanges << 48
	all := !node.Traits.PassesUpserts
	upserts := node.Modes.Out == step.Upserts
	for i, emit := range outputs {
		outputs[i] = func(r *record.Record) {
			if all || r.IsUpdate() {
				if !r.Change.Replaces {
					number++
				}
				r.Change.Number = number
				r.Change.Upsert = r.Change.Upsert || upserts
			}
			emit(r)
		}
	}
}

var errNoRowIdentity = errors.New("the change has no Kafka key, so nothing says which row it replaces; " +
	"give the source a `key`, or as_events: true")

// onlyRetractions keeps upserts and tombstones from a step that cannot take them. A tombstone is for a row that the step
// never had. An upsert comes from a source's record without a key.
func onlyRetractions(emit step.Emit, env step.Env) step.Emit {
	return func(r *record.Record) {
		switch {
		case r.Change.Upsert && !r.Change.Filtered:
			env.Fail(r, step.Eval, errNoRowIdentity)
		case !r.Tombstone:
			emit(r)
		case !r.IsUpdate():
			env.Skip()
		}
	}
}

// tombstoneBuffer holds back the tombstones that one update causes in one topic, until it has caused all its records.
//
// One update can reach a topic by several ways: two branches of a route that are merged again, or the elements of an
// exploded list. The ways that the row no longer takes send tombstones, which must not delete what another way has
// just written under the same key.
type tombstoneBuffer struct {
	at    *binding
	topic int
	name  string // of the topic
	sent  int64  // messages in this batch, for the Meter

	update     uint64
	keys       []byte // of the values that the update has written, one behind the other
	keyEnds    []int
	tombstones []record.Message
	freezer    record.Freezer
	written    map[string]bool
}

// write takes a message that stems from the update with that number, or from an event if that is zero.
func (b *tombstoneBuffer) write(m *record.Message, update uint64) {
	if update != b.update {
		b.flush()
		b.update = update
	}
	switch {
	case update == 0 || m.Key == nil:
	case m.Value == nil:
		b.tombstones = append(b.tombstones, record.Message{})
		b.freezer.Message(m, &b.tombstones[len(b.tombstones)-1])
		return
	default:
		b.keys = append(b.keys, m.Key...)
		b.keyEnds = append(b.keyEnds, len(b.keys))
	}
	b.send(m)
}

func (b *tombstoneBuffer) send(m *record.Message) {
	if r := b.at.rebuild; r.phase == finished || r.admit(b.name, m) {
		b.sent++
		b.at.write(b.topic, byKey, m)
	}
}

// flush ends the update, and writes one tombstone for each key that it has left without a value.
func (b *tombstoneBuffer) flush() {
	switch {
	case len(b.tombstones) == 0:
	case len(b.tombstones) == 1 && len(b.keyEnds) <= 1:
		if only := &b.tombstones[0]; len(b.keyEnds) == 0 || !bytes.Equal(only.Key, b.keys) {
			b.send(only)
		}
	default:
		b.flushSeveral()
	}
	b.tombstones = b.tombstones[:0]
	b.keys = b.keys[:0]
	b.keyEnds = b.keyEnds[:0]
}

func (b *tombstoneBuffer) flushSeveral() {
	if b.written == nil {
		b.written = map[string]bool{}
	}
	start := 0
	for _, end := range b.keyEnds {
		b.written[record.String(b.keys[start:end])] = true
		start = end
	}
	for i := range b.tombstones {
		m := &b.tombstones[i]
		if key := record.String(m.Key); !b.written[key] {
			b.written[key] = true
			b.send(m)
		}
	}
	clear(b.written)
}
