package rewrite

import (
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
)

// pruneShuffles sets Projection on each shuffled step that hands records on to where only some fields are read, and
// WhyWhole on those that need every field.
func pruneShuffles(g *graph.Graph) {
	whole := map[*graph.Node]string{}
	for _, n := range slices.Backward(g.Nodes) {
		whole[n] = whyWhole(n, whole)
		switch t := n.Traits; {
		case !n.Shuffled:
		case t.PassesThrough && whole[n] == "":
			n.Projection = append([]*record.Field{}, g.Needs(graph.Edge{Node: n})...)
		case t.PassesThrough || t.Stores || t.ByText:
			n.WhyWhole = whole[n]
		}
	}
}

// whyWhole returns why a step needs its input whole, or nothing. after has the same for all that is downstream.
func whyWhole(n *graph.Node, after map[*graph.Node]string) string {
	switch t := n.Traits; {
	case t.Stores:
		return n.ID + " stores them"
	case t.Opaque:
		return "Go code in " + n.ID + " may read any field"
	case slices.ContainsFunc(t.Reads, (*expr.Expr).Whole):
		return n.ID + " reads $value"
	case t.ByText && !t.PassesThrough:
		return n.ID + " makes dead letters of those that find no row"
	case t.Replaces:
		return ""
	}
	for _, e := range n.Readers() {
		switch {
		case e.Sink != nil:
			return "they are written to " + e.Sink.Topic
		case e.With:
			return e.Node.ID + " stores them"
		case after[e.Node] != "":
			return after[e.Node]
		}
	}
	return ""
}
