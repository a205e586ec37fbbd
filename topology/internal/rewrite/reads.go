package rewrite

import (
	"math/big"
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
)

// liveness has, for each reader, a bit for each column of its input that it or anything downstream may read.
type liveness struct {
	fields map[int]*record.Field // by column
	needs  map[graph.Edge]*big.Int
}

// pruneReads sets Reads on each source, in one pass from the sinks backwards.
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
		t, live := n.Traits, new(big.Int)
		if !t.Replaces {
			live = l.union(n.Readers())
			for _, f := range slices.Concat(t.Sets, t.Drops) {
				live.SetBit(live, f.Column, 0)
			}
		}
		l.add(live, t.Reads...)
		l.add(live, t.Key...)
		l.needs[graph.Edge{Node: n}] = live
	}
	for _, s := range g.Sources {
		live := l.union(s.Readers)
		l.add(live, s.Time)
		for column := range live.BitLen() {
			if live.Bit(column) == 1 {
				s.Reads = append(s.Reads, l.fields[column])
			}
		}
	}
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
		live.Or(live, l.needs[graph.Edge{Node: e.Node, Sink: e.Sink}])
	}
	return live
}
