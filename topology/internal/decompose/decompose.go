// Package decompose splits a graph into the largest subgraphs that are each of one kind. It imports only graph.
package decompose

import (
	"slices"

	"github.com/weirstream/weir/internal/graph"
)

// dag numbers sources, steps and sinks so that every edge leads to a higher number. Branches can part at a source
// and meet at a sink, although a subgraph lists only steps.
type dag struct {
	next   [][]int
	inputs []int
	leader []int // a union-find forest
}

// Plan puts every step of g in exactly one of g.Subgraphs.
func Plan(g *graph.Graph) {
	d := newDAG(g)
	kinds := d.uniteSplitJoins()
	for i, n := range g.Nodes {
		if len(n.Traits.Body) > 0 {
			kinds[len(g.Sources)+i] = graph.Iterative
		}
	}
	for v, next := range d.next {
		if len(next) == 1 && kinds[v] == graph.Pulse && kinds[next[0]] == graph.Pulse {
			d.unite(v, next[0])
		}
	}

	index := map[int]int{}
	for i, n := range g.Nodes {
		v := len(g.Sources) + i
		set := d.find(v)
		if kinds[v] == graph.Iterative { // it leaves its split-join, whose other steps stay together
			set = -1 - v
		}
		at, ok := index[set]
		if !ok {
			at = len(g.Subgraphs)
			index[set] = len(g.Subgraphs)
			g.Subgraphs = append(g.Subgraphs, graph.Subgraph{Kind: kinds[v]})
		}
		n.Subgraph = at
		g.Subgraphs[at].Nodes = append(g.Subgraphs[at].Nodes, n)
	}
}

// uniteSplitJoins makes one set of each split-join, and returns the kind of each vertex as if there were no loops.
func (d *dag) uniteSplitJoins() []graph.SubgraphKind {
	kinds := slices.Repeat([]graph.SubgraphKind{graph.Pulse}, len(d.next))
	for v, next := range d.next {
		if len(next) > 1 || d.inputs[v] > 1 {
			kinds[v] = graph.SplitJoin
		}
		if len(next) > 1 {
			for _, w := range d.region(v) {
				kinds[w] = graph.SplitJoin
				d.unite(v, w)
			}
		}
	}
	return kinds
}

func newDAG(g *graph.Graph) *dag {
	number := map[graph.Edge]int{}
	var readers [][]graph.Edge
	for _, s := range g.Sources {
		readers = append(readers, s.StepReaders()) // a table's rows are state to a lookup, and flow no further
	}
	for _, n := range g.Nodes {
		number[graph.Edge{Node: n}] = len(readers)
		readers = append(readers, slices.DeleteFunc(n.Readers(), graph.Edge.ToLookup))
	}
	for _, s := range g.Sinks {
		number[graph.Edge{Sink: s}] = len(readers)
		readers = append(readers, nil)
	}
	d := &dag{next: make([][]int, len(readers)), inputs: make([]int, len(readers))}
	for v, edges := range readers {
		d.leader = append(d.leader, v)
		for _, e := range edges {
			w := number[graph.Edge{Node: e.Node, Sink: e.Sink}]
			d.next[v] = append(d.next[v], w)
			d.inputs[w]++
		}
	}
	return d
}

// region returns the vertices on the paths from a split to wherever its branches meet, in time linear in the graph.
//
// Each edge from the split starts a colour, which flows downstream. A vertex that two colours reach is a meeting,
// and starts a colour of its own, so that a later diamond is not taken for another meeting of this split.
func (d *dag) region(split int) []int {
	colour := make([]int, len(d.next)) // zero where the split does not reach
	inside := make([]bool, len(d.next))
	paint := func(v, c int) {
		if colour[v] != 0 && colour[v] != c {
			c = v
			inside[v] = true
		}
		colour[v] = c
	}
	for i, v := range d.next[split] {
		paint(v, -1-i)
	}
	for v := split + 1; v < len(d.next); v++ {
		if colour[v] != 0 {
			for _, w := range d.next[v] {
				paint(w, colour[v])
			}
		}
	}

	var region []int
	for v := len(d.next) - 1; v > split; v-- {
		for _, w := range d.next[v] {
			inside[v] = inside[v] || colour[v] != 0 && inside[w]
		}
		if inside[v] {
			region = append(region, v)
		}
	}
	return region
}

func (d *dag) find(v int) int {
	for d.leader[v] != v {
		d.leader[v] = d.leader[d.leader[v]]
		v = d.leader[v]
	}
	return v
}

func (d *dag) unite(v, w int) { d.leader[d.find(w)] = d.find(v) }
