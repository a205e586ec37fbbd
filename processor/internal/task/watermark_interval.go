package task

import (
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// Under a backlog one batch can cover many windows. Were progress sent only at its end, a shard would hold all of them
// at once, and write them to its changelog and its disk. So a task also reports each time that it has come about a
// window further, and the shard closes windows as it reads.

// findWatermarkInterval returns zero for a task that holds updates back until its batch ends, since a watermark message must follow them.
func (b *builder) findWatermarkInterval() (watermarkInterval int64) {
	if slices.ContainsFunc(b.segment.Stores, func(n *graph.Node) bool { return n.Modes.Out != step.AppendOnly || n.TakesRetractions() }) {
		return 0
	}
	for _, f := range b.shuffleWriters {
		if half := (f.reader.Span() + 1) / 2; half > 0 && (watermarkInterval == 0 || half < watermarkInterval) {
			watermarkInterval = half
		}
	}
	return watermarkInterval
}

// watermarkBytes is the input, for each shard, that pays for a watermark message to all of them.
const watermarkBytes = 4 << 10

// MarkedIdle reports whether this task last told downstream tasks not to wait for it. They may ignore its watermark, so
// its rows must arrive before any other task's watermark in this transaction: see Context.Waking.
func (w *Watermarks) MarkedIdle() bool {
	return len(w.task.shuffleWriters) > 0 && w.task.position.Floor == UnknownFloor && (w.sent == nil || w.sent.Idle || w.sent.Ended != 0)
}

// due reports whether the task has come a watermark interval further than it last said.
func (w *Watermarks) due() bool {
	made := w.made
	return w.interval > 0 && w.unreported >= watermarkBytes*int64(w.task.Sharding.Shards) &&
		made.Watermark != record.NoTime && !made.Idle && made.Ended == 0 &&
		!w.task.Resharding.Frozen() && !w.MarkedIdle() && !w.task.context.Waking &&
		made.Watermark-w.interval >= w.task.position.Passed
}

// sendEarly sends all rows that are held back, and behind them the task's progress. It is called after a flush barrier.
func (w *Watermarks) sendEarly() {
	w.task.first.passBarrier(&flushBarrier{flush: true})
	w.task.position.Passed = w.made.Watermark
	report, _ := w.Message()
	w.broadcast(report)
}

// sendEpochsEarly repeats the task's last progress with the epochs that it has closed since. A shard that has been
// through a reshard since must first say so, or the shards that have its slots would not be waited for.
func (w *Watermarks) sendEpochsEarly() {
	mover := w.task.Resharding.mover
	if w.sent == nil || mover != nil && mover.part.Epoch != w.sent.Epoch {
		return
	}
	w.sent.Epochs = w.task.Epochs.progress()
	w.broadcast(shuffle.WatermarkMessage{Segment: w.task.Graph.InputTopic(w.task.segment), Partition: w.task.partition, Progress: *w.sent})
}

func (w *Watermarks) broadcast(report shuffle.WatermarkMessage) {
	for _, f := range w.task.shuffleWriters {
		m := record.Message{Value: f.format.AppendWatermark(nil, report), Timestamp: w.task.now}
		for shard := range w.task.Sharding.Width(f.name) {
			w.task.out.Write(f.topic, shard, &m)
		}
	}
}
