package rewrite

import (
	"slices"

	"github.com/weirstream/weir/internal/graph"
)

// Replan returns a planned copy of g in which two steps share a shuffle only if typedKeys, which is by step id, says
// the same of both. The copy has nodes and sources of its own, and no subgraphs yet.
func Replan(g *graph.Graph, typedKeys map[string]bool) *graph.Graph {
	again := *g
	again.Sources = nil
	again.Nodes = nil
	again.Segments = nil
	again.Subgraphs = nil
	copies := map[*graph.Node]*graph.Node{}
	for _, n := range g.Nodes {
		node := *n
		node.Shuffled = false
		node.Projection = nil
		node.WhyWhole = ""
		node.PushedFilters = nil
		copies[n] = &node
		again.Nodes = append(again.Nodes, &node)
	}
	toCopies := func(edges []graph.Edge) []graph.Edge {
		edges = slices.Clone(edges)
		for i := range edges {
			edges[i].Node = copies[edges[i].Node]
		}
		return edges
	}
	for _, node := range again.Nodes {
		node.Outputs = slices.Clone(node.Outputs)
		for branch, edges := range node.Outputs {
			node.Outputs[branch] = toCopies(edges)
		}
	}
	for _, s := range g.Sources {
		source := *s
		source.Readers = toCopies(s.Readers)
		again.Sources = append(again.Sources, &source)
	}
	plan(&again, typedKeys)
	return &again
}
