package task

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// A store has labels, which say under what file some of its entries were written. A task that finds others than its own
// brings the store in line. It does so in a turn and not while it is built, so that all of it is committed as one.
const labelVersion = 1

// label returns the stored form of a value, which for an empty one is no entry.
func label(value []byte) []byte {
	if len(value) == 0 {
		return nil
	}
	return append([]byte{labelVersion}, value...)
}

func (s *store) hasLabel(key, want []byte) bool { return bytes.Equal(s.Get(key), want) }

func (s *store) setLabel(key, value []byte) {
	if value == nil {
		s.Delete(key)
	} else {
		s.Put(key, value)
	}
}

// checkLabels refuses those of a later format.
func (s *store) checkLabels() error {
	for _, key := range [][]byte{movesKey, expiryKey} {
		if stored := s.Get(key); len(stored) > 0 {
			if err := codec.CheckVersion(stored[0], labelVersion); err != nil {
				return s.damage(err)
			}
		}
	}
	return nil
}

// followEdits is called as a turn begins, until it has had its effect.
func (t *Task) followEdits() {
	for _, s := range t.stores {
		s.pinLogStart()
	}
	if t.Resharding.Frozen() { // timers that were set now could stay behind when their keys leave
		return
	}
	t.followed = true
	if t.Resharding.mover != nil {
		t.Resharding.mover.dropStale()
	}
	for _, s := range t.stores {
		s.rearm()
	}
}

func (s *shard) movesLabel() []byte {
	if moves := s.task.Graph.Stored(s.head.node).Moves; moves > 0 {
		return label(binary.AppendUvarint(nil, uint64(moves)))
	}
	return nil
}

// arrived reports whether the head has yet to run behind this shuffle. Any progress and part in resharding that its
// state has are then those of an earlier one.
func (s *shard) arrived() bool { return !s.head.hasLabel(movesKey, s.movesLabel()) }

func (s *shard) fedBy(segment string) bool { return slices.Contains(s.topics, segment) }

// dropStale deletes what the shard has not read from its head's state. Were the progress of a segment that no longer feeds
// it kept, and that segment came back after a reshard, it would wait for tasks that have retired.
func (s *shard) dropStale() {
	arrived := s.arrived()
	s.head.Scan(progressPrefix, nil, func(key, value []byte) bool {
		if in := codec.Read(value); arrived || !s.fedBy(shuffle.ReadReport(&in).Segment) {
			s.head.Delete(key)
		}
		return true
	})
	if arrived {
		s.head.Delete(partKey)
		s.head.setLabel(movesKey, s.movesLabel())
	}
}

// rearm has the step set its timers anew, slot by slot, if they were set under another Traits.Expiry.
func (s *store) rearm() {
	want := label([]byte(s.node.Traits.Expiry))
	if s.hasLabel(expiryKey, want) {
		return
	}
	s.setLabel(expiryKey, want)
	rearmer, ok := s.receiver.(step.Rearmer)
	for slot := uint16(0); ok && want != nil; slot++ {
		var first []byte
		s.Scan(nil, binary.BigEndian.AppendUint16(nil, slot), func(key, _ []byte) bool {
			first = bytes.Clone(key)
			return false
		})
		if len(first) < step.SlotBytes {
			return
		}
		slot = binary.BigEndian.Uint16(first)
		if slot >= shuffle.Slots {
			return
		}
		if s.at.Resharding.Holds(slot) { // the timers of a copy come from the shard that has the slot
			s.at.fail(s.damage(rearmer.Rearm(first)))
		}
	}
}
