package updating

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/changes"
)

// planChanges gives a changes step a shuffle, unless it gets each retraction together with the insertion that replaces it.
func (p *planner) planChanges(n *graph.Node, in stream) {
	shuffled, ok := changes.Shuffled(n.Step, in.windowed)
	if !ok || in.origin != nil {
		return
	}
	setStep(p.graph, n, shuffled)
	if strings.Contains(n.ID, "#") {
		n.Blame = n.ID
		n.ID = p.freeID(p.storeBefore(n).ID + "." + n.Kind)
	}
}

// storeBefore returns the nearest keyed step that an updating stream has come through. A step without an id is named
// after that one, so that its topics stay the same when stateless steps are added or removed.
func (p *planner) storeBefore(n *graph.Node) *graph.Node {
	leadsThere := func(e graph.Edge) bool { return e.Node == n }
	for _, from := range slices.Backward(p.graph.Nodes) {
		if from.Modes.Out == step.AppendOnly || !slices.ContainsFunc(from.Readers(), leadsThere) {
			continue
		}
		n = from
		if _, keyed := n.Step.(step.Keyed); keyed {
			break
		}
	}
	return n
}

func (p *planner) freeID(wanted string) string {
	id := wanted
	taken := func(n *graph.Node) bool { return n.ID == id }
	for count := 2; slices.ContainsFunc(p.graph.Nodes, taken); count++ {
		id = wanted + "-" + strconv.Itoa(count)
	}
	return id
}
