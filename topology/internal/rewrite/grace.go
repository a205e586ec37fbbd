package rewrite

import (
	"time"

	"github.com/weirstream/weir/internal/graph"
)

// A partition has one watermark, but its steps may each want another grace. So the partition's watermark has the least
// grace that any of them wants, and a step that wants more delays it: both the watermark that it closes windows by, and
// the one on each record that it judges lateness by. It passes the delayed watermark on, so no result is late for a
// later step. A step whose input is all results needs no delay, since those are never late.

// The bounds of the grace that a step takes from its own span.
const (
	leastSpanGrace = 5 * time.Second
	mostSpanGrace  = 5 * time.Minute
)

// graces has, for each source whose records are in a stream, the least grace of the watermarks that they carry.
type graces map[*graph.Source]time.Duration

// placeDelays sets each source's LeastGrace and each segment's Delays.
func placeDelays(g *graph.Graph) {
	admitted := map[*graph.Node]graces{} // by the step at the end of a shuffle
	for _, s := range g.Segments {
		s.Delays = map[*graph.Node]int64{}
		arriving := map[*graph.Node]graces{}
		send := func(carried graces, edges []graph.Edge) {
			for _, e := range edges {
				if e.Node != nil {
					arriving[e.Node] = arriving[e.Node].merge(carried)
				}
			}
		}
		admit := func(n *graph.Node) graces {
			delay := arriving[n].delayFor(n)
			s.Delays[n] = delay.Milliseconds()
			return arriving[n].plus(delay)
		}

		if source := s.Source; source != nil && len(source.StepReaders()) > 0 {
			source.LeastGrace = leastGrace(source)
			send(graces{source: source.LeastGrace}, source.StepReaders())
		}
		for _, n := range s.Nodes {
			carried := admitted[n]
			if n != s.Head {
				carried = admit(n)
			}
			if passesWatermarks(n) {
				send(carried, n.Readers())
			}
		}
		for _, n := range s.Feeds {
			admitted[n] = admitted[n].merge(admit(n))
		}
	}
}

// passesWatermarks reports whether a step's output can be records of a source, which carry their partition's watermark.
func passesWatermarks(n *graph.Node) bool {
	t := n.Traits
	return t.PassesThrough || t.Opaque || !t.Timed && !t.CreatesRecords
}

// wantedGrace returns the grace that a timed step gives the records of a source.
func wantedGrace(n *graph.Node, source *graph.Source) time.Duration {
	switch {
	case n.Grace != nil:
		return *n.Grace
	case source.GraceStated:
		return source.Grace
	}
	tenth := time.Duration(n.Traits.Reach/10) * time.Millisecond
	return min(max(tenth, leastSpanGrace), mostSpanGrace)
}

// leastGrace returns the source's grace, or any shorter one that a step wants before its records have met a timed step.
func leastGrace(source *graph.Source) time.Duration {
	least := source.Grace
	seen := map[*graph.Node]bool{}
	var visit func([]graph.Edge)
	visit = func(edges []graph.Edge) {
		for _, e := range edges {
			n := e.Node
			if n == nil || seen[n] {
				continue
			}
			seen[n] = true
			if n.Traits.Timed {
				least = min(least, wantedGrace(n, source))
			} else if passesWatermarks(n) {
				visit(n.Readers())
			}
		}
	}
	visit(source.StepReaders())
	return least
}

// delayFor returns what a step must add, for every source to have the grace that the step wants for it.
func (g graces) delayFor(n *graph.Node) (delay time.Duration) {
	if !n.Traits.Timed {
		return 0
	}
	for source, grace := range g {
		delay = max(delay, wantedGrace(n, source)-grace)
	}
	return delay
}

func (g graces) plus(delay time.Duration) graces {
	sum := graces{}
	for source, grace := range g {
		sum[source] = grace + delay
	}
	return sum
}

// merge returns the graces of two streams together. It may change g.
func (g graces) merge(other graces) graces {
	if g == nil {
		g = graces{}
	}
	for source, grace := range other {
		if own, ok := g[source]; !ok || grace < own {
			g[source] = grace
		}
	}
	return g
}
