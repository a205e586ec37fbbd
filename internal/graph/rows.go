package graph

import (
	"slices"

	"github.com/weirstream/weir/internal/step"
)

// Rows returns the step that stores an updating source's rows, or nil if only lookups read the source.
func (s *Source) Rows() *Node {
	if edges := s.StepReaders(); s.Updates() && len(edges) == 1 {
		return edges[0].Node
	}
	return nil
}

// StepReaders returns the source's Readers, without the lookups that have it as their table.
func (s *Source) StepReaders() []Edge {
	return slices.DeleteFunc(slices.Clone(s.Readers), Edge.ToLookup)
}

// SendsRecords reports whether the segment sends a step anything but the rows of a table that it looks up.
func (s *Segment) SendsRecords(to *Node) bool {
	return slices.ContainsFunc(s.edges(), func(e Edge) bool { return e.Node == to && !e.ToLookup() })
}

// KeepsTimeOf reports whether the segment's watermark counts at a step that it feeds. It does not where it feeds only the
// updating input of a join with a ttl. That ttl is about the events of the other input, whose times may lie far from a table's.
func (s *Segment) KeepsTimeOf(to *Node) bool {
	if to.Traits.With == nil || to.Traits.Expiry == "" {
		return true
	}
	return slices.ContainsFunc(s.edges(), func(e Edge) bool {
		return e.Node == to && (e.With && to.Modes.With == step.AppendOnly || !e.With && to.Modes.In == step.AppendOnly)
	})
}

// edges returns those that leave the segment's source and its steps.
func (s *Segment) edges() (edges []Edge) {
	if s.Source != nil {
		edges = slices.Clone(s.Source.Readers)
	}
	for _, n := range s.Nodes {
		edges = append(edges, n.Readers()...)
	}
	return edges
}

// Accumulates reports whether a step of the file keeps state that is made from the records which it is given. A lookup
// keeps only its table.
func (n *Node) Accumulates() bool {
	_, keyed := n.Step.(step.Keyed)
	with := n.Traits.With
	return keyed && n.Added == "" && !n.Traits.EndsUpdates && (with == nil || !with.Table)
}

// Reach returns the steps that a source's records get to, and the sinks. It goes no further than a step for which
// stop is true.
func (s *Source) Reach(stop func(*Node) bool) (nodes []*Node, sinks []*Sink) {
	for edges := s.StepReaders(); len(edges) > 0; edges = edges[1:] {
		switch e := edges[0]; {
		case e.Sink != nil:
			sinks = append(sinks, e.Sink)
		case !e.ToLookup() && !slices.Contains(nodes, e.Node):
			nodes = append(nodes, e.Node)
			if !stop(e.Node) {
				edges = append(edges, e.Node.Readers()...)
			}
		}
	}
	return nodes, sinks
}

// WithUnkeyed returns a graph that shares all its parts with g, and knows that some topics have rows without a Kafka key.
func (g *Graph) WithUnkeyed(topics []string) *Graph {
	known := *g
	known.unkeyed = topics
	return &known
}

// Compacts reports whether a sink's topic is compacted if weir creates it. It is not where it gets the changes of rows
// that nothing identifies.
func (g *Graph) Compacts(topic string) bool {
	for _, source := range g.Sources {
		if source.Updates() && source.Key == nil && slices.Contains(g.unkeyed, source.Topic) {
			_, sinks := source.Reach((*Node).Accumulates)
			if slices.ContainsFunc(sinks, func(s *Sink) bool { return s.Topic == topic }) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(g.Sinks, func(s *Sink) bool { return s.Topic == topic && !s.Compact })
}
