package scale

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"github.com/weirstream/weir/bench/internal/ledger"
)

// arrivals checks results as they come, and notes when each shard's came. It is safe for concurrent use.
type arrivals struct {
	ledger  *ledger.Ledger
	payload int64

	mu sync.Mutex
	// shardOf is by key. Timelines are kept only while it is set.
	shardOf []uint8
	lines   [mostShards]timeline
}

func newArrivals(w workload) *arrivals {
	return &arrivals{ledger: ledger.New(w.keys), payload: int64(w.payload)}
}

// numberAfter reads the digits behind a mark, and gives -1 if there are none. Decoding millions of results as JSON
// would take CPU from the engines.
func numberAfter(text []byte, mark string, mostDigits int) int64 {
	_, rest, _ := bytes.Cut(text, []byte(mark))
	n := int64(-1)
	for _, c := range rest[:min(len(rest), mostDigits)] {
		if c < '0' || c > '9' {
			break
		}
		n = max(n, 0)*10 + int64(c-'0')
	}
	return n
}

// add takes a result. A count that does not rise is a result given twice, or state that was lost.
func (a *arrivals) add(result []byte, at time.Time) error {
	key := numberAfter(result, keyPrefix, keyDigits)
	count := numberAfter(result, `"n":`, 9)
	sent := numberAfter(result, `"sent":`, 18)
	size := numberAfter(result, `"size":`, 9)
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case key < 0 || count < 0 || sent < 0:
		return fmt.Errorf("the result %s fits no input", result)
	case size != a.payload:
		return fmt.Errorf("the result %s should have a size of %d", result, a.payload)
	}
	// The lock is held, so that a result that the ledger has counted is also in its timeline.
	if _, err := a.ledger.Raise(int(key), count); err != nil {
		return fmt.Errorf("the result %s is wrong: %w", result, err)
	}
	if a.shardOf != nil {
		line := &a.lines[a.shardOf[key]]
		*line = append(*line, arrival{at: at.UnixMilli(), sent: sent, key: int32(key)})
	}
	return nil
}

// startTimelines starts the timelines anew, or with nil ends them.
func (a *arrivals) startTimelines(shardOf []uint8) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.shardOf = shardOf
	a.lines = [mostShards]timeline{}
}

func (a *arrivals) timelines() [mostShards]timeline {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lines
}

// answered reports whether every shard's latest result is for input sent at or after a moment.
func (a *arrivals) answered(since time.Time) bool {
	lines := a.timelines()
	for _, line := range lines[:shards] {
		if len(line) == 0 || line[len(line)-1].sent < since.UnixMilli() {
			return false
		}
	}
	return true
}
