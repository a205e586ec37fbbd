package rewrite

import (
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// partitioning is the key by which the head of a segment split a stream, and where that key is to be found now. It
// is nil for a stream of which nothing is known, or that comes from several segments, and is never changed.
type partitioning struct {
	source *graph.Source
	head   *graph.Node
	// parts has, for each part of the key, the expressions that give its value, by their canonical spelling.
	parts []aliases
}

type aliases map[string]*expr.Expr

func partsOf(key []*expr.Expr) []aliases {
	parts := make([]aliases, len(key))
	for i, e := range key {
		parts[i] = aliases{e.String(): e}
	}
	return parts
}

func (a aliases) has(e *expr.Expr) bool { return a[e.String()] != nil }

// placeShuffles sets Shuffled on each keyed step whose input is not yet partitioned by its key. The two key
// encodings give one value different slots, so a step does not share the shuffle of a step that has the other.
func placeShuffles(g *graph.Graph, typedKeys map[string]bool) {
	arriving := map[*graph.Node]*partitioning{}
	send := func(p *partitioning, edges []graph.Edge) {
		for _, e := range edges {
			if e.With {
				continue
			}
			if earlier, merges := arriving[e.Node]; merges {
				arriving[e.Node] = earlier.meet(p)
			} else if e.Node != nil {
				arriving[e.Node] = p
			}
		}
	}
	for _, s := range g.Sources {
		var p *partitioning
		if len(s.KeyedBy) > 0 {
			p = &partitioning{source: s, parts: partsOf(s.KeyedBy)}
		}
		send(p, s.Readers)
	}
	for _, n := range g.Nodes {
		p := arriving[n]
		delete(arriving, n)
		switch _, keyed := n.Step.(step.Keyed); {
		case n.Traits.InPlace:
		case keyed && n.Traits.ByText:
			n.Shuffled = true
			p = nil
		case keyed && (!p.serves(n.Traits.Key) || n.AlwaysOneRow() || p.head != nil && typedKeys[p.head.ID] != typedKeys[n.ID]):
			n.Shuffled = true
			p = &partitioning{head: n, parts: partsOf(n.Traits.Key)}
		}
		send(p.through(n.Traits), n.Readers())
	}
}

// serves reports whether state under key can stay where the stream is. In a source's partitions it is enough that a
// group is never split. Shards are moved by slot, which is a hash of the whole key, so there the key must be the same.
func (p *partitioning) serves(key []*expr.Expr) bool {
	switch {
	case p == nil:
		return false
	case p.head != nil:
		return slices.EqualFunc(p.parts, key, aliases.has)
	}
	for _, part := range p.parts {
		if !slices.ContainsFunc(key, part.has) {
			return false
		}
	}
	return true
}

// meet returns what holds for the merge of two streams.
func (p *partitioning) meet(q *partitioning) *partitioning {
	if p == nil || q == nil || p.source != q.source || p.head != q.head {
		return nil
	}
	both := &partitioning{source: p.source, head: p.head}
	for i, part := range p.parts {
		common := maps.Clone(part)
		maps.DeleteFunc(common, func(spelling string, _ *expr.Expr) bool { return q.parts[i][spelling] == nil })
		both.parts = append(both.parts, common)
	}
	return both
}

// through returns what holds for the output of a step.
func (p *partitioning) through(t step.Traits) *partitioning {
	replaces := t.Replaces || t.Opaque || slices.ContainsFunc(t.Body, loses)
	if p == nil || len(t.Sets)+len(t.Drops) == 0 && !replaces && !t.CreatesRecords {
		return p
	}
	edited := map[*record.Field]bool{}
	for _, f := range slices.Concat(t.Sets, t.Drops) {
		edited[f] = true
	}
	changed := func(_ string, e *expr.Expr) bool {
		return t.CreatesRecords || t.Opaque || e.Whole() ||
			slices.ContainsFunc(e.Fields(), func(use expr.Use) bool { return replaces || edited[use.Field] })
	}
	copies := map[string][]*record.Field{}
	for f, e := range t.Copies {
		copies[e.String()] = append(copies[e.String()], f)
	}

	out := &partitioning{source: p.source, head: p.head}
	for _, part := range p.parts {
		after := maps.Clone(part)
		maps.DeleteFunc(after, changed)
		for spelling := range part {
			for _, f := range copies[spelling] {
				e := expr.OfField(f)
				after[e.String()] = e
			}
		}
		if len(after) == 0 {
			return nil
		}
		out.parts = append(out.parts, after)
	}
	return out
}

// loses reports whether a step inside another can take fields away.
func loses(inner step.Inner) bool {
	t := inner.Step.Traits()
	return t.Replaces || len(t.Drops) > 0 || slices.ContainsFunc(t.Body, loses)
}
