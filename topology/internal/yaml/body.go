package yaml

import (
	"fmt"

	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

// scope is the file as the step at one place in it sees it.
type scope struct {
	*parser
	place string
	step  spec.Mapping
}

func (sc scope) Step() spec.Mapping { return sc.step }

func (sc scope) Body(n spec.Node) (body []step.Inner) {
	items, _ := sc.items(n, "- set: {name: EXPRESSION}")
	options := stepOptions(sc.kinds)
	for i, item := range items {
		m := item.Called("a step").Mapping(options)
		pt := sc.readStep(m, fmt.Sprintf("%s.%d", sc.place, i+1))
		node := pt.Node
		if id, ok := spec.ReadID(m.Get("id")); ok {
			if err := sc.draft.DeclareInner(id); err != nil {
				m.Get("id").Errorf("%v", err)
			}
			node.ID = id
		}
		if m.Has("from") {
			m.Key("from").Errorf("a step inside a loop reads the one before it; remove `from`")
		}
		switch stateless, ok := node.Step.(step.Stateless); {
		case pt.Unknown:
		case !ok:
			m.Key(node.Kind).Errorf("this %s keeps state by key, which a step inside a loop cannot; a loop takes stateless steps, "+
				"`use` without `by`, and lookups in a table with table: global", node.Kind)
		case node.Traits.EndsUpdates:
			m.Key(node.Kind).Errorf("a step inside a loop sees one record at a time, and no changes; put the %s before or after the loop", node.Kind)
		case len(node.Traits.Branches) > 0:
			m.Key(node.Kind).Errorf("a step inside a loop cannot have branches; put the %s after the loop", node.Kind)
		default:
			body = append(body, step.Inner{ID: node.ID, Kind: node.Kind, Step: stateless})
		}
	}
	return body
}
