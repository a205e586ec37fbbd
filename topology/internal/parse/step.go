package parse

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

var fromOption = spec.Option{Name: "from", Type: spec.Names, Doc: "the source, step or branch to read, or a list to merge"}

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
		p.lostName = true
		p.steps = []*part{{node: &graph.Node{}, at: n, unknown: true}} // for the sinks to default to
		return
	}
	options := stepOptions(p.kinds)
	for i, item := range items {
		m := item.Called("a step").Mapping(options)
		pt := p.readStep(m, strconv.Itoa(i+1))
		p.nameStep(pt, m)
		p.steps = append(p.steps, pt)
	}
}

// readStep reads a step, and names it by its place in the file.
func (p *parser) readStep(m spec.Mapping, place string) *part {
	node := &graph.Node{}
	pt := &part{node: node, at: m.Node, from: m.Get("from"), unknown: true}
	if kind, ok := p.kindOf(m); ok {
		node.Kind, pt.kind, pt.body = kind.Name, m.Key(kind.Name), m.Get(kind.Name)
		p.checkSiblings(m, kind)
		if p.sound(func() { node.Step = kind.Parse(pt.body, scope{p, place, m}) }) {
			node.Traits = node.Step.Traits()
			pt.unknown, pt.reads = false, node.Traits.Reads
		}
	} else {
		p.lostName = p.lostName || !m.IsMapping()
	}

	p.readUpgrade(pt, m)
	readGrace(pt, m)

	// No id that a user can write holds a #.
	node.ID = fmt.Sprintf("%s#%s", node.Kind, place)
	pt.label = fmt.Sprintf("the step on line %d", m.Line())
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

func (p *parser) nameStep(pt *part, m spec.Mapping) {
	node := pt.node
	switch id, _ := m.Get("id").ID(); {
	case id != "":
		node.ID, pt.label, pt.topic = id, fmt.Sprintf("step %q", id), m.Get("id")
		p.declare(pt, id, m.Get("id"))
	case m.Has("id"):
		p.lostName = true
	case isKeyed(node):
		pt.kind.Errorf("%s keeps state, which is stored under the step's id; add id: NAME", node.Kind)
	}
}

func isKeyed(n *graph.Node) bool {
	_, keyed := n.Step.(step.Keyed)
	return keyed
}

// kindOf returns the one kind that a step names.
func (p *parser) kindOf(m spec.Mapping) (step.Kind, bool) {
	var all, written []string
	var found step.Kind
	for _, k := range p.kinds {
		all = append(all, k.Name)
		if m.Has(k.Name) {
			written, found = append(written, k.Name), k
		}
	}
	switch {
	case !m.Sound: // the unknown key was the kind, or is the cause of there being two
	case len(written) == 0:
		m.Errorf("this step does nothing; add one of %s", spec.Join(all, "or"))
	case len(written) > 1:
		m.Errorf("this step has %s; give each a step of its own, after a dash", spec.Join(written, "and"))
	}
	return found, len(written) == 1
}
