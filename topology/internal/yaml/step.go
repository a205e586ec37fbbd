package yaml

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/topology/internal/check"
)

func stepOptions(kinds []step.Kind) []spec.Option {
	options := []spec.Option{{Name: "id", Type: spec.Text, Doc: "the name of the step and of its state"}, fromOption, graceOption}
	options = append(options, upgradeOptions...)
	for _, k := range kinds {
		options = append(options, spec.Option{Name: k.Name, Type: k.Type, Options: k.Options, Doc: k.Doc})
		options = append(options, k.Siblings...)
	}
	return options
}

func (p *parser) readSteps(n spec.Node) {
	items, ok := p.items(n, "- filter: EXPRESSION")
	if !ok {
		p.draft.LostName = true
		p.draft.Steps = []*check.Part{{Node: &graph.Node{}, At: n.At(), Unknown: true}} // for the sinks to default to
		return
	}
	options := stepOptions(p.kinds)
	for i, item := range items {
		m := item.Called("a step").Mapping(options)
		pt := p.readStep(m, strconv.Itoa(i+1))
		p.nameStep(pt, m)
		p.readFrom(pt, m.Get("from"))
		if !pt.Unknown {
			pt.Node.Text = m.Canonical(leavesRowsAlone)
		}
		p.draft.Steps = append(p.draft.Steps, pt)
	}
}

// leavesRowsAlone reports whether an option of a step has no effect on what the step makes of a row. Names of other parts
// count as such, since the graph says what they stand for.
func leavesRowsAlone(under, option string) bool {
	switch under {
	case "", "steps":
		return slices.Contains([]string{"id", "from", "was", "state_version", "grace"}, option)
	case "aggregate", "join", "lookup":
		return slices.Contains([]string{"with", "table", "ttl"}, option)
	}
	return false
}

// readStep reads a step, and names it by its place in the file.
func (p *parser) readStep(m spec.Mapping, place string) *check.Part {
	node := &graph.Node{}
	pt := &check.Part{Node: node, At: m.At(), Unknown: true}
	if kind, ok := p.kindOf(m); ok {
		body := m.Get(kind.Name)
		node.Kind = kind.Name
		pt.KindAt = m.Key(kind.Name).At()
		pt.BodyAt = body.At()
		p.checkSiblings(m, kind)
		if p.sound(func() { node.Step = kind.Parse(body, scope{p, place, m}) }) {
			node.Traits = node.Step.Traits()
			pt.Unknown = false
			pt.Reads = node.Traits.Reads
		}
		if len(node.Traits.Drops) > 0 {
			pt.DropAt = body.ItemPositions()
		}
	} else {
		p.draft.LostName = p.draft.LostName || !m.IsMapping()
	}

	p.readUpgrade(pt, m)
	readGrace(pt, m)

	// No id that a user can write holds a #.
	node.ID = fmt.Sprintf("%s#%s", node.Kind, place)
	pt.Label = fmt.Sprintf("the step on line %d", m.Line())
	return pt
}

// checkSiblings reports the keys that may stand beside another kind, but not beside this one.
func (p *parser) checkSiblings(m spec.Mapping, kind step.Kind) {
	for _, other := range p.kinds {
		for _, sibling := range other.Siblings {
			same := func(o spec.Option) bool { return o.Name == sibling.Name }
			switch {
			case !m.Sound || !m.Has(sibling.Name) || slices.ContainsFunc(kind.Siblings, same):
			case slices.ContainsFunc(kind.Options, same):
				m.Key(sibling.Name).Errorf("`%s` stands beside %s; indent it under that key", sibling.Name, kind.Name)
			default:
				m.Key(sibling.Name).Errorf("`%s` goes with %s, and this step is a %s; remove it", sibling.Name, other.Name, kind.Name)
			}
		}
	}
}

func (p *parser) nameStep(pt *check.Part, m spec.Mapping) {
	node := pt.Node
	switch id, _ := spec.ReadID(m.Get("id")); {
	case id != "":
		node.ID = id
		pt.Label = fmt.Sprintf("step %q", id)
		pt.TopicAt = m.Get("id").At()
		pt.BadName = !spec.IsID(id)
		p.draft.Declare(pt, diag.Reference{Name: id, At: pt.TopicAt}, p.file.Report)
	case m.Has("id"):
		p.draft.LostName = true
	case pt.IsKeyed():
		m.Key(node.Kind).Errorf("%s keeps state, which is stored under the step's id; add id: NAME", node.Kind)
	}
}

// kindOf returns the one kind that a step names.
func (p *parser) kindOf(m spec.Mapping) (step.Kind, bool) {
	var all, written []string
	var found step.Kind
	for _, k := range p.kinds {
		all = append(all, k.Name)
		if m.Has(k.Name) {
			written = append(written, k.Name)
			found = k
		}
	}
	switch {
	case !m.Sound: // the unknown key was the kind, or is the cause of there being two
	case len(written) == 0:
		m.Errorf("this step does nothing; add one of %s", diag.Join(all, "or"))
	case len(written) > 1:
		m.Errorf("this step has %s; give each a step of its own, after a dash", diag.Join(written, "and"))
	}
	return found, len(written) == 1
}
