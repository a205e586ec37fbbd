package topics

import "github.com/weirstream/weir/internal/graph"

// keyEncoding is the Store.KeyEncoding of every step that starts empty: a number or a boolean has the key of its text.
// A step that was stored before this encoding has none in the manifest, and keeps its typed keys for as long as its state.
const keyEncoding = 2

// typedKeys returns, by id, the steps of g that go on from state with typed keys.
func (m Manifest) typedKeys(g *graph.Graph) map[string]bool {
	typed := map[string]bool{}
	for node, id := range m.predecessors(g) {
		was := m.Stores[id]
		typed[node.ID] = was.KeyEncoding < keyEncoding && node.StateVersion <= was.StateVersion
	}
	return typed
}

// separateEncodings returns g, planned again if any step would share the shuffle of a step with another key encoding.
// That shuffle would send some of its keys to a shard that does not own their slot.
func separateEncodings(g *graph.Graph, typedKeys map[string]bool) *graph.Graph {
	for _, segment := range Shuffles(g) {
		for _, node := range segment.Stores {
			if typedKeys[node.ID] != typedKeys[segment.Head.ID] {
				return g.Replan(g, typedKeys)
			}
		}
	}
	return g
}
