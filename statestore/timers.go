package statestore

import "encoding/binary"

const timeBytes = 8

// SetTimer sets a timer with an empty value. Setting it twice is the same as once.
func (s *Shard) SetTimer(deadline int64, key []byte) { s.PutTimer(deadline, key, []byte{}) }

// PutTimer sets a timer with a copy of value, which must not be nil.
func (s *Shard) PutTimer(deadline int64, key, value []byte) {
	c := &s.cache
	name := s.timerKey(deadline, key)
	e := c.timers.change(name, value)
	if c.due.covers(name) && !c.hides(name) {
		c.due.put(pagedTimer{e.key(), e.value()})
	}
	c.tidy(&c.timers)
}

// GetTimer returns the value of a timer, or nil if it is not set. The value is valid until the timer is set again.
func (s *Shard) GetTimer(deadline int64, key []byte) []byte {
	c := &s.cache
	name := s.timerKey(deadline, key)
	if c.due.covers(name) && !c.hides(name) {
		return c.due.get(name)
	}
	return c.get(&c.timers, name)
}

// ClearTimer removes a timer, if it is set.
func (s *Shard) ClearTimer(deadline int64, key []byte) {
	c := &s.cache
	name := s.timerKey(deadline, key)
	wasFirst := c.due.remove(name)
	if !wasFirst || c.metHidden || !c.dropFirst(name) {
		c.timers.change(name, nil)
		c.tidy(&c.timers)
	}
}

// HideTimers has NextTimer skip the timers for whose keys hidden returns true. They stay in the shard, and ScanTimers
// still visits them. It must be called again whenever an answer of hidden changes, and with nil to hide none.
func (s *Shard) HideTimers(hidden func(key []byte) bool) {
	s.cache.hidden = hidden
	s.cache.metHidden = false
	s.cache.due = timerPage{}
}

// hides is asked about every timer that comes before the end of the page.
func (c *cache) hides(name []byte) bool {
	hidden := c.hidden != nil && c.hidden(name[1+timeBytes:])
	c.metHidden = c.metHidden || hidden
	return hidden
}

// NextTimer returns the earliest timer, and among those the one with the least key. The key must not be changed.
func (s *Shard) NextTimer() (deadline int64, key []byte, ok bool) {
	page := &s.cache.due
	if len(page.timers) == 0 && (page.end == nil || page.end[0] == timerTag) {
		s.cache.turnPage()
	}
	if len(page.timers) == 0 {
		return 0, nil, false
	}
	deadline, key = splitTimer(page.timers[0].name)
	return deadline, key, true
}

// TakeTimer clears the timer that NextTimer has just returned, and returns its value. That is valid until the timer is set again.
func (s *Shard) TakeTimer() []byte {
	first := s.cache.due.timers[0]
	s.ClearTimer(splitTimer(first.name))
	return first.value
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
