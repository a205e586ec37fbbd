package task

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/statestore"
)

// Query returns what a step.Queryable of the task's segment holds under a sender's key. It is called between turns, and
// sees all that they have written, committed or not.
func (t *Task) Query(node *graph.Node, key []byte) (step.Answer, error) {
	s := t.stores[slices.Index(t.segment.Stores, node)]
	defer s.Release()
	env := step.Env{ID: node.ID, Fields: t.Graph.Fields, FieldGenerations: t.FieldGenerations[node.ID], Reads: node.Reads}
	env.TypedKeys = t.Graph.Stored(node).TypedKeys
	answer, err := step.Ask(node.Step.(step.Queryable), env, peeker{s}, append(binary.BigEndian.AppendUint16(nil, shuffle.Slot(key)), key...))
	return answer, cmp.Or(s.Err(), s.damage(err))
}

// peeker reads past the cache, which queries for absent keys would otherwise fill.
type peeker struct{ *store }

func (p peeker) ScanTimers(deadline int64, key []byte, visit func(deadline int64, key, value []byte) bool) {
	p.Shard.ScanTimers(deadline, key, func(t statestore.Item) bool { return visit(t.Deadline, t.Key, t.Value) })
}

func (p peeker) Get(key []byte) []byte { return p.Peek(key) }
