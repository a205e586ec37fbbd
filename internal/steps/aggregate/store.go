package aggregate

import (
	"encoding/binary"
	"math"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// What follows the group in the key of an entry or a timer, before a number. Timers of one deadline fire in this order.
const (
	blockTag   = 'b' // a block of hopping windows
	waitTag    = 'h' // the note of a group of rows that has only some parts of a delta
	bagTag     = 'i' // an item of a bag
	listTag    = 'l' // a collected value, by its time
	nodeTag    = 'n' // a node of the hopping windows' tree, or a leaf of a sliding window's queue
	pendingTag = 'p' // a row that waits for the watermark, or in version 1 a pane
	arrivedTag = 'r' // the panes that count from a hopping window on
	setTag     = 's' // items that are deleted together
	updateTag  = 'u' // hopping windows that have an update to emit
	windowTag  = 'w' // a window, or a bucket of a session
)

// workBudget is the work that one call does before it leaves the rest to a timer, in entries or kilobytes.
const workBudget = 1000

// entry is what state knows of some records.
type entry struct {
	first, last int64 // event times
	// mark is the number of its set of items, or in hopping windows the last window that its records reach.
	mark         int64
	flags        flags
	accumulators []accumulator
	tail         []byte // its window operator's own
	exists       bool
}

const entryVersion = 1

type flags byte

const (
	hasSet    flags = 1 << iota // there may be items in a set
	hasList                     // there may be items by time
	hasStrays                   // a session's bucket has a set that is not yet part of the session's
	armed                       // its timer is set
	owed                        // the sliding window that ends at its last time has yet to be emitted
)

func (e *entry) empty() {
	*e = entry{first: math.MaxInt64, last: math.MinInt64, mark: math.MinInt64, accumulators: e.accumulators}
	for i := range e.accumulators {
		e.accumulators[i].reset()
	}
}

// store is what window operators read and write state with. Damage is remembered, and reads as if nothing were there.
type store struct {
	*aggregate
	state step.State
	out   *emitter
	// publisher is nil unless the step emits retractions. It is given a pointer to now.
	publisher *publisher
	now       result
	work      int // in this call
	err       error

	key, item, value, prefix []byte
	inherited                []byte // a typed key
}

func (s *store) newEntry() *entry {
	e := &entry{accumulators: make([]accumulator, len(s.calls))}
	e.empty()
	return e
}

func (s *store) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// overBudget reports whether this call should do no more.
func (s *store) overBudget() bool { return s.work >= workBudget || s.err != nil }

func appendKey(dst, group []byte, tag byte, number int64) []byte {
	return record.AppendTime(append(append(dst, group...), tag), number)
}

// at returns a key, which is valid until the next call.
func (s *store) at(group []byte, tag byte, number int64, rest ...byte) []byte {
	s.key = append(appendKey(s.key[:0], group, tag, number), rest...)
	return s.key
}

// open returns a reader of what follows the version of a stored value.
func (s *store) open(stored []byte) codec.Reader {
	in := codec.Read(stored)
	in.Version(entryVersion)
	s.work += 1 + len(stored)>>10
	return in
}

// load reads an entry, which is valid until that key is written, and reports whether it exists.
func (s *store) load(e *entry, key []byte) bool { return s.decode(e, s.state.Get(key)) }

// decode is load for a value that is at hand, or nil.
func (s *store) decode(e *entry, stored []byte) bool {
	if stored == nil {
		e.empty()
		return false
	}
	in := s.open(stored)
	e.flags = flags(in.Byte())
	e.last = in.Varint()
	e.first = e.last - in.Varint()
	e.mark = in.Varint() + math.MinInt64
	s.readAccumulators(&in, e.accumulators)
	e.tail = in.Rest()
	e.exists = true
	if in.Err() != nil {
		s.fail(in.Err())
		e.empty()
	}
	return e.exists
}

func (s *store) save(e *entry, key []byte) { s.state.Put(key, s.encode(e)) }

// encode writes the mark as its distance from that of an empty entry, so that it takes one byte where it is not used.
func (s *store) encode(e *entry) []byte {
	v := binary.AppendVarint(append(s.value[:0], entryVersion, byte(e.flags)), e.last)
	v = binary.AppendVarint(binary.AppendVarint(v, e.last-e.first), e.mark-math.MinInt64)
	s.value = append(s.appendAccumulators(v, e.accumulators), e.tail...)
	s.work += 1 + len(s.value)>>10
	return s.value
}

func (s *store) mergeAccumulators(into, from []accumulator) {
	for i := range s.calls {
		s.calls[i].merge(&into[i], &from[i])
		into[i].has |= from[i].has & incomplete
	}
}

// take merges all of a row but its items into an entry.
func (s *store) take(into *entry, r *row) {
	if s.updates && into.exists {
		s.inheritTypedKey(r, into)
	}
	into.first = min(into.first, r.first)
	into.last = max(into.last, r.last)
	s.mergeAccumulators(into.accumulators, r.accumulators)
}

func (s *store) absorb(into, from *entry) {
	into.first = min(into.first, from.first)
	into.last = max(into.last, from.last)
	into.mark = max(into.mark, from.mark)
	into.flags |= from.flags & (hasSet | hasList)
	s.mergeAccumulators(into.accumulators, from.accumulators)
}

func (s *store) emit(group []byte, r result) {
	size, err := s.out.emit(group, &r)
	s.work += 1 + size
	s.fail(err)
}
