package topics

import (
	"fmt"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
)

// keying says where the default keys of the records at one point of the graph come from.
type keying struct {
	// source is set where there is one record for each of this source's, in order and under its key.
	source *graph.Source
	// sharedBy is a step that gives several of its results one key, though none of them replaces another.
	sharedBy *graph.Node
}

// sinkKeyings follows the keys from the sources to each sink.
func sinkKeyings(g *graph.Graph) map[*graph.Sink]keying {
	inputs := map[graph.Edge]keying{} // by reader
	pass := func(readers []graph.Edge, k keying) {
		for _, edge := range readers {
			if edge.With {
				continue // results have the key of the first input
			}
			reader := graph.Edge{Node: edge.Node, Sink: edge.Sink}
			merged := inputs[reader]
			if edge.Merge == 0 {
				merged.source = k.source
			}
			if merged.sharedBy == nil {
				merged.sharedBy = k.sharedBy
			}
			inputs[reader] = merged
		}
	}
	for _, source := range g.Sources {
		if !source.AsEvents {
			pass(source.Readers, keying{source: source})
		}
	}
	for _, node := range g.Nodes {
		pass(node.Readers(), inputs[graph.Edge{Node: node}].through(node))
	}
	keyings := map[*graph.Sink]keying{}
	for _, sink := range g.Sinks {
		keyings[sink] = inputs[graph.Edge{Sink: sink}]
	}
	return keyings
}

func (k keying) through(node *graph.Node) keying {
	t := node.Traits
	_, keyed := node.Step.(step.Keyed)
	switch {
	case t.Opaque: // a Go operator may set any key
		return keying{}
	case node.Modes.Out == step.Retractions && keyed && !t.PassesUpserts && !t.Windowed: // it gives its rows keys of their own
		return keying{}
	case node.Modes.In == step.Retractions && t.Multiplies: // it extends the row's key
		return keying{sharedBy: k.sharedBy}
	case t.Windowed || t.Multiplies:
		return keying{sharedBy: node}
	case t.CreatesRecords:
		return keying{}
	}
	drops := t.Keeps != nil || len(t.Branches) > 0 || len(t.Body) > 0 || len(t.Globals) > 0 && !t.Enriches
	if drops || keyed { // a keyed step drops records, or changes their order
		k.source = nil
	}
	return k
}

// mirroredSource returns the source of which a topic gets one record for each, under the same key, or nil.
func mirroredSource(g *graph.Graph, topic string) *graph.Source {
	var writers []*graph.Sink
	for _, sink := range g.Sinks {
		if sink.Topic == topic {
			writers = append(writers, sink)
		}
	}
	if len(writers) != 1 || writers[0].Key != nil && !writers[0].Key.IsKey() {
		return nil
	}
	return sinkKeyings(g)[writers[0]].source
}

// compactionFaults returns, for each topic that must not be compacted, the error for finding that it is.
func compactionFaults(g *graph.Graph) map[string]error {
	faults := map[string]error{}
	keyings := sinkKeyings(g)
	for _, sink := range g.Sinks {
		node := keyings[sink].sharedBy
		if node == nil || sink.Key != nil {
			continue
		}
		faults[sink.Topic] = fmt.Errorf("the topic %s is compacted, and results of the %s step %s share their default key, so each would erase "+
			"the one before; give the sink a `key` that tells them apart, such as one that holds window_start for windows, "+
			"or `key: $key` to keep only the last, or set cleanup.policy=delete on the topic", sink.Topic, node.Kind, node.ID)
	}
	return faults
}
