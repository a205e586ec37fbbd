// Package ledger checks that a job's results account for its input exactly once.
//
// A ledger keeps a count for each of a fixed number of keys, and the benchmark says what a key stands for: a group of an
// aggregate, one result that must come once, or a sum over one branch of a topology.
package ledger

import (
	"fmt"
	"sync"
)

// A Ledger has a count for each key from 0 up. It is safe for concurrent use.
type Ledger struct {
	mu     sync.Mutex
	counts []int64
	total  int64
}

// New returns a ledger of so many keys, each with a count of zero.
func New(keys int) *Ledger { return &Ledger{counts: make([]int64, keys)} }

// Raise takes the new value of a key's running count, and returns the one before. A count that does not rise is an
// error, since it is a result that came twice or state that was lost.
func (l *Ledger) Raise(key int, count int64) (before int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if key < 0 || key >= len(l.counts) {
		return 0, fmt.Errorf("the input has no key %d", key)
	}
	before = l.counts[key]
	if count <= before {
		return before, fmt.Errorf("key %d already has a count of %d", key, before)
	}
	l.counts[key] = count
	l.total += count - before
	return before, nil
}

// Once takes a result that must come only once.
func (l *Ledger) Once(key int) error {
	_, err := l.Raise(key, 1)
	return err
}

// Add adds to the count of a key, which must be one of the ledger's. Only Check finds an amount that was added twice.
func (l *Ledger) Add(key int, amount int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[key] += amount
	l.total += amount
}

// Count returns the count of one key.
func (l *Ledger) Count(key int) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts[key]
}

// Total returns the sum of all counts.
func (l *Ledger) Total() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}

// Check returns an error unless every key has the count that the input implies.
func (l *Ledger) Check(want []int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, count := range l.counts {
		if count != want[key] {
			return fmt.Errorf("key %d has a count of %d, but the input implies %d", key, count, want[key])
		}
	}
	return nil
}
