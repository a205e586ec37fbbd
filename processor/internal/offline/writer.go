package offline

import (
	"bytes"
	"cmp"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/task"
)

// The max.message.bytes of a sink under Kafka's defaults, and of the topics that are weir's own.
const (
	sinkBytes = 1048588
	ownBytes  = 8 << 20
)

// sinkFutureMillis is Kafka's default for message.timestamp.after.max.ms, since 4.0.
const sinkFutureMillis = 3_600_000

// topic is a sink, the dead letters, a shuffle or a changelog.
type topic struct {
	name    string
	visible bool      // its records are output
	readers []*runner // of a shuffle, by shard
}

// writer is the task.Writer of all tasks.
type writer struct {
	setup      *task.Setup
	topics     []*topic // by task.Topic.Index
	partitions int32    // of each visible topic
	output     func(topic string, partition int32, m *record.Message)
	queued     int // bytes in all shuffles

	murmur2 kgo.TopicPartitioner
	keyed   kgo.Record
}

// newWriter also fills in setup.Topics, with the topics as weir would create them.
func newWriter(setup *task.Setup, partitions int32, output func(string, int32, *record.Message)) *writer {
	w := &writer{setup: setup, partitions: partitions, output: output, murmur2: kgo.StickyKeyPartitioner(nil).ForTopic("")}
	g := setup.Graph
	setup.Topics = map[string]task.Topic{}
	add := func(name string, visible bool, t task.Topic) {
		t.Index = len(w.topics)
		t.Before = math.MaxInt64
		t.After = cmp.Or(t.After, math.MaxInt64)
		setup.Topics[name] = t
		w.topics = append(w.topics, &topic{name: name, visible: visible && output != nil})
	}
	add(g.DeadLetterTopic(), true, task.Topic{MaxBytes: ownBytes})
	for _, sink := range g.Sinks {
		add(sink.Topic, true, task.Topic{MaxBytes: sinkBytes, Compacted: g.Compacts(sink.Topic), After: sinkFutureMillis})
	}
	for _, node := range g.Nodes {
		add(g.ShuffleTopic(node), false, task.Topic{MaxBytes: ownBytes})
		add(g.ChangelogTopic(node), false, task.Topic{MaxBytes: ownBytes})
	}
	return w
}

func (w *writer) shuffleOf(node *graph.Node) *topic {
	return w.topics[w.setup.Topics[w.setup.Graph.ShuffleTopic(node)].Index]
}

func (w *writer) Place(_ int, key []byte, from int32) int32 { return w.place(key, from, w.partitions) }

func (w *writer) place(key []byte, from, partitions int32) int32 {
	if key == nil {
		return from % partitions
	}
	w.keyed.Key = key
	return int32(w.murmur2.Partition(&w.keyed, int(partitions)))
}

func (w *writer) Write(index int, partition int32, m *record.Message) {
	switch t := w.topics[index]; {
	case t.visible:
		w.output(t.name, partition, m)
	case t.readers != nil:
		w.enqueue(t.readers[partition], bytes.Clone(m.Value))
	}
}

// tell sends the progress of some tasks to every shard of a step.
func (w *writer) tell(node *graph.Node, reports []shuffle.WatermarkMessage) {
	message := shuffle.FormatOf(node).Watermarks(reports)
	for _, r := range w.shuffleOf(node).readers {
		w.enqueue(r, message)
	}
}

func (w *writer) enqueue(r *runner, message []byte) {
	r.queue = append(r.queue, message)
	w.queued += len(message)
}
