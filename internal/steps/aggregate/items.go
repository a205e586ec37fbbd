package aggregate

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// Items lie in one of two places. A set has a number, holds items by call and name, and is deleted as a whole. Where
// windows share records or grow into each other, collected values lie in the group's one list instead, by time, call
// and the rest of their order, so that a window's values are a range of it and none is ever moved.

// inSet returns the key of an item in a set, which is valid until the next key of an item is made.
func (s *store) inSet(group []byte, set int64, it item) []byte {
	s.item = append(append(appendKey(s.item[:0], group, setTag, set), it.id...), it.name...)
	return s.item
}

// inList is inSet for the group's list.
func (s *store) inList(group []byte, it item) []byte {
	key := appendKey(s.item[:0], group, listTag, record.ReadTime(it.name))
	s.item = append(append(key, it.id...), it.name[timeBytes:]...)
	return s.item
}

// nextItem returns an item and the index of its call, passing over those of calls that are gone.
func (s *store) nextItem(in *codec.Reader) (it item, call int, ok bool) {
	for it, ok = readItem(in); ok; it, ok = readItem(in) {
		s.work++
		call = s.find(it.id, 0)
		if call >= 0 {
			break
		}
	}
	return it, call, ok
}

// putInSet puts an item in a set that belongs to e, and counts a new distinct value.
func (s *store) putInSet(key []byte, it item, e *entry, call int) {
	e.flags |= hasSet
	if !it.distinct() {
		s.state.Put(key, it.value)
	} else if s.state.Get(key) == nil {
		s.state.Put(key, []byte{})
		e.accumulators[call].count++
	}
}

// fillSet puts all of a row's items in e's set.
func (s *store) fillSet(group []byte, e *entry, r *row) {
	in := codec.Read(r.items)
	for it, call, ok := s.nextItem(&in); ok; it, call, ok = s.nextItem(&in) {
		s.putInSet(s.inSet(group, e.mark, it), it, e, call)
	}
}

// putInList keeps with a value the first hopping window that it counts in.
func (s *store) putInList(group []byte, it item, firstWindow int64) {
	s.value = append(binary.AppendVarint(s.value[:0], firstWindow), it.value...)
	s.state.Put(s.inList(group, it), s.value)
}

// freeSet returns the number of an empty set: the given one or later, as long as earlier ones are being swept. Given a
// time, a group's successive sets mostly differ, which keeps scans off deleted keys.
func (s *store) freeSet(group []byte, set int64) int64 {
	for s.state.Get(s.at(group, setTag, set)) != nil {
		set++
	}
	return set
}

// sweepSet deletes a set from a place in it. While a timer has more to delete, the set's own key has an entry.
func (s *store) sweepSet(group []byte, set int64, from []byte) {
	s.prefix = appendKey(s.prefix[:0], group, setTag, set)
	rest := s.sweep(from, nil)
	if rest != nil {
		s.state.Put(s.prefix, []byte{entryVersion})
		s.state.SetTimer(step.Now, s.at(group, setTag, set, rest...))
	} else if len(from) > 0 {
		s.state.Delete(s.prefix)
	}
}

// sweepList deletes the group's list from a place in it, such as a time, until a time.
func (s *store) sweepList(group, from []byte, until int64) {
	s.prefix = append(append(s.prefix[:0], group...), listTag)
	if rest := s.sweep(from, record.AppendTime(nil, until)); rest != nil {
		s.state.SetTimer(step.Now, s.at(group, listTag, until, rest...))
	}
}

// sweep deletes entries under s.prefix, up to until unless that is nil. It returns where to go on, or nil.
func (s *store) sweep(from, until []byte) (rest []byte) {
	s.state.Scan(s.prefix, from, func(key, _ []byte) bool {
		name := key[len(s.prefix):]
		if until != nil && bytes.Compare(name, until) >= 0 {
			return false
		}
		if s.overBudget() {
			rest = bytes.Clone(name)
			return false
		}
		s.work++
		s.state.Delete(key)
		return true
	})
	return rest
}
