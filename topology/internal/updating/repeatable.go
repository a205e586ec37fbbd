package updating

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/repeatable"
)

// makeRepeatable has a stateless step store its outputs, if it takes retractions and may answer differently twice.
func (p *planner) makeRepeatable(n *graph.Node, in stream) {
	if in.mode != step.Retractions || !repeatable.Needed(n.Step) {
		return
	}
	c := repeatable.Config{Step: n.Step.(step.Stateless), FinalAfter: in.finalAfter}
	c.Key, c.InPlace = in.originKey()
	setStep(p.graph, n, repeatable.New(c))
	n.Added = "stores its outputs for each live row, since it may answer differently when the row is taken back"
	n.StateAdded = true
	if strings.Contains(n.ID, "#") {
		n.Blame = n.ID
		n.ID = p.derivedID(n)
	}
}

// originKey returns expressions that give the key under which the stream's origin keeps a row, if there are such.
func (s stream) originKey() (key []*expr.Expr, ok bool) {
	if s.origin == nil || s.events || s.origin.Traits.ByText {
		return nil, false
	}
	t := s.origin.Traits
	for _, part := range t.Key {
		if part.IsKey() && t.KeyIsIdentity && !t.CreatesRecords {
			key = append(key, part)
			continue
		}
		var found *record.Field
		for f, i := range s.identity {
			copied := t.Copies[t.Identity[i]]
			if copied != nil && copied.String() == part.String() && (found == nil || f.Name < found.Name) {
				found = f
			}
		}
		if found == nil {
			return nil, false
		}
		key = append(key, expr.OfField(found))
	}
	return key, true
}

// derivedID names a step that has no id after the step that made its rows, its kind and its table. Unlike its position,
// these stay when other steps are added.
func (p *planner) derivedID(n *graph.Node) string {
	maker, _, _ := strings.Cut(p.storeBefore(n).ID, ".")
	what := n.Kind
	if len(n.Traits.Globals) > 0 {
		what += "-" + n.Traits.Globals[0]
	}
	return p.freeID(shortened(maker) + "." + shortened(what))
}

// shortened leaves room in a topic's name for the rest of it.
func shortened(name string) string {
	const longest, kept = 50, 32
	return truncateWithHash(name, longest, kept)
}

// truncateWithHash replaces a name that is over longest with its first kept characters and a hash of all of it.
func truncateWithHash(name string, longest, kept int) string {
	if len(name) > longest {
		return fmt.Sprintf("%.*s-%.8x", kept, name, sha256.Sum256([]byte(name)))
	}
	return name
}
