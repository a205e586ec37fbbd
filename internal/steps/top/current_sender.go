package top

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// currentSender sends rows of the change's time, the record's rank, and the packed record. A retraction lacks the last,
// since its rank identifies it.
//
// Of events, it holds back each group's best until the batch ends, and drops the rest.
type currentSender struct {
	current
	env     step.Env
	shuffle step.Shuffle
	held    shortlists

	key, rank, packed, row []byte
}

func (t current) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &currentSender{current: t, env: env, shuffle: shuffle, held: shortlists{n: t.n, buffer: env.NewBuffer()}}
}

func (s *currentSender) Record(r *record.Record) {
	if r.Tombstone {
		s.env.Skip()
		return
	}
	var ok bool
	s.key, _, ok = s.by.Key(s.key, r, &s.env)
	if !ok {
		return
	}
	s.rank, ok = s.rankOf(s.rank, r, &s.env)
	if !ok {
		return
	}
	s.packed, ok = s.env.Pack(s.packed[:0], r)
	if !ok {
		return
	}
	if s.retractions { // two versions of a row may agree in all that ranks them, and both be here for a moment
		s.rank = binary.BigEndian.AppendUint64(s.rank, xxhash.Sum64(s.packed))
	}
	s.row = codec.AppendBytes(binary.AppendVarint(s.row[:0], r.ChangeTime()), s.rank)
	rankEnd := len(s.row)
	if !r.Change.Retract {
		s.row = append(s.row, s.packed...)
	}
	if s.retractions {
		s.shuffle.Send(s.key, s.row)
		return
	}
	s.held.offer(s.key, run{}, s.row, extent{rankEnd - len(s.rank), rankEnd})
	if s.held.full() {
		s.Flush()
	}
}

func (s *currentSender) Flush() { s.held.drain(s.shuffle) }
