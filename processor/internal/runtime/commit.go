package runtime

import (
	"errors"
	"time"

	"github.com/weirstream/weir/processor/internal/driver"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/interval"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/task"
)

// committer commits batches.
type committer struct {
	*env
	batcher    *batcher
	floors     *floorFinder
	globals    *globalTables
	membership *membership
	outputs    *outputs
	tasks      *taskSet

	originals originals
	retry     retryDelay
}

// commit is a batch that has ended, on its way into Kafka.
//
// A batch's output, its changes of state, its progress and its offsets become visible as one. The loop ends the batch:
//
//  1. Each task that had a turn writes what it has held back: combined rows, updates and changelog records.
//  2. Dead letters that waited for their originals follow, and then the watermark messages, behind all rows.
//  3. The transaction is sealed, and the loop copies each task's offset and position, since the tasks will move on.
//
// An async call commits it. Of the tasks it touches only their replicas' changelog offsets, which the loop leaves alone:
//
//  4. The producer is flushed, which gives the offsets at which the changelogs end.
//  5. The input offsets are sent with those ends as metadata, under the group's generation, and the transaction is committed.
//
// Meanwhile the loop gives turns for the next batch, on caches that hold this one's changes:
//
//  6. The next batch's output waits in the producer, and that batch cannot end. So none of it reaches Kafka, or the
//     disk, unless this commit has succeeded.
//  7. A task whose cache must be seen exactly as committed sits out: see activeTask.awaitsCommit.
//  8. When the call has returned, the loop tells the tasks. After an error it rolls back, which discards both batches.
type commit struct {
	tasks []endedTask
	batch interval.Batch // as measured so far

	// The async call sets ended and err, and then closes done.
	ended time.Time
	err   error
	done  chan struct{}
}

// endedTask is a task as it was at the end of a batch.
type endedTask struct {
	of       *activeTask
	offset   transaction.Offset // without its metadata
	metadata groupview.OffsetMetadata
	stuck    bool // see cursor
}

// start ends the open batch, and starts its commit. No other commit may be under way.
func (cm *committer) start() error {
	gathered := cm.edge.Now()
	var dirty []*activeTask
	for _, r := range cm.tasks.running {
		r.dirty = r.dirty || !r.fresh && !r.parked() && r.task.Epochs.Owed() // or its epoch would take another transaction
		if r.dirty {
			dirty = append(dirty, r)
		}
	}
	if err := cm.seal(dirty); err != nil {
		return err
	}
	cm.stats.batchEnded(dirty)
	c := &commit{batch: cm.batcher.closeBatch(dirty, gathered), done: make(chan struct{})}
	for _, r := range dirty {
		c.tasks = append(c.tasks, cm.endTask(r, gathered))
	}
	cm.batcher.commit = c
	producer := cm.outputs.producer
	epoch := cm.membership.assigned.MembershipEpoch
	cm.edge.Go(func() {
		c.err = c.run(producer, epoch)
		if c.err != nil {
			producer.Interrupt(c.err) // workers may be waiting for room in it
		}
		c.ended = cm.edge.Now()
		close(c.done)
		cm.calls.wakeLoop()
	})
	return nil
}

// seal has the tasks write the rest of their batch, and closes its transaction to writes.
func (cm *committer) seal(dirty []*activeTask) error {
	tasks := make([]*task.Task, len(dirty))
	err := cm.outputs.pool.each(len(dirty), func(w *worker, i int) error {
		defer w.writer.Drain()
		r := dirty[i]
		tasks[i] = r.task
		began := cm.edge.Now()
		written := w.writer.Written()
		err := driver.LastTurn(r.task, w.writer, began, func() (int64, error) {
			r.endTableBatch()
			return r.offset, nil
		})
		r.deferred.ended(w.writer.Written() - written)
		r.spent += cm.edge.Since(began)
		return err
	})
	err = errors.Join(cm.globals.checkGlobals(), err)
	if err != nil {
		return err
	}
	out := cm.outputs.pool.workers[0].writer
	if err := driver.Seal(tasks, out, ending{cm, cm.edge.Now().Add(originalsTimeout)}); err != nil {
		return err
	}
	out.Drain()
	cm.outputs.producer.Seal()
	cm.outputs.room.expected.Store(0)
	return nil
}

// endTask copies what a task is to commit, and leaves it ready for the next batch.
func (cm *committer) endTask(r *activeTask, now time.Time) endedTask {
	if invariant.Enabled {
		r.checkCommit(cm.tasks.roles.Role(r.id), r.loadedIn == cm.membership.assigned.MembershipEpoch)
	}
	r.dirty = false
	r.committing = true
	r.flushNext = r.flushDue(now)
	r.seekFloor()
	return endedTask{
		of: r, stuck: r.status.Err != nil,
		offset: transaction.Offset{Topic: r.input.Name, Partition: r.id.Partition, Offset: r.offset, LeaderEpoch: r.epoch},
		metadata: groupview.OffsetMetadata{
			Version: groupview.MetadataVersion, Position: r.task.Position(), Bytes: r.replica.Measure(), TopicID: r.input.HexID(),
			Batching: cm.batcher.batching(), CPU: r.cpuTime(cm.edge.Workers()), Behind: r.behind(), Lookups: cm.lookupsOf(r.segment),
			RowsStore: cm.rowsOf(r.segment),
		},
	}
}

// run is the async call of a commit.
func (c *commit) run(producer *transaction.Producer, member transaction.Member) error {
	if err := producer.Flush(); err != nil {
		return err
	}
	offsets := make([]transaction.Offset, len(c.tasks))
	for i, t := range c.tasks {
		var err error
		t.metadata.Commit, err = t.of.replica.PrepareCommit(func(topic string) int64 { return producer.End(topic, t.offset.Partition) })
		if err != nil {
			return err
		}
		metadata, err := t.metadata.Encode()
		if err != nil {
			return err
		}
		offsets[i] = t.offset
		offsets[i].Metadata = string(metadata)
	}
	return producer.Commit(member, offsets)
}

func (c *commit) returned() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// finish waits for the commit that is under way, if any, and tells its tasks. After an error nothing counts as committed
// here, and the caller rolls back.
func (cm *committer) finish() error {
	c := cm.batcher.commit
	if c == nil {
		return nil
	}
	<-c.done
	if c.err != nil {
		return c.err
	}
	for _, t := range c.tasks {
		r := t.of
		if invariant.Enabled {
			r.checkCommitted(t.offset.Offset)
		}
		r.task.Committed()
		r.committed = t.offset.Offset
		r.ended = t.metadata.Ended
		r.stuck = t.stuck
		r.fresh = false
		r.committing = false
		r.flushNext = false
		cm.floors.noteTold(r)
	}
	cm.stats.batchCommitted(cm.batcher.committed())
	cm.retry = retryDelay{}
	return nil
}

// commitAll returns once all that the tasks have done is committed.
func (cm *committer) commitAll() error {
	if err := cm.finish(); err != nil || !cm.batcher.batch.open() {
		return err
	}
	if err := cm.start(); err != nil {
		return err
	}
	return cm.finish()
}

// retryDelay spaces out the attempts at a transaction that keeps failing.
type retryDelay struct {
	failures int // since the last commit
	until    time.Time
}

func (d *retryDelay) failed(now time.Time) {
	const first, longest = 25 * time.Millisecond, time.Second
	if d.failures > 0 {
		d.until = now.Add(min(first<<min(d.failures-1, 6), longest))
	}
	d.failures++
}
