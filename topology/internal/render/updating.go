package render

import (
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
)

// modeName is empty for an append-only stream.
func modeName(m step.Mode) string {
	if m == step.AppendOnly {
		return ""
	}
	return m.String()
}

// sourceMode is that of a source's own records, before a step has stored its rows.
func sourceMode(s *graph.Source) step.Mode {
	if s.Updates() {
		return step.Upserts
	}
	return step.AppendOnly
}

// updatingEdges leaves out those that take a table to a lookup.
func updatingEdges(g *graph.Graph) (all []updatingEdge) {
	add := func(from string, mode step.Mode, edges []graph.Edge) {
		for _, e := range edges {
			switch {
			case mode == step.AppendOnly || e.ToLookup():
			case e.Sink != nil:
				all = append(all, updatingEdge{From: from, Sink: e.Sink.Topic, Mode: mode.String()})
			default:
				all = append(all, updatingEdge{From: from, To: e.Node.ID, Mode: mode.String()})
			}
		}
	}
	for _, s := range g.Sources {
		add(s.Name, sourceMode(s), s.Readers)
	}
	for _, n := range g.Nodes {
		for i, edges := range n.Outputs {
			add(outputName(n, i), n.Modes.Out, edges)
		}
	}
	return all
}

func outputName(n *graph.Node, branch int) string {
	if len(n.Traits.Branches) == 0 {
		return n.ID
	}
	return n.ID + "." + n.Traits.Branches[branch]
}

// asWritten returns the readers that some edges lead to in the file, which lacks the steps that the planner has added.
func asWritten(edges []graph.Edge) (written []graph.Edge) {
	for _, e := range edges {
		switch {
		case e.Node == nil || e.Node.InFile():
			written = append(written, e)
		case len(e.Node.Outputs) > 1: // each of its inputs has an output of its own
			written = append(written, asWritten(e.Node.Outputs[e.Merge-1])...)
		default:
			for _, next := range asWritten(e.Node.Outputs[0]) {
				next.Merge = max(next.Merge, e.Merge)
				written = append(written, next)
			}
		}
	}
	return written
}

// growth says how a step's state grows without bound, or is empty. State over rows follows those that are live, and
// timers free any other, so that leaves events, and results of windows, that are stored for ever.
func growth(n *graph.Node) string {
	t := n.Traits
	m := n.Modes
	oneSum := t.Combines && len(t.Key) == 0
	switch {
	case n.Accumulates() && !oneSum && (m.InHas.Events || m.WithHas.Events):
		return "nothing deletes the events that are merged into its updating input"
	case n.Accumulates() && !oneSum && (m.InHas.Windows || m.WithHas.Windows):
		return "nothing deletes the results of windows in its input"
	case t.Timed || n.Added != "" || t.With != nil && t.With.Table:
	case t.With != nil && (n.Modes.In == step.AppendOnly || n.Modes.With == step.AppendOnly):
		return "it keeps every record of an append-only input, since it has no ttl"
	case n.Modes.In == step.AppendOnly && len(t.Key) > 0:
		return "it keeps every group that it has ever seen"
	}
	return ""
}
