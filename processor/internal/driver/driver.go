// Package driver holds the order of the calls that take tasks through a batch, for `weir run` and `weir test` alike.
//
// In a batch, a task has any number of [Turn] and then one [LastTurn]. [Seal] then ends the batch for all its tasks.
// The caller commits it, and tells each task with [task.Task.Committed]. The next batch's turns may come before that, but
// not its LastTurn, and none for a task that [task.Task.AwaitsCommit].
//
// The caller chooses which tasks get turns, on which goroutines, and when the batch ends.
package driver

import (
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/task"
)

// Turn lets feed give the task input through Process, and then has the task do what time has made due.
func Turn(t *task.Task, out task.Writer, now time.Time, feed func() error) error {
	t.Begin(out, now)
	if err := feed(); err != nil {
		t.Abandon()
		return err
	}
	return t.Advance()
}

// Offer gives the task one message, and leaves what time has made due to its next turn. The task must not be a pipeline.
func Offer(t *task.Task, out task.Writer, now time.Time, m *record.Message) error {
	t.Begin(out, now)
	return t.Process(m)
}

// LastTurn is a Turn after which the task has written all that it held back: combined rows, updates and changelog
// records. feed returns the input offset that is to be committed.
func LastTurn(t *task.Task, out task.Writer, now time.Time, feed func() (offset int64, err error)) error {
	t.Begin(out, now)
	offset, err := feed()
	if err != nil {
		t.Abandon()
		return err
	}
	t.StoreOffset(offset)
	return t.EndBatch()
}

// Progress is what the tasks of a batch tell the shards that they feed.
type Progress struct {
	// Barriers has the partitions of each segment whose tasks have sent their last rows by the old shard count.
	Barriers map[*graph.Segment][]int32
	// Watermarks has the news for each step that heads a shuffle.
	Watermarks map[*graph.Node][]shuffle.WatermarkMessage
}

// Transaction is where a batch goes: Kafka, or queues in memory.
type Transaction interface {
	// ReadOriginals is a task.Originals.
	ReadOriginals(topic string, partition int32, offsets []int64, visit func(*record.Message)) error
	// Send writes to every shard, behind all rows: first the barriers, and then the watermarks.
	Send(Progress)
}

// Seal ends a batch whose tasks have each had their LastTurn. Dead letters that waited for their originals are written
// to out. All that has been written is then to be committed as one, with the tasks' offsets and positions as they are now.
// After an error, or if that commit fails, the tasks are of no further use.
func Seal(tasks []*task.Task, out task.Writer, tx Transaction) error {
	if err := task.WritePendingDeadLetters(tasks, out, tx.ReadOriginals); err != nil {
		return err
	}
	if invariant.Enabled {
		for _, t := range tasks {
			task.CheckBatch(t)
		}
	}
	tx.Send(progressOf(tasks))
	for _, t := range tasks {
		t.Seal()
	}
	return nil
}

func progressOf(tasks []*task.Task) Progress {
	progress := Progress{Barriers: map[*graph.Segment][]int32{}, Watermarks: map[*graph.Node][]shuffle.WatermarkMessage{}}
	for _, t := range tasks {
		segment := t.Segment()
		message, news := t.Watermarks.Message()
		if t.Resharding.OwesBarrier() {
			progress.Barriers[segment] = append(progress.Barriers[segment], message.Partition)
		}
		if news {
			for _, node := range segment.Feeds {
				progress.Watermarks[node] = append(progress.Watermarks[node], message)
			}
		}
	}
	return progress
}
