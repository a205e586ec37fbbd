package statestore

import (
	"bytes"
	"math/bits"
)

// filter is a Bloom filter with each key's bits in one word. It spares a read of Pebble for most keys that are new, until
// it has about one for each byte; from then on it slowly loses its use.
type filter []uint64

func newFilter(bytes int64) filter { return make(filter, bytes/8+1) }

func (f filter) probe(hash uint64) (word *uint64, mask uint64) {
	at, _ := bits.Mul64(hash, uint64(len(f)))
	return &f[at], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

// add does nothing to a nil filter.
func (f filter) add(hash uint64) {
	if f != nil {
		word, mask := f.probe(hash)
		*word |= mask
	}
}

func (f filter) has(hash uint64) bool {
	word, mask := f.probe(hash)
	return *word&mask == mask
}

const (
	// A renewal goes on after so many reads that found nothing, and then scans keysPerMiss keys for each.
	missesPerScan, keysPerMiss = 32, 32
	// The next one begins after one such read for so many keys of the table.
	keysPerIdleMiss = 8
)

// renewal makes a table's filter anew, from the keys that Pebble has. A filter cannot forget, so keys that expire would
// fill it in time, and a shard that was opened on disk has none. The reads that a better filter would have spared set the
// pace, so a renewal never costs much more than they do, and a filter that works is left alone.
type renewal struct {
	misses int
	keys   int // that the last renewal found, or this one so far
	// next has the keys before from, and all that have been evicted since it was made. It is nil between renewals.
	next filter
	from []byte
}

// missed is told of a read of Pebble that found nothing, in the table whose keys start with tag.
func (c *cache) missed(t *table, tag byte) {
	r := &t.renewal
	r.misses++
	if r.misses < missesPerScan || r.next == nil && r.misses < r.keys/keysPerIdleMiss || c.scanning {
		return
	}
	if r.next == nil {
		share := c.share()
		*r = renewal{next: newFilter(min(max(2*int64(r.keys), share/8), share/4)), from: []byte{tag}}
		t.take(8 * len(r.next))
	}
	r.misses = 0
	at := c.disk.seek(r.from, r.from[:1])
	for left := missesPerScan * keysPerMiss; at.key != nil && left > 0; left-- {
		r.next.add(hashOf(at.key))
		r.keys++
		at.load(at.it.Next())
	}
	if at.key != nil {
		r.from = bytes.Clone(at.key)
		return
	}
	t.take(-8 * len(t.evicted))
	t.evicted = r.next
	r.next = nil
}
