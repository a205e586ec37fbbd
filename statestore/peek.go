package statestore

import "bytes"

// Peek is Get for a reader that is to leave no trace: the cache neither grows nor counts the key as used.
func (s *Shard) Peek(key []byte) []byte {
	s.key = append(append(s.key[:0], entryTag), key...)
	hash := hashOf(s.key)
	if _, e := s.cache.entries.find(s.key, hash); e != nil {
		return e.value()
	}
	if s.cache.entries.absent(hash) {
		return nil
	}
	return bytes.Clone(s.disk.read(s.key))
}

// Release lets go of the memory and files that reads have pinned. Changes does so too, so it is for reads outside a batch.
func (s *Shard) Release() { s.disk.closeReader() }

// Evict makes room in a cache that is short of memory, by dropping entries that Pebble has. A flush does so too.
func (s *Shard) Evict() { s.cache.evict() }

// HasUnflushed reports whether anything has been written since the last flush began.
func (s *Shard) HasUnflushed() bool {
	return len(s.cache.entries.unflushed)+len(s.cache.timers.unflushed) > 0
}
