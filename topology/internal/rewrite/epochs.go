package rewrite

import (
	"slices"

	"github.com/weirstream/weir/internal/graph"
)

// placeEpochs sets each segment's WaitsFor and Awaited.
//
// A change is a retraction and an insertion, and a join can make many of each. They go to different shards, and reach
// a later step in any order. So a segment that takes retractions waits until it has all the rows of an epoch.
func placeEpochs(g *graph.Graph) {
	waits := map[*graph.Segment]bool{}
	for again := true; again; {
		again = false
		for _, s := range g.Segments {
			if !waits[s] && s.Head != nil && (needsEpochs(s, waits) || passesEpochsOn(s, g, waits)) {
				waits[s] = true
				again = true
			}
		}
	}
	for s := range waits {
		s.WaitsFor = slices.DeleteFunc(slices.Clone(s.Upstream), func(from *graph.Segment) bool { return !from.SendsRecords(s.Head) })
		for _, from := range s.WaitsFor {
			from.Awaited = true
		}
	}
}

// needsEpochs reports whether a segment could otherwise see a part of a change. It could not where its head combines
// whole changes into one row for each key, which takes a single upstream task that has each change whole.
func needsEpochs(s *graph.Segment, waits map[*graph.Segment]bool) bool {
	switch from := s.Upstream[0]; {
	case s.Head.Traits.OneRowAtATime:
		return true
	case !s.Head.TakesRetractions():
		return false
	case !s.Head.Traits.Combines || len(s.Upstream) > 1:
		return true
	default:
		return waits[from] || from.Head != nil && (from.Head.TakesRetractions() || from.Head.Traits.Broadcasts)
	}
}

// passesEpochsOn reports whether a later segment waits for epochs that must have begun before this one. That is so
// where one input change can reach several of its shards: an update or a truncate does, and so may an event, by way of explode or a fork.
func passesEpochsOn(s *graph.Segment, g *graph.Graph, waits map[*graph.Segment]bool) bool {
	if !slices.ContainsFunc(g.Segments, func(to *graph.Segment) bool { return waits[to] && s.SendsRecords(to.Head) }) {
		return false
	}
	timed := slices.ContainsFunc(s.Stores, func(n *graph.Node) bool { return n.Traits.Timed }) // its rows cannot wait, or they could be late
	return s.Head.TakesRetractions() || s.Head.Traits.Broadcasts || s.Head.Traits.Updates && !timed
}
