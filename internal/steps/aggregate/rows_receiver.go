package aggregate

import (
	"bytes"
	"cmp"
	"math"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// groupEntry is what state has under a group's own key. Between epochs, its time is that of the last emitted result.
type groupEntry struct {
	totals
	bags []bag // by call
	// waits says that an epoch has ended while a delta was unfinished. The group's note is then an entry, under waitTag.
	waits  bool
	exists bool
}

// rowReceiver applies deltas.
type rowReceiver struct {
	*aggregate
	state     step.State
	publisher *publisher
	bags      bagStore

	entry      groupEntry
	delta      totals
	result     result
	key, value []byte
}

func (a ofRows) Receiver(env step.Env, state step.State) step.Receiver { return a.receiver(env, state) }

func (a ofRows) receiver(env step.Env, state step.State) *rowReceiver {
	b := a.prepared(env)
	r := &rowReceiver{aggregate: b, state: state, publisher: newPublisher(b, env, state), bags: bagStore{state: state}}
	r.entry.accumulators = make([]accumulator, len(b.calls))
	r.entry.bags = make([]bag, len(b.calls))
	r.delta.accumulators = make([]accumulator, len(b.calls))
	return r
}

// load reads a group's entry, which is valid until that is saved.
func (r *rowReceiver) load(group []byte) error {
	e := &r.entry
	stored := r.state.Get(group)
	e.exists = stored != nil
	if !e.exists {
		e.reset(math.MinInt64)
		e.waits = false
		for i := range e.bags {
			e.bags[i].reset()
		}
		return nil
	}
	in := codec.Read(stored)
	in.Version(entryVersion)
	e.waits = in.Byte() != 0
	others := r.readTypedKey(&in)
	e.read(&in, r.calls)
	for i := range others {
		if form := &r.calls[i].retracting; form.item != nil {
			e.bags[i].read(&in, form)
		}
	}
	return in.Err()
}

// readTypedKey reads the bag of the last call, if that has the typed key, and returns the number of other calls. That
// bag comes first in an entry, so that ReplayKey finds it whatever calls the entry was written with.
func (r *rowReceiver) readTypedKey(in *codec.Reader) (others int) {
	if !r.keepsTypedKey {
		return len(r.calls)
	}
	last := len(r.calls) - 1
	r.entry.bags[last].read(in, &r.calls[last].retracting)
	return last
}

func (r *rowReceiver) save(group []byte) {
	e := &r.entry
	r.value = append(r.value[:0], entryVersion, 0)
	if e.waits {
		r.value[1] = 1
	}
	others := len(r.calls)
	if r.keepsTypedKey {
		others--
		r.value = e.bags[others].append(r.value, &r.calls[others].retracting)
	}
	r.value = e.append(r.value, r.calls)
	for i := range others {
		if form := &r.calls[i].retracting; form.item != nil {
			r.value = e.bags[i].append(r.value, form)
		}
	}
	r.state.Put(group, r.value)
}

func (r *rowReceiver) hasResult() bool { return r.entry.rows > 0 || len(r.by) == 0 }

// current returns the result of the loaded entry, or nil.
func (r *rowReceiver) current() (*result, error) {
	e := &r.entry
	if !e.exists || !r.hasResult() {
		return nil, nil
	}
	for i := range r.calls {
		if finish := r.calls[i].retracting.finish; finish != nil {
			if err := finish(&e.accumulators[i], &e.bags[i]); err != nil {
				return nil, err
			}
		}
	}
	r.result = result{time: e.time, accumulators: e.accumulators}
	return &r.result, nil
}

func (r *rowReceiver) Receive(group, data []byte) error {
	in := codec.Read(data)
	r.delta.read(&in, r.calls)
	if err := cmp.Or(in.Err(), r.load(group)); err != nil {
		return err
	}
	if r.entry.exists && !in.More() && r.delta.isZero() { // a sender has started
		return nil
	}
	if !r.publisher.changed.Has(group) {
		was, err := r.current()
		if err = cmp.Or(err, r.publisher.remember(group, group, was)); err != nil {
			return err
		}
	}
	r.entry.add(r.calls, &r.delta)
	if r.entry.rows < 0 {
		return errNeverInserted
	}
	if err := r.applyItems(group, &in); err != nil {
		return err
	}
	r.save(group)
	return nil
}

func (r *rowReceiver) applyItems(group []byte, in *codec.Reader) error {
	for in.More() {
		it := readWeightedItem(in, r.calls)
		if in.Err() != nil {
			return in.Err()
		}
		r.openBag(group, it.call)
		if err := r.bags.add(it.bagItem, it.weight); err != nil {
			return err
		}
	}
	for i := range r.calls {
		if r.entry.bags[i].needsRefill(&r.calls[i].retracting) {
			r.openBag(group, i)
			if err := r.bags.refill(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rowReceiver) openBag(group []byte, call int) {
	r.bags.open(group, call, &r.calls[call].retracting, &r.entry.bags[call])
}

// EndEpoch implements step.EpochEnder.
func (r *rowReceiver) EndEpoch() (done bool, err error) { return r.publisher.changed.Drain(r.publish) }

func (r *rowReceiver) waitKey(group []byte) []byte {
	r.key = append(append(r.key[:0], group...), waitTag)
	return r.key
}

// waitingNote returns the note of a group that waits.
func (r *rowReceiver) waitingNote(group []byte) ([]byte, error) {
	in := codec.Read(r.state.Get(r.waitKey(group)))
	in.Version(entryVersion)
	return bytes.Clone(in.Rest()), in.Err()
}

// publish emits a group's change, unless it has only some parts of a delta. It deletes a group that has no rows.
func (r *rowReceiver) publish(group, note []byte) (err error) {
	e := &r.entry
	if err = r.load(group); err != nil {
		return err
	}
	if e.unfinished != 0 {
		if !e.waits {
			r.state.Put(r.waitKey(group), append([]byte{entryVersion}, note...))
			e.waits = true
			r.save(group)
		}
		return nil
	}
	edited := e.waits
	if e.waits {
		if note, err = r.waitingNote(group); err != nil {
			return err
		}
		r.state.Delete(r.waitKey(group))
		e.waits = false
	}
	now, err := r.current()
	if err != nil {
		return err
	}
	unchanged, err := r.publisher.replace(group, note, now, e.time)
	if unchanged && e.time != r.publisher.noted.time { // the row that stands keeps its time, for its retraction
		e.time = r.publisher.noted.time
		edited = true
	}
	if now == nil {
		r.state.Delete(group)
	} else if edited {
		r.save(group)
	}
	return err
}

// Fire is never called, since the step sets no timers.
func (*rowReceiver) Fire(int64, []byte) error { return codec.ErrBroken }

func (r *rowReceiver) Flush() error {
	r.publisher.changed.Save()
	return nil
}

// emitted returns a group's result as it was last emitted, or nil.
func (r *rowReceiver) emitted(group []byte) (*result, error) {
	if err := r.load(group); err != nil {
		return nil, err
	}
	if r.entry.waits {
		note, err := r.waitingNote(group)
		if err != nil {
			return nil, err
		}
		return r.publisher.read(note)
	}
	if note, ok := r.publisher.changed.Note(group); ok {
		return r.publisher.read(note)
	}
	return r.current()
}

// Replay emits the result of a group's entry again, as an insertion.
func (r *rowReceiver) Replay(key, _, _ []byte) (next []byte, err error) {
	if key == nil {
		return nil, nil
	}
	if rest, err := r.publisher.after.group.Read(key); err != nil || len(rest) > 0 {
		return nil, err
	}
	last, err := r.emitted(key)
	if err != nil {
		return nil, err
	}
	return nil, r.publisher.send(key, last, record.Change{Number: 1})
}

// ReplayKey implements step.KeyReplayer.
func (r *rowReceiver) ReplayKey(key, value []byte) error {
	if key == nil {
		return nil
	}
	out := r.publisher.after
	if rest, err := out.group.Read(key); err != nil || len(rest) > 0 {
		return err
	}
	e := &r.entry
	e.reset(0)
	in := codec.Read(value)
	in.Version(entryVersion)
	in.Byte() // waits
	if last := r.readTypedKey(&in); last < len(r.calls) && in.Err() == nil {
		in.Fail(r.calls[last].retracting.finish(&e.accumulators[last], &e.bags[last]))
	}
	if in.Err() != nil {
		return in.Err()
	}
	out.record.Change = record.Change{Number: 1, Filtered: true}
	return out.emitTombstone(key, e.accumulators, 0)
}

// Query shows the result that was last emitted, and so never a part of a change.
func (a ofRows) Query(q *step.Query) error {
	r := a.receiver(q.Env, q.State)
	last, err := r.emitted(q.Key)
	if err != nil {
		return err
	}
	return r.publisher.show(q.Key, last)
}
