package task

import (
	"math"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// Watermarks is a task's progress in event time: what its input has reached, what its steps have made of that, and what
// it has told the shards that it feeds.
type Watermarks struct {
	task *Task

	seen watermark.Progress // of the input, when the steps were last advanced
	made watermark.Progress // of the output, likewise
	sent *watermark.Progress
	// reached is the greatest watermark that the steps have been advanced to. It changes only after a flush barrier.
	reached int64

	interval   int64 // of event time, after which it reports within a batch; zero for never
	unreported int64 // bytes of input
}

// DoubtIdleness is for a task that the instance has just been given. The group may have been down, and the partitions
// that were idle may be full by now, so it waits for them until they say otherwise: see RepeatIdleness.
func (w *Watermarks) DoubtIdleness() {
	if s, ok := w.task.input.(*shard); ok {
		s.upstream.Doubt()
	}
}

// RepeatIdleness has an idle task report so again. It is called whenever tasks may have changed hands.
func (w *Watermarks) RepeatIdleness() {
	if w.seen.Idle && len(w.task.shuffleWriters) > 0 {
		w.seen = watermark.Progress{Watermark: math.MaxInt64}
		w.sent = nil // no input's progress is that
	}
}

// ofInput leaves out time where nothing needs it, so that it is no cause for a transaction.
func (w *Watermarks) ofInput() watermark.Progress {
	p := w.task.input.progress(w.task.context)
	if buffer := w.task.Epochs.buffer; buffer != nil && !w.task.Resharding.Frozen() {
		p = buffer.hold(p)
	}
	if !w.task.segment.Timed {
		return watermark.Progress{Watermark: record.NoTime, Ended: p.Ended, Epochs: p.Epochs}
	}
	return p
}

// Message returns the task's progress as of EndBatch, if it is news. It must reach every shard of every shuffle
// that it feeds, behind the batch's rows and in its transaction.
func (w *Watermarks) Message() (report shuffle.WatermarkMessage, news bool) {
	made := w.made
	made.Epochs = w.task.Epochs.progress()
	made.Rebuilt = w.task.position.Rebuilt
	w.unreported = 0
	if w.task.Resharding.mover != nil {
		made.Epoch = w.task.Resharding.mover.part.Epoch
		made.Shards = w.task.Resharding.mover.part.Shards
	}
	news = w.sent == nil || *w.sent != made
	w.sent = &made
	return shuffle.WatermarkMessage{Segment: w.task.Graph.InputTopic(w.task.segment), Partition: w.task.partition, Progress: made}, news
}

// released reports whether the task has told its receivers not to wait for it.
func (w *Watermarks) released() bool { return w.made.Idle || w.made.Ended != 0 && w.task.context.Close }

// SeeksFloor reports whether the task, as of EndBatch, is waited for again but does not know how far its receivers
// went meanwhile. Until SetFloor says so, it sends every record as a row of its own, which is slow.
func (w *Watermarks) SeeksFloor() bool {
	return w.task.position.Floor == UnknownFloor && w.task.segment.Timed && len(w.task.shuffleWriters) > 0 && !w.released()
}

// SetFloor takes the greatest watermark among the receivers, each as of some time after it heard of the task's return.
func (w *Watermarks) SetFloor(floor int64) { w.task.position.Floor = floor }
