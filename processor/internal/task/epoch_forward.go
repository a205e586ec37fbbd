package task

import (
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// keys returns those of the blocks that wait.
func (b *epochBuffer) keys() []blockKey {
	keys := make([]blockKey, len(b.blocks))
	for i, w := range b.blocks {
		keys[i] = w.key
	}
	return keys
}

// forwardBlocks sends on the rows that wait for a later epoch than the agreed one, and whose slots leave. They get to
// their new shards before the last state chunk does, and so before any of that epoch is applied there.
func (m *mover) forwardBlocks() (done bool, err error) {
	b := m.task.Epochs.buffer
	if b == nil {
		return true, nil
	}
	if m.unforwarded == nil {
		m.unforwarded = b.keys()
	}
	for left := scanBytes; len(m.unforwarded) > 0 && left > 0; m.unforwarded = m.unforwarded[1:] {
		place, found := b.find(m.unforwarded[0])
		if !found {
			continue
		}
		w := &b.blocks[place]
		if err := b.load(w); err != nil {
			return false, err
		}
		left -= len(w.rows)
		staying, err := m.forwardRows(w.key.epoch(), w.rows)
		if err != nil {
			return false, err
		}
		b.setRows(w, staying)
		if staying == nil {
			b.blocks = slices.Delete(b.blocks, place, place+1)
		}
	}
	return len(m.unforwarded) == 0, nil
}

func (m *mover) forwardRows(epoch int64, rows []byte) (staying []byte, err error) {
	t := m.task
	mv := m.part.Moving
	head := t.segment.Head
	leaving := make([][]byte, mv.Width())
	in := codec.Read(rows)
	for in.More() && in.Err() == nil {
		row := shuffle.ReadRow(&in)
		if in.Err() != nil {
			return nil, in.Err()
		}
		_, to := mv.Ends(binary.BigEndian.Uint16(row.Key))
		if to == m.part.Number {
			staying = row.Append(staying)
			continue
		}
		if leaving[to] == nil {
			leaving[to] = shuffle.FormatOf(head).StartEpochBlock(nil, shuffle.FieldsOf(head), epoch, mv.Epoch)
		}
		leaving[to] = row.Append(leaving[to])
	}
	for to, block := range leaving {
		if block != nil {
			t.lastStage().write(t.Topics[t.Graph.InputTopic(t.segment)].Index, int32(to), &record.Message{Value: block, Timestamp: t.now})
		}
	}
	return staying, nil
}

// receiveInEpoch applies a row that has waited for its epoch. In a reshard, the epochs up to the agreed one are applied
// where their slots were before it.
func (s *shard) receiveInEpoch(row shuffle.Row) error {
	mv := s.task.Resharding.handover()
	if mv == nil {
		return s.receive(row)
	}
	if from, _ := mv.Ends(binary.BigEndian.Uint16(row.Key)); from != s.task.partition {
		return s.task.Resharding.mover.admit(row)
	}
	return s.apply(row)
}
