// Package rewrite plans a checked graph: where it is shuffled, which fields are decoded, and its segments. All of
// it depends on the file and the manifest alone, because instances must agree on topics and on what they carry. It
// imports graph and what graph does, and knows steps only by their traits.
package rewrite

import "github.com/weirstream/weir/internal/graph"

// Plan completes a graph that has its sources, nodes, sinks and edges.
func Plan(g *graph.Graph) {
	pruneRows(g)
	shortenMetadata(g)
	plan(g, nil)
}

func plan(g *graph.Graph, typedKeys map[string]bool) {
	placeShuffles(g, typedKeys)
	pruneReads(g)
	pruneShuffles(g)
	pushDownFilters(g)
	cutSegments(g)
	placeDelays(g)
	placeEpochs(g)
}
