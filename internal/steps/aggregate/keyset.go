package aggregate

import (
	"bytes"

	"github.com/cespare/xxhash/v2"
)

// keySet numbers byte strings in the order of first sight. Unlike a map it allocates nothing for a new key once it
// has grown, and emptying it costs only as much as it holds.
type keySet struct {
	slots []int32 // open addressing: a key's number plus one
	keys  []keyEntry
	data  []byte
}

type keyEntry struct {
	hash, slot uint32
	start, end int
}

func (s *keySet) len() int { return len(s.keys) }

func (s *keySet) key(n int) []byte { return s.data[s.keys[n].start:s.keys[n].end] }

func (s *keySet) add(key []byte) (n int, fresh bool) {
	if 2*len(s.keys) >= len(s.slots) {
		s.grow()
	}
	hash := uint32(xxhash.Sum64(key))
	slot := s.probe(hash, key)
	if s.slots[slot] != 0 {
		return int(s.slots[slot] - 1), false
	}
	s.keys = append(s.keys, keyEntry{hash, slot, len(s.data), len(s.data) + len(key)})
	s.data = append(s.data, key...)
	s.slots[slot] = int32(len(s.keys))
	return len(s.keys) - 1, true
}

func (s *keySet) has(key []byte) bool {
	return len(s.keys) > 0 && s.slots[s.probe(uint32(xxhash.Sum64(key)), key)] != 0
}

// probe returns the slot that holds key, or the free one where it belongs.
func (s *keySet) probe(hash uint32, key []byte) uint32 {
	for mask, slot := uint32(len(s.slots)-1), hash; ; slot++ {
		n := int(s.slots[slot&mask] - 1)
		if n < 0 || s.keys[n].hash == hash && bytes.Equal(s.key(n), key) {
			return slot & mask
		}
	}
}

func (s *keySet) grow() {
	s.slots = make([]int32, max(64, 2*len(s.slots)))
	for n := range s.keys {
		k := &s.keys[n]
		k.slot = s.probe(k.hash, s.key(n))
		s.slots[k.slot] = int32(n + 1)
	}
}

func (s *keySet) clear() {
	for _, k := range s.keys {
		s.slots[k.slot] = 0
	}
	s.keys = s.keys[:0]
	s.data = s.data[:0]
}
