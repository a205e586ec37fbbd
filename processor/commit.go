package processor

import (
	"errors"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// saveTime is how long the loop spends, between two batches, on saves that could wait.
const saveTime = 10 * time.Millisecond

// commit ends the batch: its output, its changes of state, its progress and its offsets become visible as one.
func (in *instance) commit() error {
	if !in.batch.open() {
		return nil
	}
	gathered := time.Now()
	var dirty []*running
	for _, r := range in.running {
		if r.dirty {
			dirty = append(dirty, r)
		}
	}
	err := in.pool.each(len(dirty), func(w *worker, i int) error {
		defer w.writer.Drain()
		r, began := dirty[i], time.Now()
		written := w.writer.Written()
		r.task.Begin(w.writer, began)
		r.task.StoreOffset(r.offset)
		r.endTableBatch()
		err := r.task.EndBatch()
		r.deferred.ended(w.writer.Written() - written)
		r.spent += time.Since(began)
		return err
	})
	if err = errors.Join(in.checkGlobals(), err); err != nil {
		return err
	}
	if err := in.originals.writeLetters(dirty, in.pool.workers[0].writer); err != nil {
		return err
	}
	in.writeProgress(dirty)
	if err := in.producer.Flush(); err != nil {
		return err
	}
	offsets := make([]transaction.Offset, len(dirty))
	for i, r := range dirty {
		if offsets[i], err = in.offsetOf(r); err != nil {
			return err
		}
	}
	if len(dirty) > 0 {
		if err := in.producer.Commit(in.grant.Tenure, offsets); err != nil {
			return err
		}
	}
	in.observed.batchCommitted(dirty, gathered)
	in.closeBatch(dirty, gathered)
	in.room.expected.Store(0)
	in.redo = redoDelay{}
	for _, r := range dirty {
		r.task.Committed()
		r.committed, r.ended, r.dirty, r.fresh = r.offset, r.task.Position().Ended, false, false
		r.stuck = r.status.Err != nil
		in.seekFloor(r)
	}
	return nil
}

// writeProgress sends each shuffle one message, to every shard, with the news of all the tasks that feed it. Their
// markers for a reshard go before it.
func (in *instance) writeProgress(dirty []*running) {
	messages, marking := map[*graph.Node][]byte{}, map[*graph.Segment][]int32{}
	for _, r := range dirty {
		if r.task.OwesMarker() {
			marking[r.segment] = append(marking[r.segment], r.id.Partition)
		}
		if report, news := r.task.Report(); news {
			for _, node := range r.segment.Feeds {
				messages[node] = shuffle.FormatOf(node).AppendReport(messages[node], report)
			}
		}
	}
	for segment, tasks := range marking {
		for _, node := range segment.Feeds {
			if move, moving := in.setup.Sharding.Move(in.graph.ShuffleTopic(node)); moving {
				marker := reshard.Message{Kind: reshard.Marker, Move: move, Segment: in.graph.InputTopic(segment), Tasks: tasks}
				in.broadcast(node, marker.Append(shuffle.FormatOf(node).StartMove(nil)))
			}
		}
	}
	for node, message := range messages {
		in.broadcast(node, message)
	}
	in.pool.workers[0].writer.Drain()
}

func (in *instance) broadcast(node *graph.Node, message []byte) {
	name := in.graph.ShuffleTopic(node)
	topic, m := in.setup.Topics[name].Index, &record.Message{Value: message, Timestamp: time.Now().UnixMilli()}
	for shard := range in.setup.Sharding.Width(name) {
		in.pool.workers[0].writer.Write(topic, shard, m)
	}
}

func (in *instance) offsetOf(r *running) (transaction.Offset, error) {
	changelogs, err := r.replica.PrepareCommit(func(topic string) int64 { return in.written(topic, r.id.Partition) })
	if err != nil {
		return transaction.Offset{}, err
	}
	metadata, err := bookmark{
		Version: bookmarkVersion, Position: r.task.Position(), Bytes: r.replica.Measure(), TopicID: r.input.HexID(),
		Pace: in.currentPace(), Effort: r.effort(), Behind: r.behind(), Lookups: in.lookupsOf(r.segment),
		Commit: changelogs,
	}.encode()
	return transaction.Offset{
		Topic: r.input.Name, Partition: r.id.Partition, Offset: r.offset, LeaderEpoch: r.epoch, Metadata: string(metadata),
	}, err
}

// written returns the offset after the last record that the instance has flushed to a partition.
func (in *instance) written(topic string, partition int32) int64 {
	return in.producer.End(in.setup.Topics[topic].Index, partition)
}

// save writes committed state to disk: that of every task whose cache is full, and in turn those that are due.
func (in *instance) save() error {
	var due []*running
	began := time.Now()
	for _, r := range in.running {
		if !r.dirty && (r.task.Full() || r.replica.SaveDue(began)) {
			due = append(due, r)
		}
	}
	return in.pool.each(len(due), func(_ *worker, i int) error {
		if due[i].task.Full() || time.Since(began) < saveTime {
			return due[i].replica.Save()
		}
		return nil
	})
}
