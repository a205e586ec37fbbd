package yaml

import (
	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/topology/internal/check"
)

var fromOption = spec.Option{Name: "from", Type: spec.Names, Doc: "the source, step or branch to read, or a list to merge"}

// readFrom reads the inputs that a step or sink names. The checks resolve them.
func (p *parser) readFrom(pt *check.Part, n spec.Node) {
	if !n.Exists() {
		return
	}
	pt.LostInput = true
	if n.IsEmpty() {
		n.Errorf("from is empty; name a source, a step or a branch")
		return
	}
	items := n.OneOrList()
	p.inputs += len(items)
	if p.inputs > maxInputs {
		if p.inputs-len(items) <= maxInputs {
			n.Errorf("all from lists together pass the limit of %d entries; split the topology", maxInputs)
		}
		return
	}
	pt.LostInput = len(items) == 0
	seen := map[string]bool{}
	for _, item := range items {
		name, readable := spec.ReadScalar(item, "the name of a source, a step or a branch")
		switch {
		case !readable:
			pt.LostInput = true
		case seen[name]:
			item.Errorf("%q stands twice in from, which would double its records; keep one", name)
		default:
			pt.From = append(pt.From, diag.Reference{Name: name, At: item.At()})
		}
		seen[name] = true
	}
}
