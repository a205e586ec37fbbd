package yaml

import (
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/topology/internal/check"
)

const maxStateVersion = 1_000_000

var upgradeOptions = []spec.Option{
	{Name: "was", Type: spec.Text, Doc: "the id that the step had before a rename, whose state it keeps"},
	{Name: "state_version", Type: spec.Int, Default: "1", Doc: "raise it to start the step with empty state"},
}

// readUpgrade reads what ties a step to the state of an earlier version of the file.
func (p *parser) readUpgrade(pt *check.Part, m spec.Mapping) {
	node := pt.Node
	if !pt.IsKeyed() && !node.Traits.EndsUpdates { // the planner may give that one state
		for _, o := range upgradeOptions {
			if m.Has(o.Name) && !pt.Unknown {
				m.Key(o.Name).Errorf("`%s` is about stored state, and this %s keeps none; remove it", o.Name, node.Kind)
			}
		}
		return
	}
	node.StateVersion = graph.FirstStateVersion
	if version, ok := spec.ReadInt(m.Get("state_version"), graph.FirstStateVersion, maxStateVersion); ok {
		node.StateVersion = version
	}
	was, ok := spec.ReadID(m.Get("was"))
	if !ok || was == "" {
		return
	}
	if id, _ := spec.ReadID(m.Get("id")); id == was {
		m.Get("was").Errorf("`was` names the step's own id; name the id that it had before, or remove it")
	}
	for _, other := range p.draft.Steps {
		if other.Node.Was == was {
			m.Get("was").Errorf("%s already says that it was %q, and only one step can keep that state; remove one `was`", other.Label, was)
		}
	}
	node.Was = was
}
