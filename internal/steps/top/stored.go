package top

import (
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/step"
)

// What follows a group's key in the key of an entry. Every value starts with the version.
const (
	version = 1

	sizeTag  = 's' // and a run: how many rows the bucket has
	itemTag  = 'i' // a run and a position: an item
	rowTag   = 'r' // a run and a slot: a packed record
	boardTag = 'b' // a node's number: the best item of a bucket
)

// item stands for a row wherever rows are ordered, so that they themselves never move.
type item struct {
	bucket run
	slot   int
	rank   []byte
}

// store is the entries of one group. After meeting damage it gives zero values, and err is set.
type store struct {
	state       step.State
	group       []byte
	name, value []byte // scratch
	ranks       []byte // of the items that have been read
	err         error
}

// open turns to a group, and ends the life of all items.
func (s *store) open(group []byte) {
	s.group = group
	s.ranks = s.ranks[:0]
	s.err = nil
}

func (s *store) fail(what string, err error) {
	if s.err == nil && err != nil {
		s.err = fmt.Errorf("reading %s: %w", what, err)
	}
}

func (r run) append(dst []byte) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, r.last), r.last-r.first)
}

func readRun(r *codec.Reader) run {
	last := r.Varint()
	return run{last - r.Varint(), last}
}

// key returns the key of an entry or a timer, which is valid until the next call.
func (s *store) key(tag byte, bucket run, index int) []byte {
	s.name = binary.BigEndian.AppendUint16(bucket.append(append(append(s.name[:0], s.group...), tag)), uint16(index))
	return s.name
}

func (s *store) nodeKey(node uint64) []byte {
	s.name = binary.AppendUvarint(append(append(s.name[:0], s.group...), boardTag), node)
	return s.name
}

// get returns a value less its version.
func (s *store) get(key []byte) (value []byte, found bool) {
	value = s.state.Get(key)
	if value == nil {
		return nil, false
	}
	value, err := codec.CutVersion(value, version)
	if err != nil {
		s.fail("an entry", err)
		return nil, false
	}
	return value, true
}

func (s *store) size(bucket run) int {
	value, found := s.get(s.key(sizeTag, bucket, 0))
	if !found {
		return 0
	}
	if len(value) != 2 || binary.BigEndian.Uint16(value) > maxN {
		s.fail("the number of rows", codec.ErrBroken)
		return 0
	}
	return int(binary.BigEndian.Uint16(value))
}

func (s *store) putSize(bucket run, size int) {
	s.value = binary.BigEndian.AppendUint16(append(s.value[:0], version), uint16(size))
	s.state.Put(s.key(sizeTag, bucket, 0), s.value)
}

// find copies the item's rank, since items are moved by writing over each other.
func (s *store) find(key []byte) (it item, found bool) {
	value, found := s.get(key)
	if !found {
		return item{}, false
	}
	r := codec.Read(value)
	at := len(s.ranks)
	it.bucket = readRun(&r)
	it.slot = int(r.Uvarint())
	s.ranks = append(s.ranks, r.Rest()...)
	it.rank = s.ranks[at:]
	s.fail("a rank", r.Err())
	return it, r.Err() == nil
}

func (s *store) put(key []byte, it item) {
	s.value = append(binary.AppendUvarint(it.bucket.append(append(s.value[:0], version)), uint64(it.slot)), it.rank...)
	s.state.Put(key, s.value)
}

// item returns one that must be there.
func (s *store) item(bucket run, position int) item {
	it, found := s.find(s.key(itemTag, bucket, position))
	if !found {
		s.fail("a missing rank", codec.ErrBroken)
	}
	return it
}

func (s *store) putItem(position int, it item) { s.put(s.key(itemTag, it.bucket, position), it) }

// row returns nil where there is none, which does not unpack.
func (s *store) row(it item) []byte {
	packed, _ := s.get(s.key(rowTag, it.bucket, it.slot))
	return packed
}

func (s *store) putRow(it item, packed []byte) {
	s.value = append(append(s.value[:0], version), packed...)
	s.state.Put(s.key(rowTag, it.bucket, it.slot), s.value)
}
