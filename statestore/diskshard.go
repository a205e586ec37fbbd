package statestore

import "github.com/cockroachdb/pebble/v2"

// diskShard is the part of a shard that is in Pebble. It remembers the shard's first failure.
type diskShard struct {
	db        *DB
	prefix    []byte
	err       error
	diskBytes int64

	reader, scanner view
	diskKey         []byte // scratch
}

// cursor is a position in Pebble. Its key is nil at the end.
type cursor struct {
	shard *diskShard
	it    *pebble.Iterator
	key   []byte
}

// seek bounds the iterator by the prefix, or it would wade through the deleted keys that lie beyond.
func (d *diskShard) seek(from, prefix []byte) cursor {
	c := cursor{shard: d, it: d.current(&d.scanner)}
	if c.it != nil {
		d.diskKey = append(append(d.diskKey[:0], d.prefix...), from...)
		lower := len(d.diskKey)
		d.diskKey = append(append(d.diskKey, d.prefix...), prefix...)
		c.it.SetBounds(d.diskKey[:lower], successor(d.diskKey[lower:]))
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

// read returns Pebble's value, valid until the next read. The lowest level's bloom filters are left unread: the
// cache's own filter has spared most misses, and those of large state would not fit in the block cache.
func (d *diskShard) read(key []byte) []byte {
	it := d.current(&d.reader)
	if it == nil {
		return nil
	}
	d.diskKey = append(append(d.diskKey[:0], d.prefix...), key...)
	if !it.SeekPrefixGE(d.diskKey) {
		d.fail(it.Error())
		return nil
	}
	value, err := it.ValueAndErr()
	d.fail(err)
	if value == nil {
		return []byte{}
	}
	return value
}

// view is an iterator that is opened on demand and reused.
type view struct {
	it  *pebble.Iterator
	age int64 // how many flushes the database had seen by then
}

// current returns the view's iterator, opened anew after any flush. An iterator pins the memtables of its time, and
// they come out of the block cache: a few old ones leave it nothing.
func (d *diskShard) current(v *view) *pebble.Iterator {
	if flushes := d.db.flushes.Load(); v.it == nil || v.age != flushes {
		d.closeView(v)
		it, err := d.db.pebble.NewIter(nil)
		d.fail(err)
		*v = view{it, flushes}
	}
	return v.it
}

func (d *diskShard) closeView(v *view) {
	if v.it != nil {
		d.fail(v.it.Close())
		v.it = nil
	}
}

func (d *diskShard) closeReader() {
	d.closeView(&d.reader)
	d.closeView(&d.scanner)
}

func (d *diskShard) fail(err error) {
	if d.err == nil {
		d.err = d.db.failure(err)
	}
}
