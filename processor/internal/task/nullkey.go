package task

import (
	"slices"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// nullKeys gives a Kafka key to the results of updating aggregates whose key is null. Without one, a compacted topic
// would refuse them, and no tombstone could delete them.
type nullKeys struct {
	aggregates []string // see originsOfGroups
	// encoded is null in the sink's key format, or nil if that can hold neither a null nor text.
	encoded []byte
	// asText says that the format has no null of its own, so that encoded is the text step.NullKey.
	asText bool
}

// newNullKeys takes the sink's encoder for keys.
func newNullKeys(g *graph.Graph, encoder format.Encoder) nullKeys {
	keys := nullKeys{aggregates: originsOfGroups(g)}
	for _, standIn := range []record.Value{{}, record.OfText(step.NullKey)} {
		encoded, err := encoder.AppendKey([]byte{}, standIn, new(record.Arena))
		if err == nil {
			keys.encoded = encoded
			keys.asText = !standIn.IsNull()
			return keys
		}
	}
	return keys
}

// originsOfGroups returns the ids of the updating aggregates, and of the steps that their rows pass as rows. A join among
// those becomes the Origin of a row that may still have its group as its key.
func originsOfGroups(g *graph.Graph) (ids []string) {
	reached := map[*graph.Node]bool{}
	for _, node := range g.Nodes {
		makes := node.Traits.CreatesRecords && node.Traits.Updates
		passes := reached[node] && node.Modes.Out == step.Retractions
		if !makes && !passes {
			continue
		}
		ids = append(ids, node.ID)
		for _, e := range node.Readers() {
			reached[e.Node] = reached[e.Node] || !e.With
		}
	}
	return ids
}

// replaces reports whether r's key is null, and is written as n.encoded.
func (n *nullKeys) replaces(r *record.Record, key record.Value) bool {
	return r.Result && key.IsNull() && slices.Contains(n.aggregates, r.Origin)
}

// quotes reports whether r's key is text that needs quotes to keep it apart from n.encoded.
func (n *nullKeys) quotes(r *record.Record, key record.Value) bool {
	return r.Result && n.asText && key.Kind() == record.Text && step.ResemblesNullKey(key.Text()) && slices.Contains(n.aggregates, r.Origin)
}
