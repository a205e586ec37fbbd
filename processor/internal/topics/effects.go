package topics

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/graph"
)

// effects says, a line each, what the edit does to the sources, the keyed steps and the sinks of updating streams.
func (e *edit) effects() (lines []string) {
	for _, source := range e.graph.Sources {
		effect := "keeps its offsets in " + source.Topic
		switch {
		case source.Table == graph.Global:
			effect = "has a copy of " + source.Topic + " on each instance"
		case e.old.Sources[source.Topic] == 0:
			effect = "is new, and reads " + source.Topic + " from its `start`"
		case slices.Contains(e.rebuilder.refills, source.Topic):
			effect += ", and first reads it again up to them, to store its rows"
		}
		lines = append(lines, "source "+source.Name+": "+effect)
	}
	for _, node := range keyedSteps(e.graph) {
		effect := e.effect(node)
		if e.rebuilder.replay[node.ID] && !e.refused[node] {
			effect += "; sends its rows again"
		}
		lines = append(lines, e.label(node)+": "+effect)
	}
	for _, id := range e.unneeded {
		lines = append(lines, "the state "+id+": is no longer needed, and is deleted")
	}
	for _, topic := range slices.Sorted(maps.Keys(e.next.Sinks)) {
		if effect := e.effectOnSink(topic); effect != "" {
			lines = append(lines, "sink "+topic+": "+effect)
		}
	}
	for _, id := range e.orphans {
		lines = append(lines, "step "+id+": refused, since its state would be orphaned")
	}
	return lines
}

// label names a step. One that the file does not have goes by what it is for.
func (e *edit) label(node *graph.Node) string {
	if topic := topicOf(node); topic != "" {
		return "the stored rows of sink " + topic
	}
	if storedTopic(e.graph, node) != "" {
		return "the stored " + node.Kind + " of source " + node.Blame
	}
	return "step " + node.ID
}

func (e *edit) effectOnSink(topic string) string {
	was, written := e.old.Sinks[topic]
	samePath := func(a, b Feed) bool { return slices.Equal(a.Path, b.Path) }
	switch {
	case slices.Contains(e.staleSinks, topic):
		return "refused, since it would keep rows that no longer exist"
	case e.rebuilds() && e.rebuilder.rewritten[topic] && written:
		return "gets the current rows again, and tombstones for the keys that no longer have one"
	case e.rebuilds() && e.rebuilder.rewritten[topic]:
		return "gets the current rows"
	case written && !slices.EqualFunc(was.Feeds, e.next.Sinks[topic].Feeds, samePath):
		return "keeps each row as it was written, until that row next changes"
	}
	return ""
}

func (e *edit) effect(node *graph.Node) string {
	was, kept := e.before(node)
	whose := "its state"
	if from := e.predecessors[node]; from != node.ID && node.Added == "" {
		whose = "the state of " + from
	}
	switch {
	case e.refused[node]:
		return "refused, since it cannot use " + whose
	case e.rebuilder.why[node.ID] != "":
		return "is rebuilt, since " + e.rebuilder.why[node.ID]
	case was.Name == "" && e.rebuilds() && e.graph.Rebuild.Fill[node]:
		return "is new, and is filled from the current rows"
	case !kept && e.rebuilds() && e.graph.Rebuild.Fill[node]:
		return "loses " + whose + ", and is filled from the current rows"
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
