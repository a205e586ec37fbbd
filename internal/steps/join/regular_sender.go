package join

import (
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// change takes a row out of one side of a key, puts one in, or both. In a shuffle it is a byte of flags, the ids
// and the time. The packed record that it takes out follows, which may be left empty, and then the one that it puts in.
type change struct {
	side          side
	removes, adds bool
	old, new      rowID
	time          int64 // see record.Change.Time
}

const (
	changeWith = 1 << iota
	changeRemoves
	changeAdds
	changeFlags = changeAdds<<1 - 1
)

func (c *change) append(dst []byte) []byte {
	at := len(dst)
	dst = append(dst, byte(c.side)*changeWith)
	if c.removes {
		dst[at] |= changeRemoves
		dst = c.old.append(dst)
	}
	if c.adds {
		dst[at] |= changeAdds
		dst = c.new.append(dst)
	}
	return binary.AppendVarint(dst, c.time-c.rowTime())
}

// overwrites reports whether the new row takes the entry of the old one.
func (c *change) overwrites() bool { return c.removes && c.adds && c.old == c.new }

// pausedID is that under which the new row is stored while its probe pauses, and the old row is still needed.
func (c *change) pausedID() rowID { return c.new.ofCopy(one(c.overwrites())) }

// rowTime is usually that of the change, or near it.
func (c *change) rowTime() int64 {
	if c.adds {
		return c.new.time
	}
	return c.old.time
}

func readChange(in *codec.Reader) change {
	flags := in.Byte()
	c := change{side: side(flags & changeWith), removes: flags&changeRemoves != 0, adds: flags&changeAdds != 0}
	if flags&^changeFlags != 0 || !c.removes && !c.adds {
		in.Fail(fmt.Errorf("reading a change: %w", codec.ErrBroken))
	}
	if c.removes {
		c.old = readRowID(in)
	}
	if c.adds {
		c.new = readRowID(in)
	}
	c.time = c.rowTime() + in.Varint()
	return c
}

// regularSender holds each retraction back for one record. Where that record replaces it under the same key, the two
// travel as one change, which needs one probe and leaves no row unmatched in between.
type regularSender struct {
	*regular
	env     step.Env
	shuffle step.Shuffle
	// takesRows says that the input is updating. Events may still be merged into it.
	takesRows bool

	held       change // a retraction, if it removes
	heldKey    []byte
	heldPacked []byte
	heldNumber uint64

	key, packed, row []byte
}

func (j *regular) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	s := &regularSender{regular: j, env: env, shuffle: shuffle}
	if env.With {
		s.held.side = withSide
	}
	s.takesRows = !j.takesEvents(s.held.side)
	return s
}

func (s *regularSender) Record(r *record.Record) {
	if r.Tombstone {
		s.env.Skip()
		return
	}
	id, ok := s.pack(r)
	if !ok {
		return
	}
	if r.Change.Retract || !r.Change.Replaces || r.Change.Number != s.heldNumber || string(s.key) != string(s.heldKey) {
		s.Flush()
	}
	if r.Change.Retract {
		s.held.removes = true
		s.held.old = id
		s.held.time = r.ChangeTime()
		s.heldNumber = r.Change.Number
		s.key, s.heldKey = s.heldKey, s.key
		s.packed, s.heldPacked = s.heldPacked, s.packed
		return
	}
	c := s.held
	c.adds = true
	c.new = id
	c.time = r.ChangeTime()
	s.held.removes = false
	if !c.overwrites() || string(s.packed) != string(s.heldPacked) {
		s.send(s.key, &c, s.packed)
	}
}

func (s *regularSender) send(key []byte, c *change, added []byte) {
	s.row = c.append(s.row[:0])
	if c.removes {
		var removed []byte
		if s.needsNoRead(c.side) && len(s.heldPacked)+len(added) <= smallRowBytes {
			removed = s.heldPacked
		}
		s.row = codec.AppendBytes(s.row, removed)
	}
	s.row = append(s.row, added...)
	s.shuffle.Send(key, s.row)
}

// pack sets s.key and s.packed, and reports whether r is to be sent.
func (s *regularSender) pack(r *record.Record) (id rowID, ok bool) {
	own := s.held.side
	var null bool
	s.key, null, ok = s.env.TextKey(s.key, s.keys[own], r)
	if !ok || null && !s.keepsUnmatched(own) {
		return id, false
	}
	group := r.Group
	rawKey := r.RawKey
	if s.takesRows && !r.IsUpdate() { // once it is stored, nothing else says that it is an event
		r.Group = positionOf(r.Meta, r.Arena)
		r.RawKey = record.Bytes(r.Group.Text())
	}
	watermark := r.Watermark
	r.Watermark = record.NoTime // a row is never late
	s.packed, ok = s.env.Pack(s.packed[:0], r)
	r.Watermark = watermark
	r.Group = group
	r.RawKey = rawKey
	if s.isUnique(own) {
		s.row = step.RowKey(r.Meta).AppendTyped(codec.AppendBytes(s.row[:0], r.RawKey))
		id = idOfKey(s.row)
	} else {
		id = rowID{r.Time, xxhash.Sum64(s.packed)}
	}
	if null {
		s.key = appendNullKey(s.key[:0], own, id)
	}
	return id, ok
}

// nullKeys is the number of keys over which the rows of one side with a null key are spread.
const nullKeys = 1024

// appendNullKey appends a key under which the other side has no row. It starts with the length 3, in a longer form than
// step.AppendTextKey writes.
func appendNullKey(dst []byte, s side, id rowID) []byte {
	return binary.BigEndian.AppendUint16(append(dst, 0x83, 0, byte(s)), uint16(id.hash%nullKeys))
}

func (s *regularSender) Flush() {
	if s.held.removes {
		s.send(s.heldKey, &s.held, nil)
		s.held.removes = false
	}
}
