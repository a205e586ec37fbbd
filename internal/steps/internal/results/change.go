package results

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// AppendChange appends a record with its Change, or else fails it as too large. A tombstone is packed as a record, with
// the fields that are read later.
func AppendChange(dst []byte, r *record.Record, env *step.Env) (row []byte, ok bool) {
	dst = binary.BigEndian.AppendUint64(append(dst, step.ChangeByte(r)), r.Change.Number)
	dst = binary.AppendVarint(dst, r.Change.Time)
	if !r.Tombstone {
		return env.Pack(dst, r)
	}
	r.Tombstone = false
	dst = r.PackOnly(dst, env.Reads)
	r.Tombstone = true
	return dst, true
}

// Reader reads what AppendChange wrote.
type Reader struct {
	unpacker *record.Unpacker
	// shuffled says that the parts of a change may come apart, with those of others between them.
	shuffled bool

	last    record.Change
	lastKey []byte
}

// NewReader returns a Reader for the rows of a step.
func NewReader(env *step.Env, shuffled bool) *Reader {
	return &Reader{unpacker: env.NewUnpacker(), shuffled: shuffled}
}

// Read returns the record, which is valid until the next call, and its packed bytes.
func (rd *Reader) Read(row []byte) (r *record.Record, packed []byte, err error) {
	in := codec.Read(row)
	change, tombstone := step.ReadChange(in.Byte())
	change.Number = in.Uint64()
	change.Time = in.Varint()
	if in.Err() != nil {
		return nil, nil, in.Err()
	}
	r, err = rd.unpacker.Unpack(in.Rest())
	if err != nil {
		return nil, nil, err
	}
	if rd.shuffled {
		change.Replaces = change.Replaces && rd.last.Number == change.Number && bytes.Equal(rd.lastKey, r.RawKey)
		rd.last = change
		rd.lastKey = append(rd.lastKey[:0], r.RawKey...)
	}
	r.Change = change
	r.Tombstone = tombstone
	return r, in.Rest(), nil
}

// Forgotten turns the retraction of a row that is not stored into a tombstone. Such a row passed the step before that
// had a store, so only a sink can have it.
func Forgotten(r *record.Record) {
	r.Tombstone = true
	r.Change.Retract = false
	r.Change.Filtered = true
}
