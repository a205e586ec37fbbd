// Package keyset numbers byte strings in the order of first sight.
package keyset

import (
	"bytes"

	"github.com/cespare/xxhash/v2"
)

// KeyBytes is about how much memory a Set takes for each key, beyond the key itself.
const KeyBytes = 40

// Set is empty at first. Unlike a map it allocates nothing for a new key once it has grown, and emptying it costs only
// as much as it holds.
type Set struct {
	slots []int32 // open addressing: a key's number plus one
	keys  []entry
	data  []byte
}

type entry struct {
	hash, slot uint32
	start, end int
}

// Len returns the number of keys.
func (s *Set) Len() int { return len(s.keys) }

// Bytes returns the length of all keys together.
func (s *Set) Bytes() int { return len(s.data) }

// Key returns the key with a number. It is valid until the next Clear.
func (s *Set) Key(n int) []byte { return s.data[s.keys[n].start:s.keys[n].end] }

// Add copies a key that is fresh, and returns its number.
func (s *Set) Add(key []byte) (n int, fresh bool) {
	if 2*len(s.keys) >= len(s.slots) {
		s.grow()
	}
	hash := uint32(xxhash.Sum64(key))
	slot := s.probe(hash, key)
	if s.slots[slot] != 0 {
		return int(s.slots[slot] - 1), false
	}
	s.keys = append(s.keys, entry{hash, slot, len(s.data), len(s.data) + len(key)})
	s.data = append(s.data, key...)
	s.slots[slot] = int32(len(s.keys))
	return len(s.keys) - 1, true
}

// Has reports whether a key has been added.
func (s *Set) Has(key []byte) bool {
	return len(s.keys) > 0 && s.slots[s.probe(uint32(xxhash.Sum64(key)), key)] != 0
}

// probe returns the slot that holds key, or the free one where it belongs.
func (s *Set) probe(hash uint32, key []byte) uint32 {
	for mask, slot := uint32(len(s.slots)-1), hash; ; slot++ {
		n := int(s.slots[slot&mask] - 1)
		if n < 0 || s.keys[n].hash == hash && bytes.Equal(s.Key(n), key) {
			return slot & mask
		}
	}
}

func (s *Set) grow() {
	s.slots = make([]int32, max(64, 2*len(s.slots)))
	for n := range s.keys {
		k := &s.keys[n]
		k.slot = s.probe(k.hash, s.Key(n))
		s.slots[k.slot] = int32(n + 1)
	}
}

// Clear removes every key.
func (s *Set) Clear() {
	for _, k := range s.keys {
		s.slots[k.slot] = 0
	}
	s.keys = s.keys[:0]
	s.data = s.data[:0]
}

// Find returns the number of a key, if the set has it.
func (s *Set) Find(key []byte) (n int, found bool) {
	if len(s.keys) == 0 {
		return 0, false
	}
	n = int(s.slots[s.probe(uint32(xxhash.Sum64(key)), key)] - 1)
	return n, n >= 0
}
