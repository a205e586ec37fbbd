package task

import (
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/statestore"
)

// target is what has a binding: a step, the shuffle writer of a shuffled one, or a sink.
type target struct {
	node          *graph.Node
	shuffleWriter bool
	// The sinks of one topic have one binding, since they share a tombstoneBuffer.
	topic string
}

// builder makes an operator of each step of a segment, last first, and hands each the next ones' functions.
type builder struct {
	*Task
	inputs       map[graph.Edge]step.Emit // by reader, and which of its inputs
	updateRanges uint64                   // see numberUpdates
}

func (b *builder) build(shards []*statestore.Shard) (err error) {
	t := b.Task
	t.bindings = map[target]*binding{}
	t.stages = []*stage{{Task: t}}
	t.first.stage = t.stages[0]
	for _, node := range t.segment.Feeds {
		b.shuffleWriter(node)
	}
	t.stores = make([]*store, len(shards))
	for _, node := range slices.Backward(t.segment.Nodes) {
		if at := slices.Index(t.segment.Stores, node); at < 0 {
			b.inputs[graph.Edge{Node: node}] = b.stateless(node)
		} else if t.stores[at], err = b.store(node, shards[at]); err != nil {
			return err
		}
	}
	linkStores(t.segment, t.stores)
	for _, s := range t.stores {
		t.Watermarks.reached = max(t.Watermarks.reached, s.watermark)
	}
	switch source := t.segment.Source; {
	case source == nil:
		t.input, err = newShard(t)
		if err != nil {
			return err
		}
	case source.Table == graph.Stream && !source.Updates():
		t.input = newSource(t, source, b.readers(&t.first, source.Readers))
	default:
		t.input = b.table(source)
	}
	if err := t.rebuild.load(); err != nil {
		return err
	}
	t.Watermarks.interval = b.findWatermarkInterval()
	t.Table = b.tableReader()
	t.Restage(nil)
	return t.failure()
}

func (b *builder) stateless(node *graph.Node) step.Emit {
	stateless := node.Step.(step.Stateless)
	env := b.env(target{node: node})
	switch {
	case node.Traits.EndsUpdates:
		return onlyRetractions(stateless.Build(env), env)
	case node.Modes.In != step.AppendOnly:
		return step.BuildForUpdates(stateless, env)
	}
	return stateless.Build(env)
}

func (b *builder) shuffleWriter(node *graph.Node) {
	at := target{node: node, shuffleWriter: true}
	f := newShuffleWriter(b.binding(at), node)
	keyed := node.Step.(step.Keyed)
	env := explainLateness(b.env(at), lateInPartition)
	env.FirstTask = b.partition == 0
	if env.FirstTask && node.AlwaysOneRow() {
		b.firing.Store(true) // so that it has a batch
		b.Epochs.startsRow = true
	}
	b.shuffleWriters = append(b.shuffleWriters, f)
	f.senders = []step.Sender{keyed.Sender(env, f)}
	b.inputs[graph.Edge{Node: node}] = b.input(node, node.Modes.In, env, f.senders[0])
	env.With = true
	if node.Traits.With != nil {
		f.senders = append(f.senders, keyed.Sender(env, f))
		b.inputs[graph.Edge{Node: node, With: true}] = b.input(node, node.Modes.With, env, f.senders[1])
	}
}

func (b *builder) store(node *graph.Node, shard *statestore.Shard) (*store, error) {
	keyed := node.Step.(step.Keyed)
	env := b.env(target{node: node})
	if node.Modes.Out != step.AppendOnly && !node.Traits.InPlace {
		b.numberUpdates(node, env.Outputs)
	}
	s, err := newStore(b.binding(target{node: node}), node, shard)
	lateAtStep := func(_ *record.Record, err error) error { return b.lateAtStep(node, err) }
	s.newReceiver = func() step.Receiver { return keyed.Receiver(explainLateness(env, lateAtStep), s) }
	s.receiver = s.newReceiver()
	if _, ok := s.receiver.(step.EpochEnder); ok {
		b.endsEpochs = true
	}
	if !node.Shuffled {
		s.sender = keyed.Sender(explainLateness(env, lateInPartition), s)
		b.inputs[graph.Edge{Node: node}] = b.input(node, node.Modes.In, env, s.sender)
	}
	return s, err
}

func (b *builder) binding(at target) *binding {
	if b.bindings[at] == nil {
		b.bindings[at] = &binding{b.first.stage}
	}
	return b.bindings[at]
}

func (b *builder) env(at target) step.Env {
	node := at.node
	binding := b.binding(at)
	env := b.envOf(node.ID, node.Reads, binding)
	env.Packing = node.Packing
	env.WithPacking = node.WithPacking
	env.TypedKeys = b.Graph.Stored(node).TypedKeys
	if head := b.segment.Head; head != nil && node.Traits.InPlace { // its keys must have the slots of the rows
		env.TypedKeys = b.Graph.Stored(head).TypedKeys
	}
	if node.Traits.EndsUpdates {
		b.equipForEvents(&env, binding)
	}
	if node.Blame != "" {
		env.Fail = func(r *record.Record, reason step.Reason, err error) {
			binding.reject(r, fault{step: node.Blame, reason: reason, err: err, counted: node.ID})
		}
	}
	if at.shuffleWriter {
		if b.Optimize {
			env.Projection = node.Projection
			env.PushedFilters = node.PushedFilters
		}
		return env
	}
	for _, edges := range node.Outputs {
		env.Outputs = append(env.Outputs, b.readers(binding, edges))
	}
	return env
}

func (b *builder) envOf(id string, reads []*record.Field, at *binding) step.Env {
	return step.Env{
		ID:               id,
		Fields:           b.Graph.Fields,
		FieldGenerations: b.FieldGenerations[id],
		Reads:            reads,
		Fail: func(r *record.Record, reason step.Reason, err error) {
			at.reject(r, fault{step: id, reason: reason, err: err})
		},
		Skip:           func() { at.tally.add(id, tombstones) },
		Warn:           func(message string, args ...any) { b.Warnings.warn(id, message, args...) },
		HeuristicCheck: func(message string) step.HeuristicCheck { return b.Warnings.heuristicCheck(id, message) },
		TurnOver:       func() bool { return at.turnOver() },
		AddBuffer:      b.addBuffer,
		Took:           b.Timings.of(id),
		Global:         func(name string) step.Global { return b.Globals[name] },
		Inner: func(id string, output step.Emit) step.Env {
			env := b.envOf(id, reads, at)
			env.Outputs = []step.Emit{output}
			return env
		},
	}
}

func (t *Task) addBuffer(buffer *step.Buffer) { t.Buffers = append(t.Buffers, buffer) }

func (t *Task) newBuffer() *step.Buffer { return (&step.Env{AddBuffer: t.addBuffer}).NewBuffer() }

func (b *builder) input(node *graph.Node, mode step.Mode, env step.Env, sender step.Sender) step.Emit {
	emit := withDelay(sender.Record, b.segment.Delays[node])
	if mode == step.Retractions && !node.Traits.PassesUpserts {
		emit = onlyRetractions(emit, env)
	}
	if b.Optimize || mode == step.Retractions { // a flush must not part a change
		return emit
	}
	return func(r *record.Record) {
		emit(r)
		sender.Flush()
	}
}

func (b *builder) readers(from *binding, edges []graph.Edge) step.Emit {
	all := make([]*edge, len(edges))
	for i, e := range edges {
		to := target{node: e.Node, shuffleWriter: e.Node != nil && e.Node.Shuffled}
		if e.Sink != nil {
			to.topic = e.Sink.Topic
		}
		emit := b.rebuild.gate(&edges[i], b.reader(e, b.binding(to)))
		all[i] = &edge{Edge: e, planned: &edges[i], from: from, to: b.binding(to), emit: emit}
	}
	b.edges = append(b.edges, all...)
	if len(all) == 1 {
		return all[0].pass
	}
	return func(r *record.Record) {
		for _, e := range all {
			e.pass(r)
		}
	}
}

func (b *builder) tombstoneBuffer(at *binding, topic string) *tombstoneBuffer {
	for _, buffer := range b.tombstoneBuffers {
		if buffer.at == at {
			return buffer
		}
	}
	buffer := &tombstoneBuffer{at: at, topic: b.Topics[topic].Index, name: topic}
	b.tombstoneBuffers = append(b.tombstoneBuffers, buffer)
	return buffer
}

func (b *builder) reader(e graph.Edge, at *binding) step.Emit {
	input := graph.Edge{Node: e.Node, Sink: e.Sink, With: e.With}
	if e.Sink != nil && b.inputs[input] == nil {
		b.inputs[input] = newSink(at, e.Sink, b.tombstoneBuffer(at, e.Sink.Topic)).write
	}
	emit := b.inputs[input]
	if e.Merge == 0 || e.Sink != nil {
		return emit
	}
	return func(r *record.Record) { // one record may come by several inputs, and each needs a place of its own
		r.PushPlace(e.Merge)
		emit(r)
		r.PopPlace()
	}
}
