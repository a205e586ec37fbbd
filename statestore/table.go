package statestore

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"sync/atomic"
)

// table caches the entries, or the timers, of a shard.
//
// Entries lie one behind the other in chunks, and an open-addressed array finds them. So an entry costs no allocation and
// about 40 bytes beyond its own, and the collector has nothing to follow. Nothing is freed singly: compact copies what
// is worth keeping to new chunks. A Go map of pointers was rejected, since it took 144 bytes for each entry.
type table struct {
	// A slot is zero, or the lower half of a key's hash and above that the ref of its entry.
	slots  []uint64
	count  int
	chunks [][]byte

	// complete says that Pebble has nothing that the cache lacks, so a miss needs no read. Once that ends, evicted knows
	// what else Pebble has, unless it is nil.
	complete bool
	evicted  filter
	renewal  renewal
	// spill is nil without a disk. lastAbsent is the hash of the last key that was asked for and known to be absent.
	spill      *spill
	lastAbsent uint64

	// The entries with each flag, among some that have moved.
	changed, unflushed, flushing []ref
	order                        order

	// bytes is what the table takes, and is also counted in total. The others are parts of it.
	bytes, filled, garbage, dirty int64
	total                         *atomic.Int64
}

// ref is where an entry is: the number of its chunk, from 1, above its offset in units of align.
type ref uint32

const (
	offsetBits = 15
	// Chunks grow with the table. An entry that is larger than one has its own.
	leastChunk, mostChunk = 2 << 10, align << offsetBits
	// manyChunks is when a cache counts as full whatever its budget, well before refs run out.
	manyChunks = 1 << (32 - offsetBits - 1)
)

// seed keeps keys that were chosen to collide from doing so.
var seed = maphash.MakeSeed()

func hashOf(key []byte) uint64 { return maphash.Bytes(seed, key) }

func (t *table) at(r ref) entry {
	return t.chunks[r>>offsetBits-1][r&(1<<offsetBits-1)*align:]
}

// find returns a key's slot and its entry, or else nil and the slot that it would take.
func (t *table) find(key []byte, hash uint64) (*uint64, entry) {
	if len(t.slots) == 0 {
		return nil, nil
	}
	for i, mask := hash, uint64(len(t.slots)-1); ; i++ {
		slot := &t.slots[i&mask]
		if *slot == 0 {
			return slot, nil
		}
		if uint32(*slot) == uint32(hash) {
			if e := t.at(ref(*slot >> 32)); bytes.Equal(e.key(), key) {
				return slot, e
			}
		}
	}
}

// absent reports whether Pebble certainly lacks a key that the cache lacks.
func (t *table) absent(hash uint64) bool {
	return t.complete || t.evicted != nil && !t.evicted.has(hash)
}

// insert adds an entry for a key that the table lacks.
func (t *table) insert(key []byte, hash uint64, room int) (ref, entry) {
	t.count++
	if t.count > len(t.slots)/8*5 {
		t.resize(max(2*len(t.slots), 16))
	}
	r, e := t.allocate(key, room)
	t.place(uint64(r)<<32 | uint64(uint32(hash)))
	return r, e
}

func (t *table) place(slot uint64) {
	i := slot
	mask := uint64(len(t.slots) - 1)
	for t.slots[i&mask] != 0 {
		i++
	}
	t.slots[i&mask] = slot
}

func (t *table) resize(slots int) {
	old := t.slots
	t.slots = make([]uint64, slots)
	t.take(2 * 8 * (slots - len(old))) // twice, for the lists and the order
	for _, slot := range old {
		if slot != 0 {
			t.place(slot)
		}
	}
}

func (t *table) take(bytes int) {
	t.bytes += int64(bytes)
	t.total.Add(int64(bytes))
}

func (t *table) allocate(key []byte, room int) (ref, entry) {
	size := (headerBytes + len(key) + room + align - 1) &^ (align - 1)
	last := len(t.chunks) - 1
	if last < 0 || size > cap(t.chunks[last])-len(t.chunks[last]) {
		chunk := min(max(int(t.bytes/16), leastChunk), mostChunk)
		if size > chunk/4 {
			chunk = max(size, chunk/size*size)
		}
		t.chunks = append(t.chunks, make([]byte, 0, chunk))
		last = last + 1
		t.take(chunk)
	}
	offset := len(t.chunks[last])
	t.chunks[last] = t.chunks[last][:offset+size]
	t.filled = t.filled + int64(size)
	e := entry(t.chunks[last][offset:])
	binary.LittleEndian.PutUint32(e, uint32(len(key))<<8)
	binary.LittleEndian.PutUint32(e[8:], uint32(size-headerBytes-len(key)))
	copy(e[headerBytes:], key)
	return ref((last+1)<<offsetBits | offset/align), e
}

// write sets a key, and returns nil for the deletion of what is known not to exist.
func (t *table) write(key, value []byte) (ref, entry) {
	hash := hashOf(key)
	var r ref
	slot, e := t.find(key, hash)
	switch {
	case e == nil:
		absent := t.absent(hash)
		if absent && value == nil {
			return 0, nil
		}
		r, e = t.insert(key, hash, len(value))
		e.mark(onDisk|inLog, !absent)
		spilled := !absent && t.spill != nil && t.spill.index.remove(hash) != 0
		if spilled || hash == t.lastAbsent {
			e.noteLookup()
		}
	case len(value) > e.room():
		old := e
		room := len(value)
		if old.is(exists) { // it may well grow again
			room += room / 4
		}
		if !old.gone() {
			t.garbage += int64(old.size())
		}
		r, e = t.allocate(key, room)
		*slot = uint64(r)<<32 | uint64(uint32(hash))
		// It stays in a flush under way: if that is its deletion, Pebble still has the old value.
		e[0] = old[0] &^ (changed | unflushed)
		e[headerBytes-1] |= old[headerBytes-1] & lookedUp
		old[0] = moved
		if e.is(flushing) {
			t.flushing = append(t.flushing, r)
		}
	default:
		r = ref(*slot >> 32)
		if e.gone() {
			t.garbage -= int64(e.size())
		}
	}
	e.set(value)
	if e.gone() {
		t.garbage += int64(e.size())
	}
	if !e.is(unflushed) {
		e.mark(unflushed, true)
		t.unflushed = append(t.unflushed, r)
		t.dirty = t.dirty + int64(e.size())
	}
	return r, e
}

// remember caches what Pebble has for a key that the table lacks, which may be nil.
func (t *table) remember(key []byte, hash uint64, value []byte) entry {
	_, e := t.insert(key, hash, len(value))
	e.set(value)
	e.mark(onDisk|inLog, value != nil)
	if value == nil {
		t.garbage += int64(e.size())
	}
	return e
}

// all yields the entries of some chunks, oldest first, but for those that have moved.
func all(chunks [][]byte) func(func(entry) bool) {
	return func(yield func(entry) bool) {
		for _, chunk := range chunks {
			for e := entry(chunk); len(e) > 0; e = e[e.size():] {
				if !e.is(moved) && !yield(e) {
					return
				}
			}
		}
	}
}
