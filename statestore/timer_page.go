package statestore

import (
	"bytes"
	"slices"
)

// A page is read with at most so many timers, and about so many bytes.
const pageSize, pageBytes = 256, 64 << 10

// timerPage holds the earliest timers in order, so that firing them takes one scan per page rather than a read per timer,
// and asking when nothing is due takes none. It has every timer below end; a nil end means that nothing is known.
type timerPage struct {
	timers []pagedTimer
	end    []byte
}

type pagedTimer struct{ name, value []byte }

func (p *timerPage) covers(name []byte) bool { return bytes.Compare(name, p.end) < 0 }

func (p *timerPage) search(name []byte) (at int, found bool) {
	if len(p.timers) == 0 {
		return 0, false
	}
	if order := bytes.Compare(name, p.timers[0].name); order <= 0 { // as for most that fire
		return 0, order == 0
	}
	return slices.BinarySearchFunc(p.timers, name, func(t pagedTimer, name []byte) int { return bytes.Compare(t.name, name) })
}

func (p *timerPage) get(name []byte) []byte {
	if at, found := p.search(name); found {
		return p.timers[at].value
	}
	return nil
}

func (p *timerPage) put(timer pagedTimer) {
	at, found := p.search(timer.name)
	if found {
		p.timers[at] = timer
		return
	}
	p.timers = slices.Insert(p.timers, at, timer)
	if len(p.timers) > 2*pageSize {
		p.end = p.timers[pageSize].name
		p.timers = p.timers[:pageSize]
	}
}

func (p *timerPage) remove(name []byte) (wasFirst bool) {
	if !p.covers(name) {
		return false
	}
	at, found := p.search(name)
	if found && at == 0 {
		p.timers = p.timers[1:]
	} else if found {
		p.timers = slices.Delete(p.timers, at, at+1)
	}
	return found && at == 0
}

// detach leaves only a copy of the first timer, so that the page keeps no chunk of the cache alive.
func (p *timerPage) detach() {
	if len(p.timers) > 1 {
		p.end = p.timers[1].name
	}
	if len(p.timers) > 0 {
		p.timers = []pagedTimer{{bytes.Clone(p.timers[0].name), bytes.Clone(p.timers[0].value)}}
	} else {
		p.timers = nil
	}
	p.end = bytes.Clone(p.end)
}

func (c *cache) turnPage() {
	all := []byte{timerTag}
	page := &c.due
	from := page.end
	if from == nil {
		from = all
	}
	*page = timerPage{timers: make([]pagedTimer, 0, pageSize), end: []byte{timerTag + 1}}
	var buffer []byte
	size := 0
	c.scan(&c.timers, from, all, func(name, value []byte) bool {
		if c.hides(name) {
			return true
		}
		if len(page.timers) == pageSize || size > pageBytes {
			page.end = bytes.Clone(name)
			return false
		}
		length := len(name) + len(value)
		if length > cap(buffer) {
			buffer = make([]byte, length+min(4*size, 4<<10))
		}
		copy(buffer[copy(buffer, name):], value)
		page.timers = append(page.timers, pagedTimer{buffer[:len(name):len(name)], buffer[len(name):length:length]})
		buffer = buffer[length:]
		size += length
		return true
	})
}
