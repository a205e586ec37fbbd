package lookup

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/step"
)

// rangeBytes is the length of a row with markTag or sweepTag: the tag, a partition and an offset.
const rangeBytes = 1 + 4 + 8

func rangeRow(tag byte, partition int32, from int64) []byte {
	row := binary.BigEndian.AppendUint32([]byte{tag}, uint32(partition))
	return binary.BigEndian.AppendUint64(row, uint64(from))
}

// Mark implements step.TableSender.
func (s *sender) Mark(partition int32, from int64) {
	s.pending = append(s.pending, rangeRow(markTag, partition, from))
}

// Sweep implements step.TableSender.
func (s *sender) Sweep(partition int32) {
	s.pending = append(s.pending, rangeRow(sweepTag, partition, 0))
}

// ConfirmBelow implements step.TableSender.
func (s *sender) ConfirmBelow(offset int64) { s.confirmBelow = offset }

// Flush sends the marks and sweeps that are pending.
func (s *sender) Flush() {
	for _, row := range s.pending {
		s.shuffle.(step.SlotShuffle).SendToEverySlot(row)
	}
	s.pending = nil
}

// confirm takes the mark off a stored row, if it is the very one that was read again.
func (rc *receiver) confirm(key, row []byte) {
	stored := rc.state.Get(key)
	if len(stored) > 0 && stored[0] == markedTag && bytes.HasPrefix(stored[1:], row[1:]) {
		rc.retag(key, stored, rowTag)
	}
}

// markOrSweep marks a slot's rows from one partition of the table, or deletes those that are marked.
func (rc *receiver) markOrSweep(slot, row []byte) error {
	if len(row) != rangeBytes {
		return codec.ErrBroken
	}
	partition := int32(binary.BigEndian.Uint32(row[1:]))
	from := int64(binary.BigEndian.Uint64(row[5:]))
	rc.state.Scan(slot, nil, func(key, stored []byte) bool {
		if len(stored) <= step.OriginBytes {
			return true // damage, which a lookup of this key reports
		}
		rowPartition, rowOffset := step.OriginPosition(stored[1:])
		switch {
		case rowPartition != partition || rowOffset < from:
		case row[0] == markTag && stored[0] == rowTag:
			rc.retag(key, stored, markedTag)
		case row[0] == sweepTag && stored[0] == markedTag:
			rc.state.Delete(key)
		}
		return true
	})
	return nil
}

func (rc *receiver) retag(key, stored []byte, tag byte) {
	rc.state.Put(key, append([]byte{tag}, stored[1:]...))
}
