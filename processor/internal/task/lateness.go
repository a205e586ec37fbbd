package task

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// storeTime is where a store stands in the flow of watermarks through its segment.
type storeTime struct {
	delay   int64    // see graph.Segment.Delays; zero behind a shuffle, whose reports are delayed as they are heard
	earlier []*store // those whose output reaches it
	// reported says that the task's progress waits for it. It does not where its output only goes to sinks, and others go on to a shuffle.
	reported bool
	passed   int64 // the watermark that it last passed on
}

// linkStores fills in the storeTime of a segment's stores.
func linkStores(segment *graph.Segment, stores []*store) {
	for _, s := range stores {
		downstream := s.node.Downstream()
		s.delay = segment.Delays[s.node]
		s.reported = len(segment.Feeds) == 0 || slices.ContainsFunc(segment.Feeds, func(n *graph.Node) bool { return downstream[n] })
		for _, later := range stores {
			if downstream[later.node] {
				later.earlier = append(later.earlier, s)
			}
		}
	}
}

// due returns the watermark that the store can go on to, given that of the segment's input.
func (s *storeTime) due(input int64) int64 {
	for _, earlier := range s.earlier {
		input = min(input, earlier.passed)
	}
	return watermark.Delayed(input, s.delay)
}

// withDelay hands each record to emit with its watermark delayed.
func withDelay(emit step.Emit, delay int64) step.Emit {
	if delay == 0 {
		return emit
	}
	return func(r *record.Record) {
		carried := r.Watermark
		r.Watermark = watermark.Delayed(carried, delay)
		emit(r)
		r.Watermark = carried
	}
}

// explainLateness returns env with a Fail that adds to the error of each late record.
func explainLateness(env step.Env, explain func(*record.Record, error) error) step.Env {
	fail := env.Fail
	env.Fail = func(r *record.Record, reason step.Reason, err error) {
		if reason == step.Late {
			err = explain(r, err)
		}
		fail(r, reason, err)
	}
	return env
}

// movedBy adds to the error of a late record which record moved the watermark. offset may be unknownOffset.
func movedBy(err error, topic string, partition int32, offset int64) error {
	if offset == unknownOffset {
		return fmt.Errorf("%w; the watermark came from %s, partition %d", err, topic, partition)
	}
	return fmt.Errorf("%w; the record at offset %d of %s, partition %d, moved the watermark", err, offset, topic, partition)
}

// lateInPartition explains a record that the watermark of its own partition had passed.
func lateInPartition(r *record.Record, err error) error {
	if r.SinceNewest == 0 {
		return movedBy(err, r.Topic, r.Partition, unknownOffset)
	}
	return movedBy(err, r.Topic, r.Partition, r.Offset-r.SinceNewest)
}

// lateAtStep explains a record that was on time in its own partition, but found its step further on. Behind several
// shuffles, it can name only the shard that the step followed.
func (t *Task) lateAtStep(node *graph.Node, err error) error {
	if s, ok := t.input.(*shard); ok && node == t.segment.Head {
		topic, partition, progress, found := s.upstream.Reached(s.head.watermark)
		if found {
			return movedBy(err, topic, int32(partition), progress.AfterNewest-1)
		}
	}
	return fmt.Errorf("%w; the step went on while the record's partition was idle, or its windows were closed on request", err)
}
