package top

import (
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// sender holds back the best rows of each bucket until the batch ends. A row is the record's time, the number of its
// first window, its rank, and the packed record.
type sender struct {
	*top
	env      step.Env
	shuffle  step.Shuffle
	calendar calendar
	held     shortlists

	key, rank, row []byte
}

func (t *top) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &sender{top: t, env: env, shuffle: shuffle, calendar: calendar{windows: t.windows}, held: shortlists{n: t.n, buffer: env.NewBuffer()}}
}

func (s *sender) Record(r *record.Record) {
	if r.Tombstone {
		s.env.Skip()
		return
	}
	windows, ok := s.calendar.open(r.Time, r.Watermark)
	if !ok {
		s.env.Fail(r, step.Late, fmt.Errorf("its last window ended at %s, and its partition's watermark had reached %s; a longer grace would admit it",
			step.FormatTime(s.calendar.lastEnd), step.FormatTime(r.Watermark)))
		return
	}
	s.key, _, ok = s.by.Key(s.key, r, &s.env)
	if !ok {
		return
	}
	s.rank, ok = s.rankOf(s.rank, r, &s.env)
	if !ok {
		return
	}
	// One that may be late must then become a dead letter, and so must one that is too large, whatever else its batch has.
	mayBeLate := s.shuffle.Floor() >= s.calendar.lastEnd
	if !mayBeLate && s.held.outranked(s.key, windows, s.rank) && s.env.SurelyPacks(3*binary.MaxVarintLen64+len(s.rank), r) {
		return
	}
	s.row = binary.AppendVarint(binary.AppendVarint(s.row[:0], r.Time), windows.first)
	s.row = codec.AppendBytes(s.row, s.rank)
	rankEnd := len(s.row)
	s.row, ok = s.env.Pack(s.row, r)
	if !ok {
		return
	}
	if mayBeLate {
		s.shuffle.Send(s.key, s.row)
		return
	}
	s.held.offer(s.key, windows, s.row, extent{rankEnd - len(s.rank), rankEnd})
	if s.held.full() {
		s.Flush()
	}
}

func (s *sender) Flush() { s.held.drain(s.shuffle) }
