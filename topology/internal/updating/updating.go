// Package updating plans a checked graph's updating streams: it gives each edge its mode, and adds the steps that
// store rows for sources and sinks. docs/internals/updating-streams.md has the design.
package updating

import (
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/rows"
)

// planner has the stream that reaches each reader, with its inputs merged.
type planner struct {
	graph    *graph.Graph
	arriving map[graph.Edge]stream
}

// Plan changes a graph that has its sources, nodes, sinks and edges, and is not yet cut into segments.
func Plan(g *graph.Graph) {
	p := &planner{graph: g, arriving: map[graph.Edge]stream{}}
	addRows(g)
	addIndexes(g)
	for _, source := range g.Sources {
		p.send(stream{events: true}, source.Readers)
	}
	for _, n := range g.Nodes {
		p.planStep(n)
	}
	p.planSinks()
}

// addRows puts a step that stores the current rows between each updating source and its readers.
func addRows(g *graph.Graph) {
	var added []*graph.Node
	for _, source := range g.Sources {
		readers := source.StepReaders()
		if !source.Updates() || len(readers) == 0 {
			continue
		}
		n := newNode(g, source.Name+".rows", rows.Kind, rows.New(rows.Config{Topic: source.Topic, Key: source.Key, Truncates: source.Debezium}))
		n.Added = "stores the rows of " + source.Name + ", so that a change can take back the row before it"
		n.Blame = source.Name
		n.Outputs[0] = readers
		source.Readers = slices.DeleteFunc(source.Readers, func(e graph.Edge) bool { return !e.ToLookup() })
		source.Readers = append(source.Readers, graph.Edge{Node: n})
		added = append(added, n)
	}
	g.Nodes = append(added, g.Nodes...)
}

// newNode takes an id with a dot, which none in a file has.
func newNode(g *graph.Graph, id, kind string, s step.Step) *graph.Node {
	n := &graph.Node{ID: id, Kind: kind, StateVersion: graph.FirstStateVersion}
	setStep(g, n, s)
	n.Outputs = make([][]graph.Edge, max(1, len(n.Traits.Branches)))
	return n
}

func setStep(g *graph.Graph, n *graph.Node, s step.Step) {
	n.Step = s
	n.Traits = s.Traits()
	n.RevealedDefinition = g.Secrets.Revealed(n.Traits.Definition)
}

func (p *planner) send(s stream, edges []graph.Edge) {
	for _, e := range edges {
		e.Merge = 0
		if earlier, merges := p.arriving[e]; merges {
			p.arriving[e] = earlier.merge(s)
		} else {
			p.arriving[e] = s
		}
	}
}

func (p *planner) planStep(n *graph.Node) {
	in := p.arriving[graph.Edge{Node: n}]
	with := p.arriving[graph.Edge{Node: n, With: true}]
	n.Modes = step.Modes{In: in.mode, With: with.mode, WithByKey: with.hasOneRowPerKey(), InHas: in.contents(), WithHas: with.contents()}
	n.Modes.InUnique = in.alwaysUnique()
	n.Modes.WithUnique = with.alwaysUnique()
	if in.mode == step.Retractions {
		n.Modes.FinalAfter = in.finalAfter
	}
	switch t := n.Traits; {
	case t.EndsUpdates:
		p.planChanges(n, in)
	case n.TakesRetractions():
		n.Modes.Out = step.Retractions
	case t.Updates && t.CreatesRecords && upsertsWillDo(startOf(n, step.Upserts), n.Readers()):
		n.Modes.Out = step.Upserts
	case t.Updates:
		n.Modes.Out = step.Retractions
	default:
		n.Modes.Out = in.mode
	}
	if adaptive, ok := n.Step.(step.Adaptive); ok && n.Modes != (step.Modes{}) {
		setStep(p.graph, n, adaptive.WithModes(n.Modes))
	}
	p.makeRepeatable(n, in)
	out := in.through(n, n.Modes.Out)
	if t := n.Traits; t.With != nil && !t.With.Table { // a join makes its row keys of those of its inputs
		out.unique = in.unique && with.unique
	}
	p.send(out, n.Readers())
}

// upsertsWillDo reports whether nothing at the end of some edges, or after it, needs a row's earlier value. That takes
// every row to reach the sinks, in order, and under a key that never changes.
func upsertsWillDo(s stream, edges []graph.Edge) bool {
	for _, e := range edges {
		if e.Sink != nil {
			if !s.fixes(e.Sink.KeyParts) || s.deletes && !s.windowed && !s.identifiedBy(e.Sink.KeyParts) {
				return false
			}
			continue
		}
		if e.With || !keepsEveryRow(e.Node, s) || !upsertsWillDo(s.through(e.Node, step.Upserts), e.Node.Readers()) {
			return false
		}
	}
	return true
}

func keepsEveryRow(n *graph.Node, in stream) bool {
	t := n.Traits
	if _, keyed := n.Step.(step.Keyed); keyed || len(t.Globals) > 0 {
		return t.Enriches && (!keyed || in.fixes(t.Key))
	}
	return t.Keeps == nil && len(t.Branches) == 0 && len(t.Body) == 0 && !t.Multiplies && !t.Opaque && !t.EndsUpdates
}
