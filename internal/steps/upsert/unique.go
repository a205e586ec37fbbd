package upsert

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// unique is the step where no two rows have the same key when an epoch ends. The epoch's retractions and insertions then
// say all there is to know of a key, so it stores no rows. It stores only which keys there are, for a rebuild.
type unique struct{ general upsert }

// NewUnique returns the step for such rows, and for one sink that has the default key, and no headers or timestamp.
func NewUnique() step.Step { return unique{upsert{Config{Keys: []*expr.Expr{nil}}}} }

func (u unique) Traits() step.Traits {
	t := u.general.Traits()
	t.Definition += ", without rows"
	return t
}

// digestBytes is the length of each half of a row's id: a hash of the packed record, and one of what a sink writes of it.
const digestBytes = 8

type uniqueSender struct {
	sender
	written []byte
}

func (u unique) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &uniqueSender{sender: sender{upsert: u.general, env: env, shuffle: shuffle}}
}

func (s *uniqueSender) Record(r *record.Record) {
	keyed, err := s.setKey(r, nil)
	if err != nil {
		if !r.Change.Filtered {
			s.env.Fail(r, step.Eval, fmt.Errorf("key: %w", err))
		}
		return
	}
	var ok bool
	s.packed, ok = s.env.Pack(s.packed[:0], r)
	if !ok {
		return
	}
	row := row{change: step.ChangeByte(r)}
	if keyed && r.IsUpdate() && !r.Change.Upsert {
		s.id = binary.BigEndian.AppendUint64(s.id[:0], xxhash.Sum64(s.packed))
		s.id = binary.BigEndian.AppendUint64(s.id, s.hashWritten(r))
		row.id = s.id
	}
	if r.Tombstone || r.Change.Retract {
		s.packed = packKey(s.packed[:0], r)
	}
	row.packed = s.packed
	s.row = row.append(s.row[:0])
	s.shuffle.Send(s.key, s.row)
}

// hashWritten is the same for two rows that receiver.writtenAlike accepts.
func (s *uniqueSender) hashWritten(r *record.Record) uint64 {
	value := r.Value()
	if value.Kind() != record.Object {
		return xxhash.Sum64(s.packed)
	}
	s.written = codec.AppendBytes(s.written[:0], record.Bytes(value.Text()))
	for _, h := range r.Headers {
		s.written = codec.AppendBytes(codec.AppendBytes(s.written, record.Bytes(h.Name)), h.Value)
	}
	return xxhash.Sum64(s.written)
}

// packKey packs a record without its fields, which is enough to delete its row.
func packKey(dst []byte, r *record.Record) []byte {
	tombstone := r.Tombstone
	r.Tombstone = false
	dst = r.PackOnly(dst, nil)
	r.Tombstone = tombstone
	return dst
}
