package task

import (
	"bytes"
	"fmt"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
)

// keySlots is how many keys a keyWitness remembers.
const keySlots = 1024

// keyWitness remembers in which partition some keys of a step under keyed_by have been seen. All the step's tasks on an
// instance share it.
//
// An entry is a key's hash, with the partition in place of its low 16 bits. An entry is replaced only now and then, so
// that among very many keys some stay long enough to be seen again, and so that tasks seldom write to shared memory.
type keyWitness struct {
	entries [keySlots]atomic.Uint64
}

const (
	partitionMask = 1<<16 - 1
	// replaceEvery is the number of keys that a task checks for each entry that it replaces.
	replaceEvery = 1024
)

// keyCheck is one task's use of a keyWitness.
type keyCheck struct {
	witness   *keyWitness
	partition int32
	checked   int
}

func (s *Setup) newKeyCheck(step string, partition int32) *keyCheck {
	witness, _ := s.keyWitnesses.LoadOrStore(step, new(keyWitness))
	return &keyCheck{witness: witness.(*keyWitness), partition: partition & partitionMask}
}

// otherPartition returns the partition in which another task has seen the key, if one has.
func (c *keyCheck) otherPartition(key []byte) (partition int32, found bool) {
	hash := xxhash.Sum64(key)
	entry := &c.witness.entries[hash%keySlots]
	own := hash&^partitionMask | uint64(c.partition)
	seen := entry.Load()
	c.checked++
	switch {
	case seen == own:
	case seen&^partitionMask == own&^partitionMask:
		return int32(seen & partitionMask), true
	case seen == 0 || c.checked%replaceEvery == 0:
		if !entry.CompareAndSwap(seen, own) {
			return c.otherPartition(key)
		}
	}
	return 0, false
}

// checkKey fails if the source's keyed_by is seen to be untrue.
func (s *store) checkKey(key []byte) {
	other, found := s.keys.otherPartition(key)
	if !found || s.node.Traits.PassesThrough && len(bytes.Trim(key, "\x00")) == 0 { // dedupe passes records whose key is null
		return
	}
	s.at.fail(fmt.Errorf("the source %s is not partitioned as its keyed_by says: a group of step %s has records in partitions %d and %d, "+
		"so each would give a result of its own; remove keyed_by, and read the input again after `weir reset`",
		s.at.segment.Name, s.node.ID, min(other, s.at.partition), max(other, s.at.partition)))
}
