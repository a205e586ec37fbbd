package statestore

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"
)

// Scan visits, in order, the entries whose keys start with prefix and go on with from or more, until visit returns
// false. visit may get, put and delete, though the scan may not see that; it may not scan. What it is given is valid
// until it returns.
func (s *Shard) Scan(prefix, from []byte, visit func(key, value []byte) bool) {
	s.first = append(append(append(s.first[:0], entryTag), prefix...), from...)
	s.scan(&s.entries, s.first, s.first[:1+len(prefix)], func(key, value []byte) bool { return visit(key[1:], value) })
}

// scan merges Pebble with the unflushed entries, which hide what Pebble has under the same key.
func (s *Shard) scan(t *table, from, prefix []byte, visit func(key, value []byte) bool) {
	s.scanning = true
	defer func() { s.scanning = false }()
	disk := s.seek(from, prefix)
	more := true
	visitDisk := func(before []byte) {
		for more && disk.key != nil && (before == nil || bytes.Compare(disk.key, before) < 0) {
			value, err := disk.it.ValueAndErr()
			s.fail(err)
			more = err == nil && visit(disk.key, value)
			if more {
				disk.load(disk.it.Next())
			}
		}
	}
	t.ascend(from, prefix, func(e entry) bool {
		key := e.key()
		if !bytes.HasPrefix(key, prefix) {
			return false
		}
		visitDisk(key)
		if more && bytes.Equal(disk.key, key) {
			disk.load(disk.it.Next())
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
func (s *Shard) preload() {
	defer s.closeReader()
	most := min(s.share()/2, preloadBytes)
	if s.diskBytes > most {
		return
	}
	for _, part := range []struct {
		*table
		tag []byte
	}{{&s.timers, []byte{timerTag}}, {&s.entries, []byte{entryTag}}} {
		s.scan(part.table, part.tag, part.tag, func(key, value []byte) bool {
			part.remember(key, hashOf(key), append([]byte{}, value...))
			return s.bytes() <= most
		})
		part.complete = s.bytes() <= most
	}
}

// cursor is a position in Pebble. Its key is nil at the end.
type cursor struct {
	shard *Shard
	it    *pebble.Iterator
	key   []byte
}

// seek bounds the iterator by the prefix, or it would wade through the deleted keys that lie beyond.
func (s *Shard) seek(from, prefix []byte) cursor {
	c := cursor{shard: s, it: s.current(&s.scanner, nil)}
	if c.it != nil {
		s.diskKey = append(append(s.diskKey[:0], s.prefix...), from...)
		lower := len(s.diskKey)
		s.diskKey = append(append(s.diskKey, s.prefix...), prefix...)
		c.it.SetBounds(s.diskKey[:lower], successor(s.diskKey[lower:]))
		c.load(c.it.First())
	}
	return c
}

func (c *cursor) load(valid bool) {
	c.key = nil
	if valid {
		c.key = c.it.Key()[len(c.shard.prefix):]
	} else {
		c.shard.fail(c.it.Error())
	}
}

// successor returns the least key after all that start with prefix, which holds a byte below 0xff.
func successor(prefix []byte) []byte {
	for prefix[len(prefix)-1] == 0xff {
		prefix = prefix[:len(prefix)-1]
	}
	prefix[len(prefix)-1]++
	return prefix
}

// read returns Pebble's value, valid until the next read. It goes through an iterator because DB.Get ignores the
// bloom filters of the lowest level, and most reads are misses.
func (s *Shard) read(key []byte) []byte {
	it := s.current(&s.reader, filtered)
	if it == nil {
		return nil
	}
	s.diskKey = append(append(s.diskKey[:0], s.prefix...), key...)
	if !it.SeekPrefixGE(s.diskKey) {
		s.fail(it.Error())
		return nil
	}
	value, err := it.ValueAndErr()
	s.fail(err)
	if value == nil {
		return []byte{}
	}
	return value
}

var filtered = &pebble.IterOptions{UseL6Filters: true}

// view is an iterator that is opened on demand and reused.
type view struct {
	it  *pebble.Iterator
	age int64 // how many flushes the database had seen by then
}

// current returns the view's iterator, opened anew after any flush. An iterator pins the memtables of its time, and
// they come out of the block cache: a few old ones leave it nothing.
func (s *Shard) current(v *view, options *pebble.IterOptions) *pebble.Iterator {
	if flushes := s.db.flushes.Load(); v.it == nil || v.age != flushes {
		s.closeView(v)
		it, err := s.db.pebble.NewIter(options)
		s.fail(err)
		*v = view{it, flushes}
	}
	return v.it
}

func (s *Shard) closeView(v *view) {
	if v.it != nil {
		s.fail(v.it.Close())
		v.it = nil
	}
}

func (s *Shard) closeReader() {
	s.closeView(&s.reader)
	s.closeView(&s.scanner)
}

func (s *Shard) fail(err error) {
	if s.err == nil {
		s.err = s.db.failure(err)
	}
}
