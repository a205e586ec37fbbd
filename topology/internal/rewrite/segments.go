package rewrite

import (
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
)

// cutSegments fills Segments: one for each source, and then one for each shuffled step.
func cutSegments(g *graph.Graph) {
	rank := map[*graph.Node]int{}
	headed := map[*graph.Node]*graph.Segment{}
	for _, source := range g.Sources {
		g.Segments = append(g.Segments, &graph.Segment{Name: source.Name, Source: source})
	}
	for i, n := range g.Nodes {
		rank[n] = i
		if n.Shuffled {
			headed[n] = &graph.Segment{Name: n.ID, Head: n}
			g.Segments = append(g.Segments, headed[n])
		}
	}

	for _, s := range g.Segments {
		for _, i := range reached(s, rank) {
			n := g.Nodes[i]
			if n.Shuffled && n != s.Head {
				s.Feeds = append(s.Feeds, n)
				headed[n].Upstream = append(headed[n].Upstream, s)
				continue
			}
			s.Nodes = append(s.Nodes, n)
			if _, keyed := n.Step.(step.Keyed); keyed {
				s.Stores = append(s.Stores, n)
			}
		}
	}
	for _, table := range g.Segments {
		if table.Source == nil || table.Source.Table != graph.Sharded {
			continue
		}
		for _, lookup := range table.Feeds {
			if with := lookup.Traits.With; with == nil || !with.Table {
				continue
			}
			for _, s := range headed[lookup].Upstream {
				if s != table && s.SendsRecords(lookup) && !slices.Contains(s.Tables, table.Source) {
					s.Tables = append(s.Tables, table.Source)
				}
			}
		}
	}
	for _, s := range slices.Backward(g.Segments) {
		s.Timed = slices.ContainsFunc(s.Nodes, func(n *graph.Node) bool { return n.Traits.Timed }) ||
			slices.ContainsFunc(s.Feeds, func(n *graph.Node) bool { return headed[n].Timed })
	}
}

// reached returns the ranks, in order, of a segment's steps and of the shuffled steps at which it ends.
func reached(s *graph.Segment, rank map[*graph.Node]int) []int {
	var ranks []int
	seen := make([]bool, len(rank))
	var visit func([]graph.Edge)
	visit = func(edges []graph.Edge) {
		for _, e := range edges {
			if e.Node == nil || seen[rank[e.Node]] {
				continue
			}
			seen[rank[e.Node]] = true
			ranks = append(ranks, rank[e.Node])
			if !e.Node.Shuffled || e.Node == s.Head {
				visit(e.Node.Readers())
			}
		}
	}
	if s.Source != nil {
		visit(s.Source.Readers)
	} else {
		visit([]graph.Edge{{Node: s.Head}})
	}
	slices.Sort(ranks)
	return ranks
}
