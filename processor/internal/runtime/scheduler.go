package runtime

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/sampling"
	"github.com/weirstream/weir/processor/internal/task"
)

// scheduler gives the running tasks their turns.
type scheduler struct {
	*env
	aligner    *aligner
	batcher    *batcher
	membership *membership
	outputs    *outputs
	tables     *shardedTables
	tasks      *taskSet

	sampleGate *sampling.Gate
}

// giveTurns gives a turn to each task that has input or other work, until the batch is due.
func (sc *scheduler) giveTurns() (worked bool, err error) {
	batch := &sc.batcher.batch
	room := &sc.outputs.room
	committing := sc.batcher.commit != nil
	if committing && (room.full(0) || batch.bytes >= maxBatchBytes) || sc.batcher.overdue() {
		return false, nil
	}
	var ready []*activeTask
	batch.rounds++ // a batch that ends midway must not always leave out the same tasks
	for i := range sc.tasks.running {
		r := sc.tasks.running[(i+batch.rounds)%len(sc.tasks.running)]
		has, err := sc.hasWork(r)
		if err != nil {
			return false, err
		}
		if has {
			ready = append(ready, r)
		}
	}
	began := sc.edge.Now()
	ready = sc.aligner.align(ready, began)
	if len(ready) == 0 {
		return false, nil
	}
	sc.noteWaking(ready)
	sc.batcher.include(ready, began)
	limit := sc.batcher.limit()
	err = sc.outputs.pool.each(len(ready), func(w *worker, i int) error {
		now := sc.edge.Now()
		noRoom := room.full(0) && !ready[i].task.Watermarks.MarkedIdle() // the rows of a partition that was idle must not be overtaken
		if i >= len(sc.outputs.pool.workers) && (noRoom || !now.Before(limit)) {
			return nil
		}
		return ready[i].turn(w, room, now)
	})
	now := sc.edge.Now()
	batch.work += now.Sub(began)
	if room.full(0) && !committing { // the end of a commit makes room
		batch.endBy(now)
	}
	for _, r := range ready {
		batch.bytes += r.wrote
		r.wrote = 0
		if r.task.OverBudget() || batch.bytes >= maxBatchBytes {
			batch.endBy(now)
		} else if r.task.Resharding.Frozen() || r.task.Resharding.OwesBarrier() {
			batch.endBy(began.Add(frozenBatchTime))
		} else if r.task.Resharding.UnderWay() {
			batch.endBy(began.Add(copyingBatchTime))
		}
	}
	return true, err
}

// hasWork sets a task's turnInput, and reports whether the task needs a turn.
func (sc *scheduler) hasWork(r *activeTask) (bool, error) {
	r.queue, r.status = r.stream.Peek()
	if r.epoch == cluster.NoEpoch && !r.status.Asked.IsZero() {
		r.epoch = r.status.LeaderEpoch
	}
	r.limit = math.MaxInt64
	r.context = task.Context{Tasks: sc.membership.taskCounts, Epoch: sc.membership.assigned.Epoch()}
	if run := sc.membership.assigned.Run; run != nil {
		r.context.Run = run.ID
		r.context.Close = run.Close
		if r.segment.Source != nil {
			r.limit = run.End(r.input.Name, r.id.Partition)
		}
	}
	if r.parked() || sc.tables.awaitsTable(r.segment) {
		r.holdInput(true)
		return false, nil
	}
	if sc.batcher.commit != nil && r.awaitsCommit() {
		return false, nil
	}
	if r.status.Err != nil && len(r.queue) == 0 {
		if r.stuck { // and has committed since
			return false, sc.skipMissingInput(r)
		}
		return !r.dirty, nil // a commit first: after a freeze, a later owner may rightly have deleted those rows
	}
	ready, err := r.schemas.Ready(r.status.End)
	if err != nil {
		return false, fmt.Errorf("reading %s: %w", r.input.Name, err)
	}
	paused := !r.paused.IsZero() && sc.edge.Now().Before(r.paused)
	waits := !ready || sc.sampleGate.Holds(r.segment.Source, r.queue) || paused
	r.holdInput(waits || r.offset >= r.limit || r.fresh && r.task.Resharding.OwesBarrier())
	if !r.admitRows() {
		return false, nil
	}
	return r.observe() || len(r.queue) > 0 || !r.dirty && (r.fresh && !r.status.Asked.IsZero() || r.task.Resharding.Pending()), nil
}

// skipMissingInput moves a task past a loss in its partition where the user has allowed that, and otherwise says why
// the partition cannot be read.
func (sc *scheduler) skipMissingInput(r *activeTask) error {
	next, err := explainInputError(r.input.Name, r.id.Partition, r.segment.Source != nil, r.status.Err)
	if next < 0 || !sc.SkipMissingInput {
		return err
	}
	if next > r.offset {
		sc.Logger.Warn("skipping input that was deleted before it was read", "topic", r.input.Name, "partition", r.id.Partition,
			"from", r.offset, "to", next-1)
	} else {
		sc.Logger.Warn("going back to where the input was truncated", "topic", r.input.Name, "partition", r.id.Partition,
			"from", r.offset, "to", next)
	}
	r.stream.Close()
	r.cursor = cursor{
		input: r.input, stream: sc.input.Open(r.input, r.id.Partition, next, sc.calls.wake),
		offset: next, epoch: cluster.NoEpoch, committed: min(r.committed, next), ended: r.ended, fresh: true, dirty: r.dirty,
	}
	return nil
}

// noteWaking keeps early watermark messages from overtaking the rows of a partition that was idle, which would make them late.
func (sc *scheduler) noteWaking(ready []*activeTask) {
	waking := slices.ContainsFunc(sc.tasks.running, func(r *activeTask) bool {
		return r.task.Watermarks.MarkedIdle() && (len(r.queue) > 0 || r.offset > r.committed)
	})
	for _, r := range ready {
		r.context.Waking = waking
	}
}

// inputExhausted reports whether a run has nothing more for these source tasks, so that a batch need not wait.
func (sc *scheduler) inputExhausted() bool {
	for _, r := range sc.tasks.running {
		if r.segment.Source != nil && r.offset < r.limit {
			return false
		}
	}
	return sc.membership.assigned.Run != nil
}

// takeSample is the periodic job that samples the sources whose tasks wait for that.
func (sc *scheduler) takeSample() asyncCall {
	if !sc.sampleGate.Due() {
		return nil
	}
	sources := maps.Clone(sc.layout.Sources)
	return func(ctx context.Context) (func() error, error) {
		result, err := sc.sampleGate.Take(ctx, sources)
		return func() error { return sc.sampleGate.Accept(result) }, err
	}
}
