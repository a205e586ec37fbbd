package render

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

var tableKinds = map[graph.Table]string{graph.Sharded: "sharded", graph.Global: "global"}

func describe(g *graph.Graph, o Options) view {
	from := inputNames(g, false)
	written := inputNames(g, true)
	v := view{
		Name: g.Name, Shards: g.Shards, Parallelism: parallelism(o), Rewrites: rewrites(g, o),
		Steps: []stepView{}, Stages: []stage{}, Shuffles: []shuffle{}, Stores: []store{}, Updating: updatingEdges(g),
	}
	v.Sources = each(g.Sources, func(s *graph.Source) source {
		return source{s.Name, s.Topic, s.Values.Codec.String(), tableKinds[s.Table], names(s.Reads)}
	})
	for _, n := range g.Nodes {
		v.Steps = appendBody(append(v.Steps, describeStep(n, from, written)), n.ID, n.Traits.Body)
	}
	v.Subgraphs = each(g.Subgraphs, func(s graph.Subgraph) subgraph { return subgraph{s.Kind, idsWithBodies(s.Nodes)} })
	v.Sinks = each(g.Sinks, func(s *graph.Sink) sink {
		key := "$key"
		if s.Mode == step.Retractions {
			key = rowKey
		}
		if s.Key != nil {
			key = g.Secrets.Named(s.Key.String())
		}
		return sink{s.Topic, from[graph.Edge{Sink: s}], s.Values.Codec.String(), key, s.Compact, written[graph.Edge{Sink: s}]}
	})
	for _, s := range g.Segments {
		stages := stagesOf(s, o)
		tables := each(s.Tables, func(table *graph.Source) string { return table.Name })
		epochs := each(s.WaitsFor, func(from *graph.Segment) string { return from.Name })
		v.Segments = append(v.Segments, segment{s.Name, g.InputTopic(s), tables, ids(s.Stores), ids(s.Feeds), sinkTopics(s), epochs, stages})
		v.Stages = append(v.Stages, stages...)
		if s.Head != nil {
			v.Shuffles = append(v.Shuffles, describeShuffle(g, s.Head, o))
		}
		for _, n := range s.Stores {
			v.Stores = append(v.Stores, store{n.ID, g.ChangelogTopic(n), keyOf(g, n), n.Shuffled, growth(n)})
		}
	}
	return v
}

// rowKey stands for step.RowKey, which no expression gives.
const rowKey = "the row's key"

// keyOf returns what a keyed step groups by.
func keyOf(g *graph.Graph, n *graph.Node) []string {
	switch t := n.Traits; {
	case len(t.Key) > 0 || !t.ByText:
		return formatExprs(g, t.Key)
	case t.EndsUpdates:
		return []string{rowKey}
	}
	return []string{"the sink's key"}
}

func describeStep(n *graph.Node, from, written map[graph.Edge][]string) stepView {
	v := stepView{ID: n.ID, Kind: n.Kind, From: from[graph.Edge{Node: n}], Table: globalTable(n.Traits), Added: n.Added}
	v.inserted = !n.InFile()
	v.written.from = written[graph.Edge{Node: n}]
	v.written.table = v.Table
	second := graph.Edge{Node: n, With: true}
	if with := strings.Join(from[second], ""); with != "" && n.Traits.With.Table {
		v.Table = with
		v.written.table = strings.Join(written[second], "")
	} else {
		v.With = with
		v.written.with = strings.Join(written[second], "")
	}
	return v
}

func appendBody(steps []stepView, loop string, body []step.Inner) []stepView {
	for _, inner := range body {
		t := inner.Step.Traits()
		steps = append(steps, stepView{ID: inner.ID, Kind: inner.Kind, From: []string{}, Table: globalTable(t), Loop: loop})
		steps = appendBody(steps, inner.ID, t.Body)
	}
	return steps
}

// globalTable returns the one that a step reads itself, rather than in its body.
func globalTable(t step.Traits) string {
	if len(t.Body) > 0 {
		return ""
	}
	return strings.Join(t.Globals, ", ")
}

// inputNames returns what the from of each reader would say, if it were written out. written leaves out the steps that
// the planner has added.
func inputNames(g *graph.Graph, written bool) map[graph.Edge][]string {
	from := map[graph.Edge][]string{}
	note := func(name string, edges []graph.Edge) {
		if written {
			edges = asWritten(edges)
		}
		for _, e := range edges {
			if e.With {
				from[graph.Edge{Node: e.Node, With: true}] = []string{name}
				continue
			}
			reader := graph.Edge{Node: e.Node, Sink: e.Sink}
			at := max(e.Merge, 1) - 1
			for len(from[reader]) <= at {
				from[reader] = append(from[reader], "")
			}
			from[reader][at] = name
		}
	}
	for _, s := range g.Sources {
		note(s.Name, s.Readers)
	}
	for _, n := range g.Nodes {
		for i, edges := range n.Outputs {
			if !written || n.InFile() {
				note(outputName(n, i), edges)
			}
		}
	}
	return from
}

func sinkTopics(s *graph.Segment) []string {
	var edges []graph.Edge
	if s.Source != nil {
		edges = append(edges, s.Source.Readers...)
	}
	for _, n := range s.Nodes {
		edges = append(edges, n.Readers()...)
	}
	topics := []string{}
	for _, e := range edges {
		if e.Sink != nil {
			topics = append(topics, e.Sink.Topic)
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

func idsWithBodies(nodes []*graph.Node) (all []string) {
	for _, n := range nodes {
		all = append(all, n.ID)
		for _, inner := range n.Traits.Inners() {
			all = append(all, inner.ID)
		}
	}
	return all
}

func names(fields []*record.Field) []string {
	return each(fields, func(f *record.Field) string { return f.Name })
}

func ids(nodes []*graph.Node) []string {
	return each(nodes, func(n *graph.Node) string { return n.ID })
}

func formatExprs(g *graph.Graph, exprs []*expr.Expr) []string {
	return each(exprs, func(e *expr.Expr) string { return g.Secrets.Named(e.String()) })
}

func each[T, U any](items []T, convert func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}
