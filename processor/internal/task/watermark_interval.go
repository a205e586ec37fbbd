package task

import (
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
)

// Under a backlog one batch can cover many windows. Were progress sent only at its end, a shard would hold all of them
// at once, and write them to its changelog and its disk. So a task also reports each time that it has come about a
// window further, and the shard closes windows as it reads.

// findWatermarkInterval returns zero for a task that holds updates back until its batch ends, since a watermark message must follow them.
func (t *Task) findWatermarkInterval() (watermarkInterval int64) {
	if slices.ContainsFunc(t.segment.Stores, func(n *graph.Node) bool { return n.Traits.Updates }) {
		return 0
	}
	for _, f := range t.shuffleWriters {
		if step := (f.reader.Span() + 1) / 2; step > 0 && (watermarkInterval == 0 || step < watermarkInterval) {
			watermarkInterval = step
		}
	}
	return watermarkInterval
}

// watermarkBytes is the input, for each shard, that pays for a watermark message to all of them.
const watermarkBytes = 4 << 10

// MarkedIdle reports whether this task last told downstream tasks not to wait for it. They may ignore its watermark, so
// its rows must arrive before any other task's watermark in this transaction: see Context.Waking.
func (t *Task) MarkedIdle() bool {
	return len(t.shuffleWriters) > 0 && t.position.Floor == UnknownFloor && (t.sent == nil || t.sent.Idle || t.sent.Ended != 0)
}

// watermarkDue reports whether the task has come a watermark interval further than it last said.
func (t *Task) watermarkDue() bool {
	made := t.made
	return t.watermarkInterval > 0 && t.unreported >= watermarkBytes*int64(t.Sharding.Shards) &&
		made.Watermark != record.NoTime && !made.Idle && made.Ended == 0 && !t.Moves() && !t.MarkedIdle() && !t.context.Waking &&
		made.Watermark-t.watermarkInterval >= t.position.Passed
}

// sendWatermarkEarly sends all rows that are held back, and behind them the task's progress. It is called after a flush barrier.
func (t *Task) sendWatermarkEarly() {
	t.first.passBarrier(&flushBarrier{flush: true})
	t.position.Passed = t.made.Watermark
	report, _ := t.WatermarkMessage()
	for _, f := range t.shuffleWriters {
		m := record.Message{Value: f.format.AppendWatermark(nil, report), Timestamp: t.now}
		for shard := range t.Sharding.Width(f.name) {
			t.out.Write(f.topic, shard, &m)
		}
	}
}
