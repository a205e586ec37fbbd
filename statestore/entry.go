package statestore

import "encoding/binary"

// entry is one cached key where it lies in a chunk, and all that follows it there: a header, the key, and room for the
// value. The header has the flags in one byte, the key's length in three, and the value's length and room in four each.
type entry []byte

const (
	headerBytes = 12
	maxKeyBytes = 1<<24 - 1
	// Entries start at multiples of align, which lets a ref reach further.
	align = 8
)

// The flags of an entry.
const (
	exists    = 1 << iota // without it, the entry records that the key does not exist
	changed               // since Changes
	unflushed             // written since Flush
	flushing              // in a flush that is under way
	inLog                 // the changelog may hold a value for it, so deleting it takes a tombstone
	onDisk                // likewise for Pebble
	used                  // read since the last eviction
	moved                 // it has outgrown its room, and another entry has its key

	pinned = changed | unflushed | flushing
)

func (e entry) is(flags byte) bool { return e[0]&flags != 0 }

func (e entry) mark(flags byte, on bool) {
	e[0] &^= flags
	if on {
		e[0] |= flags
	}
}

func (e entry) keyEnd() int { return headerBytes + int(binary.LittleEndian.Uint32(e)>>8) }

func (e entry) key() []byte {
	end := e.keyEnd()
	return e[headerBytes:end:end]
}

// Further flags, in the last byte of the header, which no room is large enough to need.
const (
	usedBefore = 1 << 7 // read between the last two evictions
	lookedUp   = 1 << 6 // its key has been asked for, even if it was absent then
)

func (e entry) room() int {
	return int(binary.LittleEndian.Uint32(e[8:]) &^ ((usedBefore | lookedUp) << 24))
}

func (e entry) noteLookup() { e[headerBytes-1] |= lookedUp }

func (e entry) wasLookedUp() bool { return e[headerBytes-1]&lookedUp != 0 }

// recency is 2 for an entry that was read since the last eviction, 1 if it was before that, and otherwise 0.
func (e entry) recency() int {
	if e.is(used) {
		return 2
	}
	return int(e[headerBytes-1] / usedBefore)
}

func (e entry) size() int { return e.keyEnd() + e.room() }

// value returns nil for a key that does not exist.
func (e entry) value() []byte {
	if !e.is(exists) {
		return nil
	}
	start := e.keyEnd()
	end := start + int(binary.LittleEndian.Uint32(e[4:]))
	return e[start:end:end]
}

// set takes a value that fits the room, or nil.
func (e entry) set(value []byte) {
	e.mark(exists, value != nil)
	binary.LittleEndian.PutUint32(e[4:], uint32(len(value)))
	copy(e[e.keyEnd():], value)
}

// rank orders most keys of a table without a look at them: it is the bytes after the tag. One word would hold only the
// deadline of a timer.
type rank [2]uint64

func rankOf(key []byte) rank {
	var padded [17]byte
	copy(padded[:], key)
	return rank{binary.BigEndian.Uint64(padded[1:]), binary.BigEndian.Uint64(padded[9:])}
}

// gone reports whether nobody need ever hear of the entry: its key does not exist, here or anywhere else.
func (e entry) gone() bool { return !e.is(exists | inLog | onDisk | flushing) }
