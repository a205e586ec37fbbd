package record

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"
)

var errNotPacked = errors.New("damaged stored record: it is cut short, or not in the format that weir writes")

var errPackedLater = errors.New("a stored record is damaged, or was written by a later weir; upgrade")

// placeRoom is what steps can add to the Place of an unpacked record without allocating.
const placeRoom = 256

// Unpacker brings packed records back, one at a time.
type Unpacker struct {
	// Topic is what UsualTopic stands for.
	Topic string

	record  *Record
	scanner *Scanner

	// The caller may point the record at memory of its own, so what Unpack writes to is held here.
	meta    Meta
	arena   Arena
	place   []byte
	headers []Header

	rest    []byte
	damaged bool
}

// NewUnpacker returns an Unpacker that fills the columns of reads.
func NewUnpacker(fields *Fields, reads []*Field) *Unpacker {
	u := &Unpacker{scanner: NewScanner(reads)}
	u.scanner.depth = ownText
	u.record = New(fields, &u.meta)
	return u
}

// Unpack returns the record that Pack or PackOnly wrote. It aliases packed, and is valid until the next call. Its Meta
// is the caller's to change.
func (u *Unpacker) Unpack(packed []byte) (*Record, error) {
	flags, size := binary.Uvarint(packed)
	if size <= 0 {
		return nil, errNotPacked
	}
	if flags&^packedFlags != 0 {
		return nil, errPackedLater
	}
	r := u.record
	r.Undo(0)
	u.scanner.Clear(r.Columns)
	u.arena.Reset()
	r.Meta, u.meta.Arena = &u.meta, &u.arena
	u.rest, u.damaged = packed[size:], false
	u.readMeta(flags)
	if u.damaged || !u.readBody() || r.Tombstone && !r.Body.IsNull() {
		return nil, errNotPacked
	}
	return r, nil
}

// readBody checks an object and fills its columns in one walk.
func (u *Unpacker) readBody() bool {
	if len(u.rest) == 0 || Kind(u.rest[0]) != Object {
		u.record.Body = u.value()
		return !u.damaged && len(u.rest) == 0
	}
	s := String(u.rest[1:])
	open := skipSpace(s, 0)
	if peek(s, open) != '{' {
		return false
	}
	end, f := u.scanner.object(s, open, u.record)
	return f == sound && skipSpace(s, end) == len(s)
}

func (u *Unpacker) readMeta(flags uint64) {
	m := &u.meta
	u.record.Tombstone, m.Result = flags&packedTombstone != 0, flags&packedResult != 0
	m.Time = u.number()
	m.Nanos = 0
	if flags&packedNanos != 0 {
		nanos := u.number()
		u.damaged = u.damaged || nanos < 0 || nanos >= int64(time.Millisecond)
		m.Nanos = int32(nanos)
	}
	m.SinceNewest = 0
	if flags&packedSinceNewest != 0 {
		m.SinceNewest = u.number()
	}
	m.Watermark = NoTime
	if flags&packedWatermark != 0 {
		m.Watermark = m.Time - u.number()
	}
	m.Origin = String(u.bytes())
	if m.Topic = m.Origin; flags&packedTopic != 0 {
		m.Topic = String(u.bytes())
		if m.Topic == UsualTopic {
			m.Topic = u.Topic
		}
	}
	partition := u.number()
	m.Partition, m.Offset = int32(partition), u.number()
	u.place = slices.Grow(append(u.place[:0], u.bytes()...), placeRoom)
	m.Place = u.place
	if m.RawKey, m.Key, m.Group = nil, (Value{}), (Value{}); flags&packedRawKey != 0 {
		m.RawKey = u.bytes()
		m.Key = OfText(String(m.RawKey))
	}
	if flags&packedKey != 0 {
		m.Key = u.value()
	}
	if flags&packedGroup != 0 {
		m.Group = u.value()
	}
	n := u.number()
	u.damaged = u.damaged || n < 0 || partition != int64(m.Partition)
	for u.headers = u.headers[:0]; n > 0 && !u.damaged; n-- {
		h := Header{Name: String(u.bytes())}
		if size := u.number(); size != -1 {
			h.Value = u.take(size)
		}
		u.headers = append(u.headers, h)
	}
	m.Headers = u.headers
}

func (u *Unpacker) number() int64 {
	n, size := binary.Varint(u.rest)
	if size <= 0 {
		u.damaged = true
		return 0
	}
	u.rest = u.rest[size:]
	return n
}

func (u *Unpacker) bytes() []byte { return u.take(u.number()) }

func (u *Unpacker) take(n int64) (b []byte) {
	if n < 0 || n > int64(len(u.rest)) {
		u.damaged = true
		return nil
	}
	b, u.rest = u.rest[:n:n], u.rest[n:]
	return b
}

func (u *Unpacker) value() Value {
	v, rest, err := ReadValue(u.rest)
	u.rest, u.damaged = rest, u.damaged || err != nil
	return v
}
