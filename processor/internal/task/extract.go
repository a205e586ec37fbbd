package task

import (
	"encoding/binary"
	"math"

	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/statestore"
)

const (
	// pieceBytes is the size at which a state chunk is sent.
	pieceBytes = 64 << 10
	// A turn sends about so many bytes of state, and looks at so many items and slots.
	extractBytes = 512 << 10
	extractSteps = 4096
)

// extraction is how far a shard has come in giving its slots away: first the timers of each store, which are in the
// order of time, and then each slot's entries. It is not stored. What has been sent is deleted, so after a crash a new
// one passes quickly over what is done.
type extraction struct {
	blocks   []blockKey // that wait for their epoch, and have yet to be forwarded
	slots    []uint16
	slot     int  // those before it are done
	timed    bool // the timers are done
	store    int
	expiries []string // the label of each store
	deadline int64
	from     []byte // the timer's key, or what follows the slot in the entry's

	items        map[int32][]byte // of one store, by the shard that they are for
	bytes, steps int64            // left in this turn
}

// extract sends state, and deletes it, for as long as the turn and the receivers have room.
func (m *mover) extract() {
	mv := m.part.Moving
	if m.leaving == nil {
		m.leaving = &extraction{slots: mv.Slots(m.part.Number), deadline: math.MinInt64, items: map[int32][]byte{}}
		if buffer := m.task.Epochs.buffer; buffer != nil {
			m.leaving.blocks = buffer.keys()
		}
		for _, s := range m.task.stores {
			m.leaving.expiries = append(m.leaving.expiries, string(s.Get(expiryKey)))
		}
	}
	x := m.leaving
	stores := m.task.stores
	x.bytes = min(mv.Room(), extractBytes)
	x.steps = extractSteps
	m.changed = true
	m.task.first.fail(m.head.damage(m.forwardBlocks()))
	if len(x.blocks) > 0 {
		return
	}
	for x.slot < len(x.slots) && x.bytes > 0 && x.steps > 0 {
		s := stores[x.store]
		extract := m.extractTimers
		if x.timed {
			extract = m.extractEntries
		}
		done := extract(s)
		m.sendItems(s)
		if !done {
			return
		}
		x.store = (x.store + 1) % len(stores)
		x.deadline = math.MinInt64
		x.from = x.from[:0]
		x.steps = x.steps - 1
		if x.store == 0 {
			if x.timed {
				x.slot++
			}
			x.timed = true
		}
	}
	if x.slot == len(x.slots) {
		m.send(m.part.Emptied()...)
	}
}

func (m *mover) extractTimers(s *store) (done bool) {
	x := m.leaving
	done = true
	s.ScanTimers(x.deadline, x.from, func(timer statestore.Item) bool {
		deadline, key := timer.Deadline, timer.Key
		done = x.bytes > 0 && x.steps > 0
		if !done {
			x.deadline = deadline
			x.from = append(x.from[:0], key...)
		} else if x.steps--; m.take(s, reshard.Item{Key: key, Timer: true, Deadline: deadline}) {
			s.ClearTimer(deadline, key)
		}
		return done
	})
	return done
}

func (m *mover) extractEntries(s *store) (done bool) {
	x := m.leaving
	done = true
	slot := binary.BigEndian.AppendUint16(nil, x.slots[x.slot])
	s.Scan(slot, x.from, func(key, value []byte) bool {
		done = x.bytes > 0 && x.steps > 0
		if !done {
			x.from = append(x.from[:0], key[len(slot):]...)
		} else if x.steps--; m.take(s, reshard.Item{Key: key, Value: value}) {
			s.Delete(key)
		}
		return done
	})
	return done
}

// take adds an item to the state chunk for its slot's new shard, unless the slot stays.
func (m *mover) take(s *store, item reshard.Item) bool {
	x := m.leaving
	_, to := m.part.Moving.Ends(binary.BigEndian.Uint16(item.Key))
	if to == m.part.Number {
		return false
	}
	before := len(x.items[to])
	items := item.Append(x.items[to])
	x.items[to] = items
	x.bytes = x.bytes - int64(len(items)-before)
	if len(items) >= pieceBytes {
		m.sendStateChunk(s, to, items)
		x.items[to] = items[:0]
	}
	return true
}

func (m *mover) sendItems(s *store) {
	for to, items := range m.leaving.items {
		if len(items) > 0 {
			m.sendStateChunk(s, to, items)
		}
		delete(m.leaving.items, to)
	}
}

func (m *mover) sendStateChunk(s *store, to int32, items []byte) {
	chunk := m.part.Send(to, m.task.Graph.StoredName(s.node), items)
	chunk.Expiry = m.leaving.expiries[m.leaving.store]
	m.send(chunk)
}
