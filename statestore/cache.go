package statestore

import (
	"bytes"
	"unsafe"

	"github.com/google/btree"
)

// entry is one cached key. A nil value records that the key does not exist.
type entry struct {
	key, value []byte

	changed bool // since Changes
	unsaved bool // written since Save
	saving  bool // in a save that is under way
	inLog   bool // the changelog may hold a value for it, so deleting it takes a tombstone
	onDisk  bool // likewise for Pebble
	used    bool // read since eviction last passed it
}

// entryOverhead is what an entry costs beyond its bytes: itself, and its places in the map, lists and index.
const entryOverhead = 144

// newEntry puts key and value in one allocation, with a little room for the value to grow.
func newEntry(key, value []byte) *entry {
	both := append(append(make([]byte, 0, (len(key)+len(value)+15)&^15), key...), value...)
	e := &entry{key: both[:len(key):len(key)]}
	if value != nil {
		e.value = both[len(key):]
	}
	return e
}

func (e *entry) name() string { return unsafe.String(unsafe.SliceData(e.key), len(e.key)) }

func (e *entry) size() int64 { return int64(entryOverhead + len(e.key) + cap(e.value)) }

func (e *entry) set(value []byte) {
	if value == nil || e.value == nil {
		e.value = bytes.Clone(value)
	} else {
		e.value = append(e.value[:0], value...)
	}
}

// table caches the entries, or the timers, of a shard.
type table struct {
	byKey map[string]*entry
	// complete says that Pebble has nothing that the cache lacks, so a miss needs no read.
	complete bool

	// A scan merges Pebble with the unsaved entries in order. They are put in order only when a scan comes, so state
	// that is never scanned pays nothing for it.
	unsaved []*entry
	saving  int // how many of unsaved, from the start, are in a save that is under way
	index   *btree.BTreeG[*entry]
	indexed int // how many of unsaved the index has seen
}

func newTable(complete bool) table {
	less := func(a, b *entry) bool { return a.name() < b.name() }
	return table{byKey: map[string]*entry{}, complete: complete, index: btree.NewG(32, less)}
}

func (t *table) ordered() *btree.BTreeG[*entry] {
	for _, e := range t.unsaved[t.indexed:] {
		t.index.ReplaceOrInsert(e)
	}
	t.indexed = len(t.unsaved)
	return t.index
}

// minShare keeps batches from shrinking to nothing where thousands of shards are open.
const minShare = 128 << 10

func (s *Shard) share() int64 { return max(s.db.cache/s.db.shards.Load(), minShare) }

// Full reports whether the cache has used up its share of memory, so that it is time to commit and Save.
func (s *Shard) Full() bool { return s.bytes > s.share() }

// evict makes room among the entries that Pebble has. A map's order is as good as random; an entry that was read since the last
// pass gets a second chance.
func (s *Shard) evict() {
	share := s.share()
	if s.bytes < share/4*3 {
		return
	}
	for _, t := range []*table{&s.timers, &s.entries, &s.entries} {
		for name, e := range t.byKey {
			if s.bytes <= share/2 {
				return
			}
			if e.used || e.unsaved || e.saving {
				e.used = false
				continue
			}
			delete(t.byKey, name)
			s.bytes -= e.size()
			t.complete = false
		}
	}
}
