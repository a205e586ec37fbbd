package runtime

import (
	"errors"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// flushTime is how long the loop spends, between two batches, on flushes that could wait.
const flushTime = 10 * time.Millisecond

// committer commits batches, and flushes committed state to disk.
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
	for _, r := range cm.tasks.running {
		if r.dirty {
			dirty = append(dirty, r)
		}
	}
	err := cm.outputs.pool.each(len(dirty), func(w *worker, i int) error {
		defer w.writer.Drain()
		r := dirty[i]
		began := cm.edge.Now()
		written := w.writer.Written()
		r.task.Begin(w.writer, began)
		r.task.StoreOffset(r.offset)
		r.endTableBatch()
		err := r.task.EndBatch()
		r.deferred.ended(w.writer.Written() - written)
		r.spent += cm.edge.Since(began)
		return err
	})
	err = errors.Join(cm.globals.checkGlobals(), err)
	if err != nil {
		return err
	}
	if err := cm.originals.writeDeadLetters(dirty, cm.outputs.pool.workers[0].writer); err != nil {
		return err
	}
	cm.writeProgress(dirty)
	if err := cm.outputs.producer.Flush(); err != nil {
		return err
	}
	offsets := make([]transaction.Offset, len(dirty))
	for i, r := range dirty {
		offsets[i], err = cm.offsetOf(r)
		if err != nil {
			return err
		}
	}
	if len(dirty) > 0 {
		if err := cm.outputs.producer.Commit(cm.membership.assigned.MembershipEpoch, offsets); err != nil {
			return err
		}
	}
	cm.stats.batchCommitted(dirty, cm.edge.Since(gathered))
	cm.batcher.closeBatch(dirty, gathered)
	cm.outputs.room.expected.Store(0)
	cm.retry = retryDelay{}
	for _, r := range dirty {
		r.task.Committed()
		r.committed = r.offset
		r.ended = r.task.Position().Ended
		r.dirty = false
		r.fresh = false
		r.stuck = r.status.Err != nil
		cm.floors.seekFloor(r)
	}
	return nil
}

// writeProgress sends each shuffle one message, to every shard, with the news of all the tasks that feed it. Their
// barriers for a reshard go before it.
func (cm *committer) writeProgress(dirty []*activeTask) {
	messages := map[*graph.Node][]byte{}
	marking := map[*graph.Segment][]int32{}
	for _, r := range dirty {
		if r.task.OwesBarrier() {
			marking[r.segment] = append(marking[r.segment], r.id.Partition)
		}
		if report, news := r.task.WatermarkMessage(); news {
			for _, node := range r.segment.Feeds {
				messages[node] = shuffle.FormatOf(node).AppendWatermark(messages[node], report)
			}
		}
	}
	for segment, tasks := range marking {
		for _, node := range segment.Feeds {
			if move, moving := cm.setup.Sharding.Move(cm.graph.ShuffleTopic(node)); moving {
				marker := reshard.Message{Kind: reshard.Barrier, Move: move, Segment: cm.graph.InputTopic(segment), Tasks: tasks}
				cm.broadcast(node, marker.Append(shuffle.FormatOf(node).StartMove(nil)))
			}
		}
	}
	for node, message := range messages {
		cm.broadcast(node, message)
	}
	cm.outputs.pool.workers[0].writer.Drain()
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
		Commit: changelogs,
	}.Encode()
	return transaction.Offset{
		Topic: r.input.Name, Partition: r.id.Partition, Offset: r.offset, LeaderEpoch: r.epoch, Metadata: string(metadata),
	}, err
}

// flushState writes committed state to disk: that of every task whose cache is full, and in turn those that are due.
func (cm *committer) flushState() error {
	var due []*activeTask
	began := cm.edge.Now()
	for _, r := range cm.tasks.running {
		if !r.dirty && (r.task.OverBudget() || r.replica.FlushDue(began)) {
			due = append(due, r)
		}
	}
	return cm.outputs.pool.each(len(due), func(_ *worker, i int) error {
		if due[i].task.OverBudget() || cm.edge.Since(began) < flushTime {
			return due[i].replica.Flush()
		}
		return nil
	})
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
