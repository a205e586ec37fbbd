package topics

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/graph"
)

// effects says, a line each, what the edit does to the sources and the keyed steps.
func (e *edit) effects() (lines []string) {
	for _, source := range e.graph.Sources {
		effect := "keeps its offsets in " + source.Topic
		switch {
		case source.Table == graph.Global:
			effect = "loads all of " + source.Topic
		case e.old.Sources[source.Topic] == 0:
			effect = "is new, and reads " + source.Topic + " from its `start`"
		}
		lines = append(lines, "source "+source.Name+": "+effect)
	}
	for _, node := range keyedSteps(e.graph) {
		lines = append(lines, "step "+node.ID+": "+e.effect(node))
	}
	for _, id := range e.orphans {
		lines = append(lines, "step "+id+": refused, since its state would be orphaned")
	}
	return lines
}

func (e *edit) effect(node *graph.Node) string {
	was, kept := e.before(node)
	whose := "its state"
	if from := e.predecessors[node]; from != node.ID {
		whose = "the state of " + from
	}
	switch {
	case e.refused[node]:
		return "refused, since it cannot use " + whose
	case was.Name == "":
		return "is new, and starts empty"
	case !kept:
		return fmt.Sprintf("loses %s and starts empty, since state_version goes from %d to %d", whose, was.StateVersion, node.StateVersion)
	}
	effect := "keeps " + whose
	now := e.next.Stores[node.ID]
	if added := lacking(now.Parts, was.Parts); added != "" {
		effect += "; adds " + added + ", " + newParts(node)
	}
	if lost := lacking(was.Parts, now.Parts); lost != "" {
		effect += "; loses " + lost
	}
	if was.Input != now.Input {
		effect += "; moves from behind " + was.Input + " to behind " + now.Input
	} else if !slices.Equal(was.Carries, now.Carries) {
		effect += "; its shuffle carries other fields"
	}
	return effect
}

// newParts says what the results of a step have in the fields that an edit adds.
func newParts(node *graph.Node) string {
	if node.Traits.Windowed {
		return "null in windows that are open"
	}
	return "counting from now on"
}

// lacking formats the parts that other does not have.
func lacking(parts, other map[string]int) string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if _, ok := other[name]; !ok {
			names = append(names, "`"+name+"`")
		}
	}
	return strings.Join(names, ", ")
}
