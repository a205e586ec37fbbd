package statestore

import (
	"bytes"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Scan visits, in order, the entries whose keys start with prefix and go on with from or more, until visit returns
// false. visit may get, put and delete, though the scan may not see that; it may not scan. What it is given is valid
// until it returns.
func (s *Shard) Scan(prefix, from []byte, visit func(key, value []byte) bool) {
	first := slices.Concat([]byte{entryTag}, prefix, from)
	s.scan(&s.entries, first, first[:1+len(prefix)], func(key, value []byte) bool { return visit(key[1:], value) })
}

// scan merges Pebble with the unsaved entries, which hide what Pebble has under the same key.
func (s *Shard) scan(t *table, from, prefix []byte, visit func(key, value []byte) bool) {
	disk := s.seek(from, prefix)
	if disk.it != nil {
		defer func() { s.fail(disk.it.Close()) }()
	}
	more := true
	visitDisk := func(before []byte) {
		for more && disk.key != nil && (before == nil || bytes.Compare(disk.key, before) < 0) {
			value, err := disk.it.ValueAndErr()
			s.fail(err)
			if more = err == nil && visit(disk.key, value); more {
				disk.load(disk.it.Next())
			}
		}
	}
	t.ordered().AscendGreaterOrEqual(&entry{key: from}, func(e *entry) bool {
		if !bytes.HasPrefix(e.key, prefix) {
			return false
		}
		if visitDisk(e.key); more && bytes.Equal(disk.key, e.key) {
			disk.load(disk.it.Next())
		}
		if more && e.value != nil {
			more = visit(e.key, e.value)
		}
		return more
	})
	visitDisk(nil)
}

// cursor is a position in Pebble. Its key is nil at the end.
type cursor struct {
	shard *Shard
	it    *pebble.Iterator
	key   []byte
}

// seek bounds the iterator by the prefix, or it would wade through the deleted keys that lie beyond.
func (s *Shard) seek(from, prefix []byte) cursor {
	bounds := pebble.IterOptions{LowerBound: slices.Concat(s.prefix, from), UpperBound: successor(slices.Concat(s.prefix, prefix))}
	c := cursor{shard: s, it: s.iterator(&bounds)}
	if c.it != nil {
		c.load(c.it.First())
	}
	return c
}

func (c *cursor) load(valid bool) {
	if c.key = nil; valid {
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
	// An iterator pins the memtables of its time, and they come out of the block cache: a few old ones leave it nothing.
	if saves := s.db.saves.Load(); s.reader == nil || s.readerAge != saves {
		s.closeReader()
		s.reader, s.readerAge = s.iterator(&pebble.IterOptions{UseL6Filters: true}), saves
	}
	it := s.reader
	if it == nil {
		return nil
	}
	s.diskKey = append(append(s.diskKey[:0], s.prefix...), key...)
	if !it.SeekPrefixGE(s.diskKey) {
		s.fail(it.Error())
		return nil
	}
	value, err := it.ValueAndErr()
	if s.fail(err); value == nil {
		return []byte{}
	}
	return value
}

func (s *Shard) iterator(options *pebble.IterOptions) *pebble.Iterator {
	it, err := s.db.pebble.NewIter(options)
	s.fail(err)
	return it
}

func (s *Shard) closeReader() {
	if s.reader != nil {
		s.fail(s.reader.Close())
		s.reader = nil
	}
}

func (s *Shard) fail(err error) {
	if s.err == nil {
		s.err = s.db.failure(err)
	}
}
