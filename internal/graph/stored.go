package graph

import (
	"cmp"
	"strconv"
)

// FirstStateVersion is that of a step whose file gives none.
const FirstStateVersion = 1

// Stored is what a cluster has recorded of where a keyed step's data goes.
type Stored struct {
	Name string
	// Shuffle stands for Name in the topic of the step's shuffle, unless it is empty.
	Shuffle string
	// Moves counts the edits that have taken the step, with its state, from behind one shuffle to behind another.
	Moves int
	// TypedKeys says that the step's state has the first key encoding, in which 7 and "7" are two groups.
	TypedKeys bool
}

// StoredName returns the name under which a keyed step's topics and local state go. Unlike the id, it survives a
// rename. Only a graph from WithStoredNames knows what a cluster has recorded; any other gives that of a first start.
func (g *Graph) StoredName(n *Node) string {
	if stored, ok := g.stored[n]; ok {
		return stored.Name
	}
	return n.FirstStoredName()
}

// Stored returns what WithStoredNames was given for a step.
func (g *Graph) Stored(n *Node) Stored { return g.stored[n] }

// FirstStoredName returns the stored name that a step gets unless another has had it. No id holds a dot.
func (n *Node) FirstStoredName() string {
	if n.StateVersion > FirstStateVersion {
		return n.ID + ".v" + strconv.Itoa(n.StateVersion)
	}
	return n.ID
}

// WithStoredNames returns a graph that shares all its parts with g, and has these stored names.
func (g *Graph) WithStoredNames(names map[*Node]Stored) *Graph {
	named := *g
	named.stored = names
	return &named
}

// StoredTopics returns the topics that may go by a stored name.
func (g *Graph) StoredTopics(stored string) (changelog, shuffle string) {
	return g.Name + "." + stored + ".changelog", g.Name + "." + stored + ".shuffle"
}

// ShuffleTopic returns the topic that feeds a shuffled step.
func (g *Graph) ShuffleTopic(n *Node) string {
	_, shuffle := g.StoredTopics(cmp.Or(g.stored[n].Shuffle, g.StoredName(n)))
	return shuffle
}

// ChangelogTopic returns the topic that holds a keyed step's state.
func (g *Graph) ChangelogTopic(n *Node) string {
	changelog, _ := g.StoredTopics(g.StoredName(n))
	return changelog
}
