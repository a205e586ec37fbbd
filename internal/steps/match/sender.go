package match

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// version starts every row and stored value.
const version = 1

type sender struct {
	*match
	env     step.Env
	shuffle step.Shuffle
	// sifts says that no element reads another, so that a record alone tells whether any could want it.
	sifts    bool
	key, row []byte
}

func (m *match) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &sender{match: m, env: env, shuffle: shuffle, sifts: !slices.ContainsFunc(m.elements, func(e element) bool { return len(e.sees) > 0 })}
}

func (s *sender) Record(r *record.Record) {
	if r.Tombstone {
		s.env.Skip()
		return
	}
	if r.Watermark > r.Time {
		s.env.Fail(r, step.Late, lateness(r.Time, r.Watermark))
		return
	}
	var null, ok bool
	s.key, null, ok = s.by.Key(s.key, r, &s.env)
	switch {
	case !ok, null:
	case s.sifts && r.Time >= s.shuffle.Floor() && s.unwanted(r): // below the floor, the receiver may find it late
	default:
		s.row, ok = s.env.Pack(append(s.row[:0], version), r)
		if ok {
			s.shuffle.Send(s.key, s.row)
		}
	}
}

// unwanted leaves errors to the receiver, since an element is tested only where an attempt waits for it.
func (s *sender) unwanted(r *record.Record) bool {
	for i := range s.elements {
		if fits, err := s.elements[i].when.Test(r); fits || err != nil {
			return false
		}
	}
	return true
}

func (*sender) Flush() {}

func lateness(at, watermark int64) error {
	return fmt.Errorf("its time, %s, is behind the watermark, %s; raise the source's `grace` to wait longer", step.FormatTime(at), step.FormatTime(watermark))
}
