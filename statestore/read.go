package statestore

import "bytes"

// Scan visits, in order, the entries whose keys start with prefix and go on with from or more, until visit returns
// false. visit may get, put and delete, though the scan may not see that; it may not scan. What it is given is valid
// until it returns.
func (s *Shard) Scan(prefix, from []byte, visit func(key, value []byte) bool) {
	s.first = append(append(append(s.first[:0], entryTag), prefix...), from...)
	s.cache.scan(&s.cache.entries, s.first, s.first[:1+len(prefix)], func(key, value []byte) bool { return visit(key[1:], value) })
}

// get reads a key through the caches.
func (c *cache) get(t *table, key []byte) []byte {
	hash := hashOf(key)
	c.claim.reads++
	c.counts.reads++
	if _, e := t.find(key, hash); e != nil {
		c.claim.hits += int64(^e[0] & used / used) // the first since an eviction is one that a smaller cache might have missed
		e[0] |= used
		e.noteLookup()
		return e.value()
	}
	if t.absent(hash) || t == &c.timers && bytes.Compare(key, c.fired.floor()) < 0 {
		t.lastAbsent = hash
		return nil
	}
	value := c.spill.take(key, hash)
	if value == nil {
		c.counts.misses++
		value = c.disk.read(key)
	} else {
		c.counts.spillHits++
	}
	e := t.remember(key, hash, value)
	e.noteLookup()
	if value == nil {
		c.missed(t, key[0])
	}
	return e.value()
}

// scan merges Pebble with the unflushed entries, which hide what Pebble has under the same key.
func (c *cache) scan(t *table, from, prefix []byte, visit func(key, value []byte) bool) {
	c.scanning = true
	defer func() { c.scanning = false }()
	first := from
	if floor := c.fired.floor(); t == &c.timers && bytes.Compare(from, floor) < 0 {
		first = floor
	}
	onDisk := c.disk.seek(first, prefix)
	more := true
	visitDisk := func(before []byte) {
		for more && onDisk.key != nil && (before == nil || bytes.Compare(onDisk.key, before) < 0) {
			value, err := onDisk.it.ValueAndErr()
			c.disk.fail(err)
			if value == nil { // which would stand for a deletion
				value = []byte{}
			}
			more = err == nil && visit(onDisk.key, value)
			if more {
				onDisk.load(onDisk.it.Next())
			}
		}
	}
	t.ascend(from, prefix, func(e entry) bool {
		key := e.key()
		if !bytes.HasPrefix(key, prefix) {
			return false
		}
		visitDisk(key)
		if more && bytes.Equal(onDisk.key, key) {
			onDisk.load(onDisk.it.Next())
		}
		if more && e.is(moved) {
			_, e = t.find(key, hashOf(key))
		}
		if more && e.is(exists) {
			more = visit(key, e.value())
		}
		return more
	})
	visitDisk(nil)
}

// preloadBytes is the most that a shard reads on being opened.
const preloadBytes = 4 << 20

// preload reads a small shard whole, so that keys which are new need no read of Pebble from then on.
func (c *cache) preload() {
	defer c.disk.closeReader()
	most := min(c.share()/2, preloadBytes)
	if c.disk.diskBytes > most {
		return
	}
	for _, part := range []struct {
		*table
		tag []byte
	}{{&c.timers, []byte{timerTag}}, {&c.entries, []byte{entryTag}}} {
		c.scan(part.table, part.tag, part.tag, func(key, value []byte) bool {
			part.remember(key, hashOf(key), append([]byte{}, value...))
			return c.bytes() <= most
		})
		part.complete = c.bytes() <= most
	}
}
