package task

import (
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/statestore"
)

// builder fuses a segment: it makes an operator of each step, last first, and hands each the next ones' functions.
type builder struct {
	*Task
	nodes map[*graph.Node]step.Emit
	sinks map[*graph.Sink]step.Emit
}

func (t *Task) build(shards []*statestore.Shard) (err error) {
	b := builder{t, map[*graph.Node]step.Emit{}, map[*graph.Sink]step.Emit{}}
	for _, node := range t.segment.Feeds {
		f := newFeed(t, node)
		f.sender = node.Step.(step.Keyed).Sender(b.env(node, nil), f)
		t.feeds, b.nodes[node] = append(t.feeds, f), b.input(f.sender)
	}
	t.stores = make([]*store, len(shards))
	for _, node := range slices.Backward(t.segment.Nodes) {
		env := b.env(node, node.Outputs)
		keyed, ok := node.Step.(step.Keyed)
		if !ok {
			b.nodes[node] = node.Step.(step.Stateless).Build(env)
			continue
		}
		at := slices.Index(t.segment.Stores, node)
		s := newStore(t, node, shards[at])
		if t.stores[at], s.receiver = s, keyed.Receiver(env, s); !node.Shuffled {
			s.sender = keyed.Sender(env, s)
			b.nodes[node] = b.input(s.sender)
		}
	}
	if source := t.segment.Source; source != nil {
		t.input = newSource(t, source, b.readers(source.Readers))
		return t.failure()
	}
	if t.input, err = newShard(t); err != nil {
		return err
	}
	return t.failure()
}

func (b builder) env(node *graph.Node, outputs [][]graph.Edge) step.Env {
	env := step.Env{
		ID:     node.ID,
		Fields: b.Graph.Fields,
		Lives:  b.Lives[node.ID],
		Fail:   func(r *record.Record, reason step.Reason, err error) { b.reject(r, fault{node.ID, reason, err}) },
		Skip:   func() { b.tally.add(node.ID, tombstones) },
	}
	for _, edges := range outputs {
		env.Outputs = append(env.Outputs, b.readers(edges))
	}
	return env
}

func (b builder) input(sender step.Sender) step.Emit {
	if b.Combine {
		return sender.Record
	}
	return func(r *record.Record) {
		sender.Record(r)
		sender.Flush()
	}
}

func (b builder) readers(edges []graph.Edge) step.Emit {
	emits := make([]step.Emit, len(edges))
	for i, edge := range edges {
		emits[i] = b.reader(edge)
	}
	if len(emits) == 1 {
		return emits[0]
	}
	return func(r *record.Record) {
		for _, emit := range emits {
			emit(r)
		}
	}
}

func (b builder) reader(edge graph.Edge) step.Emit {
	if edge.Sink != nil {
		if b.sinks[edge.Sink] == nil {
			b.sinks[edge.Sink] = newSink(b.Task, edge.Sink).write
		}
		return b.sinks[edge.Sink]
	}
	emit := b.nodes[edge.Node]
	if edge.Merge == 0 {
		return emit
	}
	return func(r *record.Record) { // one record may come by several inputs, and each needs a place of its own
		r.PushPlace(edge.Merge)
		emit(r)
		r.PopPlace()
	}
}
