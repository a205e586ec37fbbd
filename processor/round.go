package processor

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/task"
)

// round gives a turn to each task that has input or other work, until the batch is due.
func (in *instance) round() (worked bool, err error) {
	if !in.batch.open() && in.producer.Throttled() {
		return false, nil
	}
	var ready []*running
	in.batch.rounds++ // a batch that ends midway must not always leave out the same tasks
	for i := range in.running {
		r := in.running[(i+in.batch.rounds)%len(in.running)]
		has, err := in.hasWork(r)
		if err != nil {
			return false, err
		}
		if has {
			ready = append(ready, r)
		}
	}
	began := time.Now()
	if ready = in.keepAbreast(ready, began); len(ready) == 0 {
		return false, nil
	}
	in.noteWaking(ready)
	in.batch.include(ready, in.pace.Decision(), in.BatchInterval > 0, began)
	err = in.pool.each(len(ready), func(w *worker, i int) error {
		now := time.Now()
		noRoom := in.room.full(0) && !ready[i].task.Unheeded() // the rows of a partition that was idle must not be overtaken
		if i >= len(in.pool.workers) && (noRoom || !now.Before(in.batch.limit)) {
			return nil
		}
		return ready[i].turn(w, &in.room, now)
	})
	now := time.Now()
	in.batch.work += now.Sub(began)
	if in.room.full(0) {
		in.batch.endBy(now)
	}
	for _, r := range ready {
		if in.batch.bytes, r.wrote = in.batch.bytes+r.wrote, 0; r.task.Full() || in.batch.bytes >= maxBatchBytes {
			in.batch.endBy(now)
		} else if r.task.Moves() || r.task.OwesMarker() {
			in.batch.endBy(began.Add(movingBatchTime))
		}
	}
	return true, err
}

func (in *instance) hasWork(r *running) (bool, error) {
	r.queue, r.status = r.stream.Peek()
	if r.epoch == cluster.NoEpoch && !r.status.Asked.IsZero() {
		r.epoch = r.status.LeaderEpoch
	}
	r.limit, r.outlook = math.MaxInt64, task.Outlook{Tasks: in.tasks, Epoch: in.grant.Epoch()}
	if run := in.grant.Run; run != nil {
		if r.outlook.Run, r.outlook.Close = run.ID, run.Close; r.segment.Source != nil {
			r.limit = run.End(r.input.Name, r.id.Partition)
		}
	}
	if in.awaitsTable(r.segment) {
		r.holdInput(true)
		return false, nil
	}
	if r.status.Err != nil && len(r.queue) == 0 {
		if r.stuck { // and has committed since
			return false, in.skipMissingInput(r)
		}
		return !r.dirty, nil // a commit first: after a freeze, a later owner may rightly have deleted those rows
	}
	ready, err := r.schemas.Ready(r.status.End)
	if err != nil {
		return false, fmt.Errorf("reading %s: %w", r.input.Name, err)
	}
	paused := !r.paused.IsZero() && time.Now().Before(r.paused)
	r.holdInput(!ready || in.sampleGate.holds(r.segment.Source, r.queue) || paused || r.offset >= r.limit || r.fresh && r.task.OwesMarker())
	if !r.admitRows() {
		return false, nil
	}
	return r.observe() || len(r.queue) > 0 || !r.dirty && (r.fresh && !r.status.Asked.IsZero() || r.task.Pending()), nil
}

// skipMissingInput moves a task past a loss in its partition where the user has allowed that, and otherwise says why
// the partition cannot be read.
func (in *instance) skipMissingInput(r *running) error {
	next, err := explainInputError(r.input.Name, r.id.Partition, r.segment.Source != nil, r.status.Err)
	if next < 0 || !in.SkipMissingInput {
		return err
	}
	if next > r.offset {
		in.Logger.Warn("skipping input that was deleted before it was read", "topic", r.input.Name, "partition", r.id.Partition,
			"from", r.offset, "to", next-1)
	} else {
		in.Logger.Warn("going back to where the input was truncated", "topic", r.input.Name, "partition", r.id.Partition,
			"from", r.offset, "to", next)
	}
	r.stream.Close()
	r.cursor = cursor{
		input: r.input, stream: in.input.Open(r.input, r.id.Partition, next, in.wake),
		offset: next, epoch: cluster.NoEpoch, committed: min(r.committed, next), ended: r.ended, fresh: true, dirty: r.dirty,
	}
	return nil
}

// noteWaking keeps early reports from overtaking the rows of a partition that was idle, which would make them late.
func (in *instance) noteWaking(ready []*running) {
	waking := slices.ContainsFunc(in.running, func(r *running) bool {
		return r.task.Unheeded() && (len(r.queue) > 0 || r.offset > r.committed)
	})
	for _, r := range ready {
		r.outlook.Waking = waking
	}
}
