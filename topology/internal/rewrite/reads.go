package rewrite

import (
	"math/big"
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// liveness has, for each reader, a bit for each column of its input that it or anything downstream may read.
type liveness struct {
	fields map[int]*record.Field // by column
	needs  map[graph.Edge]*big.Int
}

// pruneReads sets Reads on each source, and on each step that makes records of bytes, in one pass from the sinks backwards.
func pruneReads(g *graph.Graph) {
	l := liveness{fields: map[int]*record.Field{}, needs: map[graph.Edge]*big.Int{}}
	for _, s := range g.Sinks {
		live := new(big.Int)
		l.add(live, s.Key, s.Timestamp)
		for _, h := range s.Headers {
			l.add(live, h.Value)
		}
		l.needs[graph.Edge{Sink: s}] = live
	}
	for _, n := range slices.Backward(g.Nodes) {
		t := n.Traits
		after := l.union(n.Readers())
		live := l.before(t, after)
		l.needs[graph.Edge{Node: n}] = live
		if t.With != nil {
			with := new(big.Int)
			l.add(with, t.With.Reads...)
			for _, f := range n.WithPacking.Fields {
				l.add(with, expr.OfField(f))
			}
			l.needs[graph.Edge{Node: n, With: true}] = with
		}
		if _, keyed := n.Step.(step.Keyed); keyed || t.Opaque || len(t.Body) > 0 {
			if len(t.Body) > 0 {
				l.add(after, t.Reads...) // its steps make records too
			}
			n.Reads = l.list(after.Or(after, live))
		}
	}
	g.Needs = func(e graph.Edge) []*record.Field { return l.list(l.union([]graph.Edge{e})) }
	for _, s := range g.Sources {
		live := l.union(s.Readers)
		l.add(live, s.Time, s.Key)
		s.Reads = l.list(live)
	}
}

// before returns what is live on entry to a step. A body may run never or often, but what it writes before it reads
// is never wanted of the input.
func (l liveness) before(t step.Traits, after *big.Int) *big.Int {
	inside := map[*expr.Expr]bool{}
	own := new(big.Int)
	for _, inner := range t.Body {
		for _, e := range inner.Step.Traits().Reads {
			inside[e] = true
		}
	}
	l.add(own, slices.DeleteFunc(slices.Clone(t.Reads), func(e *expr.Expr) bool { return inside[e] })...)
	live := without(own, t.Binds)
	l.add(live, t.Key...) // a key is evaluated before any name is bound
	switch {
	case len(t.Body) > 0:
		round := live.Or(live, after)
		for _, inner := range slices.Backward(t.Body) {
			round = l.before(inner.Step.Traits(), round)
		}
		live.Or(live, round)
	case !t.Replaces:
		live.Or(live, without(after, slices.Concat(t.Sets, t.Drops)))
	}
	return live
}

func (l liveness) list(live *big.Int) (fields []*record.Field) {
	for column := range live.BitLen() {
		if live.Bit(column) == 1 {
			fields = append(fields, l.fields[column])
		}
	}
	return fields
}

func without(live *big.Int, fields []*record.Field) *big.Int {
	rest := new(big.Int).Set(live)
	for _, f := range fields {
		rest.SetBit(rest, f.Column, 0)
	}
	return rest
}

func (l liveness) add(live *big.Int, exprs ...*expr.Expr) {
	for _, e := range exprs {
		if e == nil {
			continue
		}
		for _, use := range e.Fields() {
			l.fields[use.Field.Column] = use.Field
			live.SetBit(live, use.Field.Column, 1)
		}
	}
}

func (l liveness) union(readers []graph.Edge) *big.Int {
	live := new(big.Int)
	for _, e := range readers {
		live.Or(live, l.needs[graph.Edge{Node: e.Node, Sink: e.Sink, With: e.With}])
	}
	return live
}
