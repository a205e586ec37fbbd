package top

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// ranking is what a top has with or without a window.
type ranking struct {
	by      step.By
	n       int
	highest []*expr.Expr
	rank    *record.Field
}

func (k *ranking) traits() step.Traits {
	return step.Traits{
		Reads: slices.Concat(k.by.Exprs(), k.highest), Key: k.by.Exprs(), Sets: []*record.Field{k.rank}, Cost: 1100, Stores: true,
		Orders: k.highest[:1], // the others only break ties
	}
}

// rankOf returns, in buffer's room, bytes that are less for a better record, or else fails r.
func (k *ranking) rankOf(buffer []byte, r *record.Record, env *step.Env) (rank []byte, ok bool) {
	rank = buffer[:0]
	for _, e := range k.highest {
		v, err := e.Eval(r)
		if err != nil {
			env.Fail(r, step.Eval, fmt.Errorf("highest: %w", err))
			return rank, false
		}
		rank = record.AppendSortKey(rank, v)
	}
	if len(rank) > step.MaxKeyBytes {
		env.Fail(r, step.TooLarge, fmt.Errorf("`highest` has %d bytes, and the limit is %d", len(rank), step.MaxKeyBytes))
		return rank, false
	}
	for i, b := range rank {
		rank[i] = ^b
	}
	return r.AppendOrder(rank), true
}

func better(rank, than []byte) bool { return bytes.Compare(rank, than) < 0 }
