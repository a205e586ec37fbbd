package statestore

import "math/bits"

// cache is the part of a shard that is in memory. It keeps to its share of the database's budget.
type cache struct {
	db   *DB
	disk *diskShard

	entries, timers table
	due             timerPage
	fired           firedRange
	hidden          func(key []byte) bool // see HideTimers
	metHidden       bool                  // so the page's first timer may not be the first of all
	scanning        bool
	claim           claim
	spill           spill
	counts          cacheCounts
}

func (c *cache) bytes() int64 { return c.entries.bytes + c.timers.bytes + int64(cap(c.fired.unlogged)) }

// OverBudget reports whether the cache has used up its memory, so that it is time to commit and Flush.
func (s *Shard) OverBudget() bool { return s.cache.overBudget() }

func (c *cache) overBudget() bool {
	return c.bytes() > minShare && (c.bytes() > c.limit() || len(c.entries.chunks)+len(c.timers.chunks) > manyChunks)
}

// ShouldFlush reports whether so much is unflushed that a StartFlush now would spare the shard from becoming OverBudget.
func (s *Shard) ShouldFlush() bool {
	return (s.flushing == nil && s.cache.entries.dirty+s.cache.timers.dirty > s.cache.share()/2 || len(s.flushing) > 0) && s.cache.underPressure()
}

// BeyondCache reports whether the shard has more on disk than its cache could hold. Small flushes are costly then,
// since Pebble rewrites the shard after every few.
func (s *Shard) BeyondCache() bool { return s.disk.diskBytes > s.cache.share() }

func (c *cache) underPressure() bool {
	return c.bytes() > c.share()/4*3 && c.db.cached.Load() > c.db.room()/4*3 || c.overBudget()
}

// evict halves a cache that is short of memory, as far as Pebble has its entries.
func (c *cache) evict() {
	c.weigh()
	underPressure := c.underPressure()
	for _, t := range []*table{&c.timers, &c.entries} {
		if underPressure && t.filled-t.dirty >= t.filled/8 && t.bytes > c.bytes()/8 {
			c.compact(t, t.filled/2)
		}
		c.tidy(t)
	}
}

// leastGarbage is not worth a copy of the table.
const leastGarbage = 32 << 10

// tidy clears away garbage once it is most of a table, or sooner where memory is short. It does so within a batch too,
// so that state which comes and goes does not fill the cache. What Get has returned stays as it is, in the old chunks.
func (c *cache) tidy(t *table) {
	if t.garbage > max(t.filled/4, leastGarbage) && !c.scanning && (t.garbage > t.filled/3*2 || c.underPressure()) {
		c.compact(t, t.filled)
	}
}

func (c *cache) compact(t *table, keep int64) {
	c.counts.evictions += t.compact(keep, c.share())
	c.spill.finish(c.disk.diskBytes)
	if t == &c.timers {
		c.due.detach()
	}
}

// compact moves the table to new chunks, with about keep bytes of entries. Pinned ones all stay. Of the others the
// oldest go first, and those that were read most recently go last.
func (t *table) compact(keep, share int64) (evictions int64) {
	var kept, evictable int64
	var drop [3]int64 // by recency
	for e := range all(t.chunks) {
		switch size := int64(e.size()); {
		case e.gone():
		case e.is(pinned):
			kept += size
		case e.is(exists):
			evictable += size
			drop[e.recency()] += size
		}
	}
	surplus := kept + evictable - keep
	drop = [3]int64{surplus, surplus - drop[0], surplus - drop[0] - drop[1]}
	if surplus > 0 && t.complete && evictable > 0 {
		t.complete = false
		t.evicted = newFilter(share / 8)
	} else if 8*int64(len(t.evicted)) > share/3 { // made while fewer shards were open
		t.evicted = nil
	}
	old := t.chunks
	slots := int(float64(t.count)*float64(max(kept, min(keep, kept+evictable)))/float64(max(t.filled, 1))) * 2
	t.take(8*(len(t.evicted)+len(t.renewal.next)) - int(t.bytes))
	*t = table{
		complete: t.complete, evicted: t.evicted, renewal: t.renewal, spill: t.spill, bytes: t.bytes, total: t.total,
		changed: t.changed[:0], unflushed: t.unflushed[:0], flushing: t.flushing[:0],
	}
	t.resize(max(1<<bits.Len(uint(slots)), 16))
	for i := range old {
		for e := range all(old[i : i+1]) {
			left := &drop[e.recency()]
			switch {
			case e.gone():
			case e.is(pinned) || e.is(exists) && *left <= 0:
				t.keep(e)
			case e.is(exists):
				*left -= int64(e.size())
				t.drop(e)
				evictions++
			}
		}
		old[i] = nil // so that the table is never in memory twice
	}
	return evictions
}

func (t *table) drop(e entry) {
	hash := hashOf(e.key())
	t.evicted.add(hash)
	t.renewal.next.add(hash)
	if t.spill != nil && e.wasLookedUp() {
		t.spill.add(e.key(), e.value(), hash)
	}
}

func (t *table) keep(old entry) {
	value := old.value()
	r, e := t.insert(old.key(), hashOf(old.key()), len(value))
	e[0] = old[0] &^ used
	e[headerBytes-1] |= old[headerBytes-1] & lookedUp
	if old.is(used) {
		e[headerBytes-1] |= usedBefore
	}
	e.set(value)
	if e.is(changed) {
		t.changed = append(t.changed, r)
	}
	if e.is(unflushed) {
		t.unflushed = append(t.unflushed, r)
		t.dirty = t.dirty + int64(e.size())
	}
	if e.is(flushing) {
		t.flushing = append(t.flushing, r)
	}
}
