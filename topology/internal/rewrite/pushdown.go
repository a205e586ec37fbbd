package rewrite

import (
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
)

// pushDownFilters gives each shuffled step that only enriches records the filters that come right after it and read nothing
// that it sets. It stops at any other step, whose dead letters an earlier drop would change.
func pushDownFilters(g *graph.Graph) {
	for _, n := range g.Nodes {
		if !n.Shuffled || !n.Traits.Enriches || n.Modes.In != step.AppendOnly { // its tombstones must go round the filter
			continue
		}
		added := func(use expr.Use) bool { return slices.Contains(n.Traits.Sets, use.Field) }
		for readers := n.Readers(); len(readers) == 1 && readers[0].Node != nil; readers = readers[0].Node.Readers() {
			filter := readers[0].Node.Traits.Keeps
			if filter == nil || filter.Whole() || slices.ContainsFunc(filter.Fields(), added) {
				break
			}
			n.PushedFilters = append(n.PushedFilters, filter)
		}
	}
}
