package statestore

import (
	"bytes"
	"encoding/binary"
)

// leastRange is how many timers must leave Pebble between two flushes for a range deletion to take over. Pebble goes
// through all range deletions in its memtable whenever there is a new one, so they must be few.
const leastRange = 1024

// firedRange stands for the deletion of the earliest timers, as they fire. All that Pebble has below its end is gone, so
// the next flush deletes one range. A timer that is set in that range later is in the cache, and is written over it.
type firedRange struct {
	count int // of timers that have left Pebble since the last flush
	// end is for the next flush, and flushing is that of the flush under way. Either may be empty.
	end, flushing []byte
	// unlogged has the keys that Changes must hand over and the cache lacks, each behind its length.
	unlogged []byte
}

// floor returns the key below which Pebble's timers do not count.
func (f *firedRange) floor() []byte {
	if bytes.Compare(f.end, f.flushing) > 0 {
		return f.end
	}
	return f.flushing
}

// deletes reports whether the next flush deletes a key without a tombstone.
func (f *firedRange) deletes(key []byte) bool {
	return key[0] == timerTag && bytes.Compare(key, f.end) < 0
}

// dropFirst extends the range over the first of all timers. It reports whether that has removed the timer.
func (c *cache) dropFirst(name []byte) bool {
	f := &c.fired
	hash := hashOf(name)
	_, e := c.timers.find(name, hash)
	if e == nil || e.is(onDisk) {
		f.count++
	}
	if f.count < leastRange {
		return false
	}
	if !f.deletes(name) {
		f.end = append(append(f.end[:0], name...), 0)
	}
	if e != nil {
		return false
	}
	c.spill.index.remove(hash)
	before := cap(f.unlogged)
	f.unlogged = append(binary.LittleEndian.AppendUint32(f.unlogged, uint32(len(name))), name...)
	if grown := cap(f.unlogged) - before; grown > 0 {
		c.db.cached.Add(int64(grown))
	}
	return true
}

// logFired hands over the keys that the cache lacks.
func (c *cache) logFired(visit func(key, value []byte)) {
	for rest := c.fired.unlogged; len(rest) > 0; {
		end := 4 + int(binary.LittleEndian.Uint32(rest))
		visit(rest[4:end:end], nil)
		rest = rest[end:]
	}
	c.db.cached.Add(-int64(cap(c.fired.unlogged)))
	c.fired.unlogged = nil
}
