package topics

import (
	"maps"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/graph"
)

func keyedSteps(g *graph.Graph) (nodes []*graph.Node) {
	for _, segment := range g.Segments {
		nodes = append(nodes, segment.Stores...)
	}
	return nodes
}

// predecessors returns the id in m of each of g's steps that m knows. A `was` that has yet to have its effect comes
// first, so a step that merely reuses the id is new. One that stores a source's rows goes by the source's topic alone.
func (m Manifest) predecessors(g *graph.Graph) map[*graph.Node]string {
	found := map[*graph.Node]string{}
	claimed := map[string]bool{}
	for _, node := range keyedSteps(g) {
		if _, known := m.Stores[node.Was]; known && m.Renames[node.ID] != node.Was {
			found[node] = node.Was
			claimed[node.Was] = true
		}
	}
	for _, node := range keyedSteps(g) {
		if topic := storedTopic(g, node); topic != "" {
			for id, was := range m.Stores {
				if was.Source == topic && was.Kind == node.Kind {
					found[node] = id
				}
			}
		} else if _, known := m.Stores[node.ID]; known && found[node] == "" && !claimed[node.ID] {
			found[node] = node.ID
		}
	}
	return found
}

// storedTopic returns the topic of the source for which the planner has added a step, or nothing.
func storedTopic(g *graph.Graph, node *graph.Node) string {
	for _, source := range g.Sources {
		if node.Added != "" && node.Blame == source.Name && slices.ContainsFunc(source.Readers, func(e graph.Edge) bool { return e.Node == node }) {
			return source.Topic
		}
	}
	return ""
}

// Resolve returns g with the stored names that its steps have by m, or would get on being deployed. The result may
// have other nodes and segments than g.
func (m Manifest) Resolve(g *graph.Graph) *graph.Graph {
	g = m.resolve(g, nil)
	g.Rebuild = m.Rebuild.on(g)
	return g
}

// resolve takes the steps that are rebuilt, by id. Those for which renamed is true get new stored names, and the others
// only new shuffles, since a shuffle's records are tied to the step's definition.
func (m Manifest) resolve(g *graph.Graph, renamed map[string]bool) *graph.Graph {
	typedKeys := m.typedKeys(g)
	maps.DeleteFunc(typedKeys, func(id string, _ bool) bool { return renamed[id] })
	g = separateEncodings(g, typedKeys)
	taken := m.takenNames()
	stored := map[*graph.Node]graph.Stored{}
	predecessors := m.predecessors(g)
	named := g.WithStoredNames(stored)
	for _, segment := range g.Segments {
		for _, node := range segment.Stores { // a head comes first, so its shuffle has a name when the others ask
			was, known := m.Stores[predecessors[node]]
			newName, rebuilt := renamed[node.ID]
			if !known || newName || !rebuilt && node.StateVersion > was.StateVersion {
				stored[node] = graph.Stored{Name: taken.fresh(node.FirstStoredName())}
				continue
			}
			now := graph.Stored{Name: was.Name, Moves: was.Moves, TypedKeys: typedKeys[node.ID]}
			switch {
			case !node.Shuffled:
			case rebuilt:
				now.Shuffle = taken.fresh(was.Name)
			case was.heads(g):
				now.Shuffle = was.Shuffle
			case slices.Contains(m.RetiredShuffles, was.Name):
				now.Shuffle = taken.fresh(was.Name)
			}
			stored[node] = now
			if was.Input != named.InputTopic(segment) {
				now.Moves++
				stored[node] = now
			}
		}
	}
	return named
}

type nameSet map[string]bool

func (m Manifest) takenNames() nameSet {
	taken := nameSet{}
	for name := range m.Retired {
		taken[name] = true
	}
	for _, name := range m.RetiredShuffles {
		taken[name] = true
	}
	for _, store := range m.Stores {
		taken[store.Name] = true
		taken[store.shuffleName()] = true
	}
	return taken
}

// fresh takes a name, with a number behind it if need be.
func (taken nameSet) fresh(stem string) string {
	name := stem
	for n := 2; taken[name]; n++ {
		name = stem + "." + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}
