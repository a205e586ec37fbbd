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
	// overdueBytes is the output at which a batch that is past its limit stops taking input, even if it has to wait for the
	// commit before it. A slow commit would otherwise make the next one larger and slower.
	overdueBytes = 4 << 20
)

// batcher decides when the open batch ends.
type batcher struct {
	*env
	tasks *taskSet

	batch      batch
	commit     *commit // of the batch before, until it has succeeded or been rolled back
	controller *interval.Controller
}

// batch is the transaction that is being gathered. It obeys the controller, and measures itself for it.
type batch struct {
	opened time.Time // zero while there is no batch
	cut    time.Time // when it must end, whatever the controller says; zero if nothing asks for that
	work   time.Duration
	bytes  int64
	rounds int

	// When the batch before stopped taking input, and when the last commit ended.
	gathered, committed time.Time
}

func (b *batch) open() bool { return !b.opened.IsZero() }

func (b *batch) endBy(end time.Time) {
	if b.open() && (b.cut.IsZero() || end.Before(b.cut)) {
		b.cut = end
	}
}

// uncommitted reports whether any task has done something that is not known to be committed.
func (ba *batcher) uncommitted() bool { return ba.batch.open() || ba.commit != nil }

// include opens the batch if need be, for tasks that are about to have a turn. The interval counts from the end of the
// last gathering, so after a silence a record is committed at once. A fixed one is what the user wants gathered, and
// then counts from that record.
func (ba *batcher) include(tasks []*activeTask, now time.Time) {
	b := &ba.batch
	if ba.FixedInterval && !ba.uncommitted() && now.Sub(b.committed) > firstBatchTime {
		b.gathered = now
	}
	if !b.open() {
		b.opened = now
	}
	if slices.ContainsFunc(tasks, func(r *activeTask) bool { return r.fresh }) {
		b.endBy(now.Add(firstBatchTime))
	}
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// planned returns when the controller would have the open batch end: at due, or while input waits at limit. Both can
// change until the commit before it has ended.
func (ba *batcher) planned() (due, limit time.Time) {
	b := &ba.batch
	d := ba.controller.Decision()
	due = latest(b.gathered.Add(d.Interval), b.committed.Add(min(markerTime, d.Interval)), b.opened)
	return due, due.Add(d.Limit - d.Interval)
}

// limit returns when the open batch ends at the latest.
func (ba *batcher) limit() time.Time {
	_, limit := ba.planned()
	if cut := ba.batch.cut; !cut.IsZero() && cut.Before(limit) {
		return cut
	}
	return limit
}

// overdue reports whether the open batch is to take no more input.
func (ba *batcher) overdue() bool {
	return ba.batch.bytes >= overdueBytes && !ba.edge.Now().Before(ba.limit())
}

// batchEnd returns when the open batch is to be committed, as things stand.
func (ba *batcher) batchEnd() time.Time {
	due, _ := ba.planned()
	limit := ba.limit()
	if limit.Before(due) || slices.ContainsFunc(ba.tasks.running, func(r *activeTask) bool { return r.dirty && (r.task.Firing() || r.waiting() > 0) }) {
		return limit
	}
	return due
}

// closeBatch makes way for the next batch. It returns the measurements of this one, which took input until gathered.
func (ba *batcher) closeBatch(dirty []*activeTask, gathered time.Time) interval.Batch {
	b := &ba.batch
	due, limit := ba.planned()
	measured := interval.Batch{
		Span: gathered.Sub(b.gathered), Work: b.work, Cut: ba.limit().Before(limit) || gathered.Before(due) || b.committed.IsZero(),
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
	*b = batch{rounds: b.rounds, gathered: gathered, committed: b.committed}
	return measured
}

// committed tells the controller of the commit that has succeeded, and returns the measurements of its batch.
func (ba *batcher) committed() interval.Batch {
	b := &ba.batch
	b.committed = ba.commit.ended
	measured := ba.commit.batch
	measured.Commit = b.committed.Sub(b.gathered)
	measured.Overlap = min(b.work, measured.Commit)
	ba.commit = nil
	if used := ba.controller.Decision(); ba.Logger.Enabled(context.Background(), slog.LevelDebug) {
		ba.Logger.Debug("batch committed", "interval_ms", milliseconds(used.Interval), "limit_ms", milliseconds(used.Limit), "phase", used.Phase,
			"reason", used.Reason, "work_ms", milliseconds(measured.Work), "commit_ms", milliseconds(measured.Commit),
			"overlap_ms", milliseconds(measured.Overlap), "backlog_ms", milliseconds(measured.Backlog), "records", measured.Records)
	}
	ba.controller.Observe(measured)
	return measured
}

func milliseconds(d time.Duration) float64 {
	return float64(d.Round(100*time.Microsecond).Microseconds()) / 1000
}

func (ba *batcher) batching() groupview.Batching {
	d := ba.controller.Decision()
	return groupview.Batching{At: ba.edge.Now().UnixMilli(), IntervalMS: milliseconds(d.Interval), Phase: d.Phase, Reason: d.Reason}
}
