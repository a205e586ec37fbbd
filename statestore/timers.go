package statestore

import (
	"bytes"
	"encoding/binary"
	"slices"
)

const (
	timeBytes = 8
	pageSize  = 256
)

// timerPage holds the earliest timers in order, so that firing them takes one scan per page rather than per timer,
// and asking when nothing is due takes none. It has every timer below end; a nil end means that nothing is known.
type timerPage struct {
	keys [][]byte
	end  []byte
}

// SetTimer sets a timer. Setting it twice is the same as once.
func (s *Shard) SetTimer(deadline int64, key []byte) { s.setTimer(deadline, key, []byte{}) }

func (s *Shard) setTimer(deadline int64, key, value []byte) {
	name := s.timerKey(deadline, key)
	e := s.cache.timers.change(name, value)
	page := &s.cache.due
	if bytes.Compare(name, page.end) >= 0 || s.cache.hides(name) {
		return
	}
	if at, found := slices.BinarySearchFunc(page.keys, name, bytes.Compare); !found {
		page.keys = slices.Insert(page.keys, at, e.key())
	}
	if len(page.keys) > 2*pageSize {
		page.end = page.keys[pageSize]
		page.keys = page.keys[:pageSize]
	}
}

// ClearTimer removes a timer, if it is set.
func (s *Shard) ClearTimer(deadline int64, key []byte) {
	name := s.timerKey(deadline, key)
	s.cache.timers.change(name, nil)
	s.cache.tidy(&s.cache.timers)
	page := &s.cache.due
	if len(page.keys) > 0 && bytes.Equal(page.keys[0], name) {
		page.keys = page.keys[1:]
	} else if at, found := slices.BinarySearchFunc(page.keys, name, bytes.Compare); found {
		page.keys = slices.Delete(page.keys, at, at+1)
	}
}

// HideTimers has NextTimer skip the timers for whose keys hidden returns true. They stay in the shard, and ScanTimers
// still visits them. It must be called again whenever an answer of hidden changes, and with nil to hide none.
func (s *Shard) HideTimers(hidden func(key []byte) bool) {
	s.cache.hidden = hidden
	s.cache.due = timerPage{}
}

func (c *cache) hides(name []byte) bool { return c.hidden != nil && c.hidden(name[1+timeBytes:]) }

// NextTimer returns the earliest timer, and among those the one with the least key. The key must not be changed.
func (s *Shard) NextTimer() (deadline int64, key []byte, ok bool) {
	page := &s.cache.due
	if len(page.keys) == 0 && (page.end == nil || page.end[0] == timerTag) {
		s.cache.turnPage()
	}
	if len(page.keys) == 0 {
		return 0, nil, false
	}
	deadline, key = splitTimer(page.keys[0])
	return deadline, key, true
}

func (c *cache) turnPage() {
	all := []byte{timerTag}
	page := &c.due
	from := page.end
	if from == nil {
		from = all
	}
	*page = timerPage{keys: make([][]byte, 0, pageSize), end: []byte{timerTag + 1}}
	var names []byte
	c.scan(&c.timers, from, all, func(name, _ []byte) bool {
		if c.hides(name) {
			return true
		}
		if len(page.keys) == pageSize {
			page.end = bytes.Clone(name)
			return false
		}
		if len(name) > cap(names)-len(names) {
			names = make([]byte, 0, len(name)+min(32*len(page.keys), 4<<10))
		}
		names = append(names, name...)
		page.keys = append(page.keys, slices.Clip(names[len(names)-len(name):]))
		return true
	})
}

func (s *Shard) timerKey(deadline int64, key []byte) []byte {
	s.key = append(binary.BigEndian.AppendUint64(append(s.key[:0], timerTag), uint64(deadline)^1<<63), key...)
	return s.key
}

// ScanTimers visits the timers in order, from the one with that deadline and key or the next, until visit returns
// false. visit may clear them. What it is given is valid until it returns.
func (s *Shard) ScanTimers(deadline int64, key []byte, visit func(Item) bool) {
	s.first = append(s.first[:0], s.timerKey(deadline, key)...)
	s.cache.scan(&s.cache.timers, s.first, s.first[:1], func(name, value []byte) bool { return visit(ItemOf(name, value)) })
}

func splitTimer(name []byte) (deadline int64, key []byte) {
	return int64(binary.BigEndian.Uint64(name[1:]) ^ 1<<63), name[1+timeBytes:]
}
