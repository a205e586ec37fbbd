package aggregate

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// State has one entry for each group and window, under the group's key and then, in a window, its start. Its items
// follow it, under the same key and then their call's id and their own key. Its timer has the entry's key.
type entry struct {
	last   int64 // the greatest event time
	items  bool  // some may exist
	armed  bool  // its timer is set
	cells  []cell
	exists bool
}

const (
	entryVersion = 1
	itemsFlag    = 1
	armedFlag    = 2
)

// sweepSize is how many of a closed window's items one timer deletes, so that a huge group spans transactions.
const sweepSize = 4096

type receiver struct {
	*aggregate
	state step.State
	out   *emitter

	entry            entry
	incoming         []cell
	changed          keySet // entries that have an update to emit
	key, item, value []byte
}

func (a *aggregate) Receiver(env step.Env, state step.State) step.Receiver {
	a = a.identified(env.Lives)
	return &receiver{
		aggregate: a, state: state, out: newEmitter(a, env, state),
		entry: entry{cells: make([]cell, len(a.calls))}, incoming: make([]cell, len(a.calls)),
	}
}

func (r *receiver) Receive(key, row []byte) error {
	in := codec.Read(row)
	start := in.Varint()
	first := start + in.Varint()
	last := first + in.Varint()
	if r.readCells(&in, r.incoming); in.Err() != nil {
		return in.Err()
	}
	if r.window > 0 {
		if start+r.window <= r.state.Watermark() {
			return step.ErrLate
		}
		r.key = record.AppendTime(append(r.key[:0], key...), start)
		key = r.key
	}
	e, err := r.load(key)
	if err != nil {
		return err
	}
	if e.exists && r.ttl > 0 && first >= e.last+r.ttl { // it has lapsed, though the watermark has yet to say so
		r.forget(key)
	}
	if !e.exists || last > e.last {
		e.last = last
	}
	r.out.arena.Reset()
	for i := range r.calls {
		r.calls[i].merge(&e.cells[i], &r.incoming[i], &r.out.arena)
	}
	for in.More() {
		r.putItem(key, &in)
	}
	if !e.armed && r.window+r.ttl > 0 {
		r.state.SetTimer(r.deadline(start), key)
		e.armed = true
	}
	r.save(key)
	if r.updates {
		r.changed.add(key)
	}
	return in.Err()
}

func (r *receiver) deadline(start int64) int64 {
	if r.window > 0 {
		return start + r.window
	}
	return r.entry.last + r.ttl
}

func (r *receiver) putItem(key []byte, in *codec.Reader) {
	id, name, value := in.Take(idBytes), in.Bytes(), in.Bytes()
	at := r.find(id, 0)
	if at < 0 || in.Err() != nil {
		return
	}
	r.item = append(append(append(r.item[:0], key...), id...), name...)
	if r.calls[at].items == distinctItems && r.state.Get(r.item) != nil {
		return
	}
	r.state.Put(r.item, value)
	r.entry.cells[at].count++
	r.entry.items = true
}

// load reads an entry, whose cells are valid until it is saved.
func (r *receiver) load(key []byte) (*entry, error) {
	stored := r.state.Get(key)
	e := &r.entry
	if *e = (entry{cells: e.cells, exists: stored != nil}); !e.exists {
		e.empty()
		return e, nil
	}
	in := codec.Read(stored)
	if version := in.Byte(); version != entryVersion {
		return nil, fmt.Errorf("an entry has format version %d, and this weir knows only %d", version, entryVersion)
	}
	flags := in.Byte()
	e.items, e.armed, e.last = flags&itemsFlag != 0, flags&armedFlag != 0, in.Varint()
	r.readCells(&in, e.cells)
	return e, in.Err()
}

func (e *entry) empty() {
	for i := range e.cells {
		e.cells[i].reset()
	}
}

func (r *receiver) save(key []byte) {
	var flags byte
	if r.entry.items {
		flags |= itemsFlag
	}
	if r.entry.armed {
		flags |= armedFlag
	}
	r.value = r.appendCells(binary.AppendVarint(append(r.value[:0], entryVersion, flags), r.entry.last), r.entry.cells)
	r.state.Put(key, r.value)
}

// forget deletes the loaded entry of a running aggregate. Its items go at once, since its key may come again.
func (r *receiver) forget(key []byte) {
	if r.state.Delete(key); r.entry.items {
		r.state.Scan(key, nil, func(item, _ []byte) bool {
			r.state.Delete(item)
			return true
		})
	}
	r.entry.items, r.entry.exists = false, false
	r.entry.empty()
}

func (r *receiver) Fire(deadline int64, timer []byte) error {
	key, err := r.out.begin(timer)
	if err != nil {
		return err
	}
	if len(key) < len(timer) {
		r.sweep(deadline, key, timer[len(key):])
		return nil
	}
	e, err := r.load(key)
	switch {
	case err != nil || !e.exists:
		return err
	case r.window > 0:
		if !r.updates {
			r.out.emit(key, e.cells, deadline-1)
		} else if r.changed.has(key) {
			r.out.emit(key, e.cells, e.last)
		}
		if r.state.Delete(key); e.items {
			r.sweep(deadline, key, nil)
		}
	case e.last+r.ttl > deadline: // a timer is moved only when it fires, not by every record
		r.state.SetTimer(e.last+r.ttl, key)
	default:
		if r.changed.has(key) {
			r.out.emit(key, e.cells, e.last)
		}
		r.out.emitTombstone(deadline - 1)
		r.forget(key)
	}
	return nil
}

// sweep deletes some of a closed window's items, and sets a timer whose key says where to go on.
func (r *receiver) sweep(deadline int64, key, from []byte) {
	left := sweepSize
	r.state.Scan(key, from, func(item, _ []byte) bool {
		if left--; left < 0 {
			r.state.SetTimer(deadline, bytes.Clone(item))
			return false
		}
		r.state.Delete(item)
		return true
	})
}

func (r *receiver) Flush() error {
	defer r.changed.clear()
	for n := range r.changed.len() {
		key, err := r.out.begin(r.changed.key(n))
		if err != nil {
			return err
		}
		e, err := r.load(key)
		if err != nil {
			return err
		}
		if e.exists {
			r.out.emit(key, e.cells, e.last)
		}
	}
	return nil
}
