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

// rereader is the part of a Sender that implements step.TableSender.
type rereader struct {
	shuffle      step.Shuffle
	pending      [][]byte // rows for every slot
	confirmBelow int64
}

// Mark implements step.TableSender.
func (s *rereader) Mark(partition int32, from int64) {
	s.pending = append(s.pending, rangeRow(markTag, partition, from))
}

// Sweep implements step.TableSender.
func (s *rereader) Sweep(partition int32) {
	s.pending = append(s.pending, rangeRow(sweepTag, partition, 0))
}

// ConfirmBelow implements step.TableSender.
func (s *rereader) ConfirmBelow(offset int64) { s.confirmBelow = offset }

// sendPending sends the marks and sweeps that are pending.
func (s *rereader) sendPending() {
	for _, row := range s.pending {
		s.shuffle.(step.SlotShuffle).SendToEverySlot(row)
	}
	s.pending = nil
}

// confirm takes the mark off a stored row, if it is the very one that was read again.
func confirm(state Store, key, row []byte) {
	stored := state.Get(key)
	if len(stored) > 0 && stored[0] == markedTag && bytes.HasPrefix(stored[1:], row[1:]) {
		retag(state, key, stored, rowTag)
	}
}

// markOrSweep marks a slot's rows from one partition of the table, or has those that are marked removed.
func markOrSweep(state Store, slot, row []byte, remove func(key, stored []byte) error) (err error) {
	if len(row) != rangeBytes {
		return codec.ErrBroken
	}
	partition := int32(binary.BigEndian.Uint32(row[1:]))
	from := int64(binary.BigEndian.Uint64(row[5:]))
	state.Scan(slot, nil, func(key, stored []byte) bool {
		if len(stored) <= step.OriginBytes || !isTextKey(key[len(slot):]) {
			return true // no row, or damage, which a lookup of this key reports
		}
		rowPartition, rowOffset := step.OriginPosition(stored[1:])
		switch {
		case rowPartition != partition || rowOffset < from:
		case row[0] == markTag && stored[0] == rowTag:
			retag(state, key, stored, markedTag)
		case row[0] == sweepTag && stored[0] == markedTag:
			err = remove(key, stored)
		}
		return err == nil
	})
	return err
}

func retag(state Store, key, stored []byte, tag byte) {
	state.Put(key, append([]byte{tag}, stored[1:]...))
}
