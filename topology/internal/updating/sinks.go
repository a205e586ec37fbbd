package updating

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/upsert"
)

// planSinks takes the sinks of one topic together, since they share its keys.
func (p *planner) planSinks() {
	byTopic := map[string][]*graph.Sink{}
	for _, sink := range p.graph.Sinks {
		byTopic[sink.Topic] = append(byTopic[sink.Topic], sink)
	}
	for _, first := range p.graph.Sinks {
		if sinks := byTopic[first.Topic]; sinks[0] == first {
			p.planTopic(sinks)
		}
	}
}

func (p *planner) planTopic(sinks []*graph.Sink) {
	var all stream
	identified := true
	compact := true
	for _, sink := range sinks {
		in := p.arriving[graph.Edge{Sink: sink}]
		all = all.merge(in)
		sink.Mode = in.mode
		sink.KeyIdentifies = sink.Key != nil && in.fixes(sink.KeyParts)
		compact = compact && !in.events && (!in.windowed || in.identifiedBy(sink.KeyParts))
		if in.mode != step.AppendOnly {
			identified = identified && in.identifiedBy(sink.KeyParts) && keyText(sink) == keyText(sinks[0])
		}
	}
	for _, sink := range sinks {
		sink.Compact = compact
	}
	needsStep := all.origin == nil || !identified
	if all.windowed { // their results may share a key, and none stands in for another
		needsStep = all.parted
	}
	if all.mode == step.Retractions && needsStep {
		p.addUpserts(slices.DeleteFunc(slices.Clone(sinks), func(s *graph.Sink) bool { return s.Mode == step.AppendOnly }), all.windowed)
	}
}

func keyText(sink *graph.Sink) string {
	if sink.Key == nil {
		return ""
	}
	return sink.Key.String()
}

// addUpserts puts a step before some sinks of one topic, which brings the rows of each key together.
func (p *planner) addUpserts(sinks []*graph.Sink, windowed bool) {
	var keys []*expr.Expr
	for _, sink := range sinks {
		keys = append(keys, sink.Key)
	}
	c := upsert.Config{Keys: keys, Metadata: slices.ContainsFunc(sinks, readsMetadata), Windows: windowed}
	n := newNode(p.graph, p.freeID(upsertsID(sinks[0].Topic)), upsert.Kind, upsert.New(c))
	n.Added = "stores the live rows under each key of " + sinks[0].Topic + ", since a row may change its key or share it"
	if windowed {
		n.Added = "brings together an epoch's changes under each key of " + sinks[0].Topic + ", so that no tombstone follows the row that replaces it"
	}
	if only := sinks[0]; len(sinks) == 1 && only.Key == nil && !readsMetadata(only) && p.arriving[graph.Edge{Sink: only}].unique {
		setStep(p.graph, n, upsert.NewUnique())
		n.Added = "stores only the keys of " + only.Topic + ", and brings together the changes of a row that moves between shards"
	}
	n.Blame = sinks[0].ID
	n.Modes = step.Modes{In: step.Retractions, Out: step.Retractions}
	for i, sink := range sinks {
		input := n
		if len(sinks) > 1 {
			input = p.mergeInputs(sink, n, i)
		}
		p.redirect(sink, input)
		n.Outputs[i] = []graph.Edge{{Sink: sink}}
	}
	p.graph.Nodes = append(p.graph.Nodes, n)
}

func readsMetadata(sink *graph.Sink) bool { return sink.Timestamp != nil || len(sink.Headers) > 0 }

// upsertsID leaves room in a topic's name for the topology's name and the suffix.
func upsertsID(topic string) string {
	const longest, kept = 100, 80
	return "sink." + truncateWithHash(topic, longest, kept)
}

// mergeInputs adds a step that merges the inputs of one sink, and is the input of upserts with that index.
func (p *planner) mergeInputs(sink *graph.Sink, upserts *graph.Node, index int) *graph.Node {
	n := newNode(p.graph, fmt.Sprintf("%s#%d", upserts.ID, index+1), "merge", upsert.Input{})
	n.Added = "gathers the records for one of the sinks of " + sink.Topic
	n.Modes = step.Modes{In: sink.Mode, Out: sink.Mode}
	n.Outputs[0] = []graph.Edge{{Node: upserts, Merge: index + 1}}
	p.graph.Nodes = append(p.graph.Nodes, n)
	return n
}

// redirect has the edges that lead to a sink lead to a step.
func (p *planner) redirect(sink *graph.Sink, to *graph.Node) {
	var lists [][]graph.Edge
	for _, source := range p.graph.Sources {
		lists = append(lists, source.Readers)
	}
	for _, n := range p.graph.Nodes {
		lists = append(lists, n.Outputs...)
	}
	for _, edges := range lists {
		for i, e := range edges {
			if e.Sink == sink {
				edges[i] = graph.Edge{Node: to, Merge: e.Merge}
			}
		}
	}
}
