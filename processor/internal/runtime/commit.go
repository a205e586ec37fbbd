package runtime

import (
	"errors"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/driver"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/shuffle"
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

// commit ends the batch: its output, its changes of state, its progress and its offsets become visible as one.
//
//  1. Each task that had a turn writes what it has held back: combined rows, updates and changelog records.
//  2. Dead letters that waited for their originals follow, and then the watermark messages, behind all rows.
//  3. The producer is flushed, which gives the offsets at which the changelogs end.
//  4. The input offsets are sent with those ends as metadata, under the group's generation, and the transaction is committed.
//
// After an error nothing counts as committed here, and the caller rolls back.
func (cm *committer) commit() error {
	if !cm.batcher.batch.open() {
		return nil
	}
	gathered := cm.edge.Now()
	var dirty []*activeTask
	var tasks []*task.Task
	for _, r := range cm.tasks.running {
		r.dirty = r.dirty || !r.fresh && !r.parked() && r.task.Epochs.Owed() // or its epoch would take another transaction
		if r.dirty {
			dirty = append(dirty, r)
			tasks = append(tasks, r.task)
		}
	}
	err := cm.outputs.pool.each(len(dirty), func(w *worker, i int) error {
		defer w.writer.Drain()
		r := dirty[i]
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
	defer out.Drain()
	return driver.Commit(tasks, out, &batchCommit{cm, dirty, gathered, cm.edge.Now().Add(originalsTimeout)})
}

// batchCommit is the driver.Transaction of one batch.
type batchCommit struct {
	*committer
	dirty             []*activeTask
	gathered          time.Time // when the batch stopped taking input
	originalsDeadline time.Time
}

func (c *batchCommit) ReadOriginals(topic string, partition int32, offsets []int64, visit func(*record.Message)) error {
	return c.originals.readBy(c.originalsDeadline, topic, partition, offsets, visit)
}

// Send gives each shard one message with the news of all the tasks that feed it.
func (c *batchCommit) Send(progress driver.Progress) {
	for _, segment := range c.graph.Segments {
		if partitions := progress.Barriers[segment]; partitions != nil {
			c.sendBarriers(segment, partitions)
		}
	}
	for _, segment := range c.graph.Segments {
		if news := progress.Watermarks[segment.Head]; news != nil {
			c.broadcast(segment.Head, shuffle.FormatOf(segment.Head).Watermarks(news))
		}
	}
	c.outputs.pool.workers[0].writer.Drain()
}

func (c *batchCommit) Commit() (err error) {
	if err := c.outputs.producer.Flush(); err != nil {
		return err
	}
	epoch := c.membership.assigned.MembershipEpoch
	offsets := make([]transaction.Offset, len(c.dirty))
	for i, r := range c.dirty {
		if invariant.Enabled {
			r.checkCommit(c.tasks.roles.Role(r.id), r.loadedIn == epoch)
		}
		offsets[i], err = c.offsetOf(r)
		if err != nil {
			return err
		}
	}
	if len(c.dirty) > 0 {
		if err := c.outputs.producer.Commit(epoch, offsets); err != nil {
			return err
		}
	}
	c.stats.batchCommitted(c.dirty, c.edge.Since(c.gathered))
	c.batcher.closeBatch(c.dirty, c.gathered)
	c.outputs.room.expected.Store(0)
	c.retry = retryDelay{}
	return nil
}

func (c *batchCommit) Committed(index int, seeksFloor bool) {
	r := c.dirty[index]
	if invariant.Enabled {
		r.checkCommitted()
	}
	r.committed = r.offset
	r.ended = r.task.Position().Ended
	r.dirty = false
	r.fresh = false
	r.stuck = r.status.Err != nil
	c.floors.seekFloor(r, seeksFloor)
}

func (cm *committer) sendBarriers(segment *graph.Segment, partitions []int32) {
	for _, node := range segment.Feeds {
		if move, moving := cm.setup.Sharding.Move(cm.graph.ShuffleTopic(node)); moving {
			barrier := reshard.Message{Kind: reshard.Barrier, Move: move, Segment: cm.graph.InputTopic(segment), Tasks: partitions}
			cm.broadcast(node, barrier.Append(shuffle.FormatOf(node).StartMove(nil)))
		}
	}
}

func (cm *committer) broadcast(node *graph.Node, message []byte) {
	name := cm.graph.ShuffleTopic(node)
	topic := cm.setup.Topics[name].Index
	m := &record.Message{Value: message, Timestamp: cm.edge.Now().UnixMilli()}
	for shard := range cm.setup.Sharding.Width(name) {
		cm.outputs.pool.workers[0].writer.Write(topic, shard, m)
	}
}

func (cm *committer) offsetOf(r *activeTask) (transaction.Offset, error) {
	changelogs, err := r.replica.PrepareCommit(func(topic string) int64 { return cm.outputs.written(topic, r.id.Partition) })
	if err != nil {
		return transaction.Offset{}, err
	}
	metadata, err := groupview.OffsetMetadata{
		Version: groupview.MetadataVersion, Position: r.task.Position(), Bytes: r.replica.Measure(), TopicID: r.input.HexID(),
		Batching: cm.batcher.batching(), CPU: r.cpuTime(cm.edge.Workers()), Behind: r.behind(), Lookups: cm.lookupsOf(r.segment),
		Commit: changelogs, RowsStore: cm.rowsOf(r.segment),
	}.Encode()
	return transaction.Offset{
		Topic: r.input.Name, Partition: r.id.Partition, Offset: r.offset, LeaderEpoch: r.epoch, Metadata: string(metadata),
	}, err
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
