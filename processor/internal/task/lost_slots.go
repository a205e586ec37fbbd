package task

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/statestore"
)

// A turn scans about so many bytes of state, and looks at so many items and slots. It adds twice its own input to both,
// since each row may set a timer ahead of the scan, which under a backlog would then never end.
const (
	scanBytes = 1 << 20
	scanSteps = 4096
)

// lostSlots finds the state of the slots that a shard loses in a move.
type lostSlots struct {
	move   reshard.Move
	shard  int32
	slots  []uint16
	owners *shuffle.Distribution // after the move

	bytes, steps int // left in this turn
	// deleteCursors says how far the deletion has come in each store. It is not stored, so after a crash the scan starts again.
	deleteCursors map[string]reshard.Cursor
}

func (m *mover) lostIn(move reshard.Move) *lostSlots {
	if m.lost == nil || m.lost.move != move {
		shard := m.part.Number
		m.lost = &lostSlots{move: move, shard: shard, slots: move.Slots(shard), owners: m.task.distribution(move.To), deleteCursors: map[string]reshard.Cursor{}}
	}
	return m.lost
}

func slotOf(item statestore.Item) uint16 { return binary.BigEndian.Uint16(item.Key) }

// receiverOf returns the shard that an item goes to, unless it stays. The task's own entries are under no slot, and stay.
func (l *lostSlots) receiverOf(item statestore.Item) (shard int32, leaves bool) {
	slot := slotOf(item)
	if slot >= shuffle.Slots {
		return 0, false
	}
	shard = l.owners.Shard(slot)
	return shard, shard != l.shard
}

// scan visits the items that leave, for one turn or about so many bytes. It goes on from each store's cursor, moves
// those, and reports whether all are at their end.
func (l *lostSlots) scan(from *shard, cursors map[string]reshard.Cursor, most int64, visit func(*store, statestore.Item)) (done bool) {
	t := from.task
	l.bytes = int(min(most, scanBytes+2*t.taken))
	l.steps = scanSteps + 2*from.applied
	from.applied = 0
	for _, s := range t.stores {
		name := t.Graph.StoredName(s.node)
		at := cursors[name]
		for at.Slots < len(l.slots) && l.hasRoom() {
			at = l.step(s, at, visit)
		}
		cursors[name] = at
		if at.Slots < len(l.slots) {
			return false
		}
	}
	return true
}

func (l *lostSlots) hasRoom() bool { return l.bytes > 0 && l.steps > 0 }

// step scans the rest of the timers, or of one slot's entries, as far as there is room.
func (l *lostSlots) step(s *store, at reshard.Cursor, visit func(*store, statestore.Item)) (next reshard.Cursor) {
	next = reshard.Cursor{TimersDone: true, Slots: at.Slots}
	if at.TimersDone {
		next.Slots++
	}
	take := func(item statestore.Item) bool {
		if !l.hasRoom() {
			next = reshard.Cursor{TimersDone: at.TimersDone, Deadline: item.Deadline, Slots: at.Slots, Key: bytes.Clone(item.Key)}
			return false
		}
		l.steps--
		if _, leaves := l.receiverOf(item); leaves {
			l.bytes -= len(item.Key) + len(item.Value)
			visit(s, item)
		}
		return true
	}
	switch {
	case at.TimersDone:
		slot := binary.BigEndian.AppendUint16(nil, l.slots[at.Slots])
		s.Scan(slot, bytes.TrimPrefix(at.Key, slot), func(key, value []byte) bool { return take(statestore.Item{Key: key, Value: value}) })
	case at.Key == nil:
		s.ScanTimers(math.MinInt64, nil, take)
	default:
		s.ScanTimers(at.Deadline, at.Key, take)
	}
	l.steps--
	return next
}

// deleteLost deletes state of the slots that have been handed over, once in a batch. More would make batches long.
func (m *mover) deleteLost() {
	if m.deletedInBatch {
		return
	}
	m.deletedInBatch = true
	lost := m.lostIn(*m.part.Deleting)
	done := lost.scan(m.shard, lost.deleteCursors, math.MaxInt64, func(s *store, item statestore.Item) {
		item.Value = nil
		s.Write(item)
	})
	if done {
		m.part.Deleting = nil
		m.changed = true
		m.hideTimers()
	}
}
