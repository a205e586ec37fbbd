package join

import (
	"fmt"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// A row is a byte of flags, the time, and the packed record.
const (
	rowWith = 1 << iota
	rowNullKey
	rowFlags      = rowNullKey<<1 - 1
	rowFrontBytes = 1 + 8
)

type sender struct {
	*pairing
	env      step.Env
	shuffle  step.Shuffle
	side     side
	key, row []byte
}

func (j *interval) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	s := &sender{pairing: j.pairing, env: env, shuffle: shuffle}
	if env.With {
		s.side = withSide
	}
	return s
}

func (s *sender) Record(r *record.Record) {
	if r.Tombstone {
		s.env.Skip()
		return
	}
	if r.Watermark > r.Time {
		s.env.Fail(r, step.Late, fmt.Errorf("its time is %s, and its partition's watermark had reached %s; a longer grace would admit it",
			step.FormatTime(r.Time), step.FormatTime(r.Watermark)))
		return
	}
	var null, ok bool
	s.key, null, ok = s.env.TextKey(s.key, s.keys[s.side], r)
	if !ok || null && !s.keepsUnmatched(s.side) {
		return
	}
	flags := byte(s.side) * rowWith
	if null {
		s.key = step.Unmatched(s.key, r)
		flags = flags | rowNullKey
	}
	s.row, ok = s.env.Pack(record.AppendTime(append(s.row[:0], flags), r.Time), r)
	if ok {
		s.shuffle.Send(s.key, s.row)
	}
}

func (s *sender) Flush() {}
