package task

import (
	"sync"
	"time"

	"github.com/weirstream/weir/internal/graph"
)

// Timings holds what the steps that time themselves have cost of late. It is safe for concurrent use.
type Timings struct {
	mu    sync.Mutex
	means map[string]*mean // by step
}

// mean weighs its samples alike at first, and then the latest most.
type mean struct {
	nanoseconds float64
	samples     int
}

const meanSamples = 256

func (t *Timings) of(id string) func(time.Duration) {
	return func(took time.Duration) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.means[id] == nil {
			if t.means == nil {
				t.means = map[string]*mean{}
			}
			t.means[id] = &mean{}
		}
		m := t.means[id]
		m.samples = min(m.samples+1, meanSamples)
		m.nanoseconds += (float64(took) - m.nanoseconds) / float64(m.samples)
	}
}

// Cost returns a step's cost for a record in nanoseconds: as measured, or else as its kind declares.
func (t *Timings) Cost(n *graph.Node) int {
	cost, _ := t.measure(n)
	return cost
}

func (t *Timings) measure(n *graph.Node) (cost int, timed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if m := t.means[n.ID]; m != nil {
		return max(int(m.nanoseconds), 1), true
	}
	cost = n.Traits.Cost
	for _, inner := range n.Traits.Inners() {
		if m := t.means[inner.ID]; m != nil {
			cost = cost + int(m.nanoseconds)
			timed = true
		}
	}
	return cost, timed
}
