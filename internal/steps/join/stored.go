package join

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
)

// The state of a key K:
//
//	K                   its head
//	K id                a row: the version, whether it has been matched, and the packed record
//	timer K id expire   when the row can no longer be matched
//	timer K id id probe at step.Now: the first row goes on pairing from the second
//
// A timer per row costs no more than one per key where a key has a row a side, and frees rows without a scan.
const (
	version = 1

	expireTimer = 'e'
	probeTimer  = 'p'

	entryFrontBytes = 2
	idBytes         = 1 + 8 + 8
)

// id names a row within its key. Its bytes sort by side, time and sequence number.
type id struct {
	side     side
	time     int64
	sequence uint64
}

func (i id) append(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(record.AppendTime(append(dst, byte(i.side)), i.time), i.sequence)
}

// cutID takes an id off the end of a key.
func cutID(key []byte) (front []byte, _ id, err error) {
	at := len(key) - idBytes
	if at < 0 || side(key[at]) > withSide {
		return nil, id{}, fmt.Errorf("reading the name of a row: %w", codec.ErrBroken)
	}
	return key[:at], id{side(key[at]), record.ReadTime(key[at+1:]), binary.BigEndian.Uint64(key[at+9:])}, nil
}

func readEntry(entry []byte) (packed []byte, matched bool, err error) {
	_, err = codec.CutVersion(entry, version)
	if err == nil && len(entry) < entryFrontBytes {
		err = codec.ErrBroken
	}
	if err != nil {
		return nil, false, fmt.Errorf("reading a stored row: %w", err)
	}
	return entry[entryFrontBytes:], entry[1] != 0, nil
}

func appendEntry(dst, packed []byte, matched bool) []byte {
	dst = append(dst, version, 0)
	if matched {
		dst[len(dst)-1] = 1
	}
	return append(dst, packed...)
}

// maxListed is how many rows of a side the head names.
const maxListed = 8

// head tells enough of a key's rows that a probe seldom needs a scan.
type head struct {
	next  uint64 // sequence number
	sides [2]census
}

type census struct {
	rows   uint64
	latest int64 // no row is later
	listed []id  // in the order of their bytes; all the rows, unless there have been too many
}

func (c *census) add(row id) {
	c.rows++
	if c.rows == 1 || row.time > c.latest {
		c.latest = row.time
	}
	if at := len(c.listed); at < maxListed {
		for at > 0 && c.listed[at-1].time > row.time {
			at--
		}
		c.listed = slices.Insert(c.listed, at, row)
	}
}

func (c *census) remove(row id) {
	c.rows--
	if at := slices.Index(c.listed, row); at >= 0 {
		c.listed = slices.Delete(c.listed, at, at+1)
	}
}

func (h *head) append(dst []byte) []byte {
	dst = binary.AppendUvarint(append(dst, version), h.next)
	for i := range h.sides {
		c := &h.sides[i]
		dst = binary.AppendUvarint(dst, c.rows)
		if c.rows == 0 {
			continue
		}
		dst = append(binary.AppendVarint(dst, c.latest), byte(len(c.listed)))
		for _, row := range c.listed {
			dst = binary.AppendUvarint(binary.AppendVarint(dst, c.latest-row.time), row.sequence)
		}
	}
	return dst
}

// read takes nil for the head of a key without rows.
func (h *head) read(stored []byte) error {
	h.next = 0
	for i := range h.sides {
		h.sides[i] = census{listed: h.sides[i].listed[:0]}
	}
	if stored == nil {
		return nil
	}
	r := codec.Read(stored)
	r.Version(version)
	h.next = r.Uvarint()
	for i := range h.sides {
		c := &h.sides[i]
		c.rows = r.Uvarint()
		if c.rows == 0 {
			continue
		}
		c.latest = r.Varint()
		for range r.Byte() {
			c.listed = append(c.listed, id{side(i), c.latest - r.Varint(), r.Uvarint()})
		}
	}
	if r.Err() != nil {
		return fmt.Errorf("reading a key's list of rows: %w", r.Err())
	}
	return nil
}
