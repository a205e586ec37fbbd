package runtime

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/interval"
)

const (
	// firstBatchTime bounds the batch in which a task starts, since its results have already waited for a handoff.
	firstBatchTime = 10 * time.Millisecond
	// markerTime is about how long a broker takes, after it has answered a commit, to be ready for the next transaction.
	// A write that comes sooner is put off for 20 ms.
	markerTime = 5 * time.Millisecond
	// maxBatchBytes bounds what a batch writes, and with that what its readers wait for and an abort throws away.
	maxBatchBytes = 256 << 20
)

// batcher decides when the open batch ends.
type batcher struct {
	*env
	tasks *taskSet

	batch      batch
	controller *interval.Controller
}

// batch is the transaction that is being gathered. It obeys the controller, and measures itself for it.
type batch struct {
	// It ends at due, or while input waits at limit. Both are zero while there is no batch.
	due, limit time.Time
	cut        bool // it ends early
	work       time.Duration
	bytes      int64
	rounds     int

	// Of the batch before.
	gathered, committed time.Time
}

func (b *batch) open() bool { return !b.due.IsZero() }

// include opens the batch if need be, for tasks that are about to have a turn. The interval counts from the end of the
// last gathering, so after a silence a record is committed at once. A fixed one is what the user wants gathered, and
// then counts from that record.
func (b *batch) include(tasks []*activeTask, d interval.Decision, fixed bool, now time.Time) {
	if !b.open() {
		if fixed && now.Sub(b.committed) > firstBatchTime {
			b.gathered = now
		}
		b.due = latest(b.gathered.Add(d.Interval), b.committed.Add(min(markerTime, d.Interval)), now)
		b.limit = b.due.Add(d.Limit - d.Interval)
	}
	if slices.ContainsFunc(tasks, func(r *activeTask) bool { return r.fresh }) {
		b.endBy(now.Add(firstBatchTime))
	}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func (b *batch) endBy(end time.Time) {
	if end.Before(b.due) {
		b.due = end
		b.cut = true
	}
	if end.Before(b.limit) {
		b.limit = end
		b.cut = true
	}
}

// batchEnd returns when the open batch is to be committed, as things stand.
func (ba *batcher) batchEnd() time.Time {
	if slices.ContainsFunc(ba.tasks.running, func(r *activeTask) bool { return r.dirty && (r.task.Firing() || r.waiting() > 0) }) {
		return ba.batch.limit
	}
	return ba.batch.due
}

// closeBatch tells the controller of a batch that was gathered until some time, and has now been committed.
func (ba *batcher) closeBatch(dirty []*activeTask, gathered time.Time) {
	b := &ba.batch
	now := ba.edge.Now()
	measured := interval.Batch{
		Span: gathered.Sub(b.gathered), Work: b.work, Commit: now.Sub(gathered), Cut: b.cut || gathered.Before(b.due) || b.committed.IsZero(),
	}
	tasks := make([]interval.Task, len(dirty))
	for i, r := range dirty {
		end := r.end()
		tasks[i] = interval.Task{Arrived: end - r.arrived, Processed: r.offset - r.committed, Waiting: r.waiting(), Turns: r.turns}
		r.arrived = end
		r.turns = 0
		if r.fresh { // what it found was there before
			tasks[i].Arrived = 0
		}
	}
	measured.Weigh(tasks)
	if used := ba.controller.Decision(); ba.Logger.Enabled(context.Background(), slog.LevelDebug) {
		ba.Logger.Debug("batch committed", "interval_ms", milliseconds(used.Interval), "limit_ms", milliseconds(used.Limit), "phase", used.Phase,
			"reason", used.Reason, "work_ms", milliseconds(measured.Work), "commit_ms", milliseconds(measured.Commit),
			"backlog_ms", milliseconds(measured.Backlog), "records", measured.Records)
	}
	ba.controller.Observe(measured)
	*b = batch{rounds: b.rounds, gathered: gathered, committed: now}
}

func milliseconds(d time.Duration) float64 {
	return float64(d.Round(100*time.Microsecond).Microseconds()) / 1000
}

func (ba *batcher) batching() groupview.Batching {
	d := ba.controller.Decision()
	return groupview.Batching{At: ba.edge.Now().UnixMilli(), IntervalMS: milliseconds(d.Interval), Phase: d.Phase, Reason: d.Reason}
}
