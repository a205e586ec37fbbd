package runtime

import (
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/cores"
	"github.com/weirstream/weir/processor/internal/driver"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/processor/internal/task"
)

// How long a task keeps a worker while it has input, give or take one Kafka batch.
const (
	turnTime         = 5 * time.Millisecond
	pipelineTurnTime = 20 * time.Millisecond
)

// activeTask is a task that the instance runs. A worker has it during a turn, and the loop at all other times.
type activeTask struct {
	*localTask
	cursor
	turnInput
	taskStats

	clock      Clock
	task       *task.Task
	schemas    *registry.View // nil unless it reads framed Avro
	checkBytes int
	deferred   deferredOutput
	stages     []fuse.Stage
	floor      *floorSearch
	paused     time.Time // until when it takes no input, for being far ahead
	turned     time.Time // when its last turn began
	flushNext  bool      // its state is to be flushed after the commit that is under way
	queried    bool      // a state query waits for it
}

// uncommitted reports whether the task has done something that is not known to be committed.
func (r *activeTask) uncommitted() bool { return r.dirty || r.committing }

// awaitsCommit reports whether the task gets no turn while a commit is under way. A flush and a query need its cache to
// hold only what is committed. Its first commit, and one after its input has failed, decide what it does next.
func (r *activeTask) awaitsCommit() bool {
	return r.flushNext || r.task.OverBudget() || r.queried || r.fresh || r.status.Err != nil || r.task.AwaitsCommit()
}

// cursor is a task's place in its partition, and how much of that is committed.
type cursor struct {
	input  cluster.Topic
	stream *fetch.Stream

	offset     int64 // the next to process
	epoch      int32 // see fetch.Position
	committed  int64
	purged     int64
	ended      uint64 // as committed
	fresh      bool   // has yet to commit
	dirty      bool   // has had a turn in this batch
	committing bool   // has a part in the commit that is under way
	stuck      bool   // its stream had failed before its last commit
	held       bool   // its stream is paused
	checks     cursorChecks
}

// turnInput is what the loop sets before each turn.
type turnInput struct {
	queue   []wire.Batch
	status  fetch.Status
	limit   int64 // the offset at which the run ends
	ahead   int64 // the watermark past which it leaves the cores to others
	context task.Context
}

// taskStats is what is measured of a task. It decides how work is paced and spread, and never a result.
type taskStats struct {
	// For the batch.
	arrived int64         // the end of its input at its last commit
	turns   time.Duration // in this batch
	wrote   int64         // bytes, in its last turn

	// For scale requests.
	since time.Time     // when it started here
	spent time.Duration // by workers since then

	// For its stages.
	work  cores.Work // since they were last planned
	share float64    // of the time before that, which its turns took
}

func (s *taskStats) addTurn(took time.Duration, taken, written int64) {
	s.spent = s.spent + took
	s.turns = s.turns + took
	s.wrote = written
	s.work.Add(cores.Work{Bytes: taken, Time: took})
}

// end returns the offset that the task would reach by reading all that it could.
func (r *activeTask) end() int64 { return max(min(r.status.Stable, r.limit), r.offset) }

func (r *activeTask) behind() bool { return r.offset < r.end() }

// waiting returns how many offsets the task could read now.
func (r *activeTask) waiting() int64 {
	if !r.paused.IsZero() {
		return 0
	}
	return r.end() - r.offset
}

// holdInput keeps the queued batches from the task's next turn, or ends that. The fetcher is told, because a task that
// waits for others must not keep the memory that their input needs.
func (r *activeTask) holdInput(hold bool) {
	if hold {
		r.queue = nil
		r.stream.Pause(fetch.Position{Offset: r.offset, Epoch: r.epoch})
	} else if r.held {
		r.stream.Unpause()
	}
	r.held = hold
}

func (r *activeTask) observe() bool {
	// Until the leader has accepted the offset, it may lie past the limit only because the log has lost records.
	accepted := !r.status.Asked.IsZero()
	r.context.AtEnd = accepted && r.offset >= r.limit
	r.context.Behind = r.behind()
	r.context.CaughtUp = 0
	if accepted && r.offset >= r.status.End {
		r.context.CaughtUp = r.status.Asked.UnixMilli()
	}
	return r.task.Observe(r.context)
}

// turn processes queued input, and then whatever time has made due. Timers that are overdue come before more input.
func (r *activeTask) turn(w *worker, room *outputRoom, now time.Time) error {
	r.dirty = true
	r.turned = now
	err := driver.Turn(r.task, w.writer, now, func() error { return r.feed(w.reader, room, now) })
	if err != nil {
		return err // what it wrote will be aborted, and Drain could wait for the brokers to take it
	}
	w.writer.Drain()
	room.expected.Add(r.deferred.addTurn(r.segment, r.task.Taken(), r.task.Firing()))
	r.addTurn(r.clock.Since(now), r.task.Taken(), r.task.Written())
	return nil
}

// feed gives the task as much of its queue as a turn that began at now allows.
func (r *activeTask) feed(reader *wire.Reader, room *outputRoom, now time.Time) error {
	taken := 0
	process := r.pausing(room, now)
	if invariant.Enabled {
		process = r.checkOrder(process)
	}
	allowed := turnTime
	if len(r.stages) > 1 { // filling and emptying it takes time
		allowed = pipelineTurnTime
	}
	for _, b := range r.queue {
		if r.task.Firing() || r.offset >= r.limit {
			break
		}
		r.epoch = b.Epoch
		if err := reader.Read(b, r.offset, r.limit, process); errors.Is(err, errPause) {
			break
		} else if pending, ok := errors.AsType[format.Pending](err); ok {
			r.offset = pending.Offset
			break
		} else if err != nil {
			return fmt.Errorf("task %v: %w", r.id, err)
		}
		r.offset = min(b.Next, r.limit)
		if r.offset == b.Next {
			taken++
		}
		if b.Data != nil && (r.task.OverBudget() || r.clock.Since(now) > allowed || r.task.Position().Watermark > r.ahead) {
			break
		}
	}
	r.stream.Pop(taken)
	r.queue = nil
	r.observe()
	return nil
}

var errPause = errors.New("the turn is over")

// checkBytes returns after how much input a segment's task should look at the clock and at its output. One Kafka batch
// can be more than a transaction has room for. In a task with state, a few bytes may each read a large entry from disk,
// and pin it. A Go operator or a loop may take any time over one record.
func checkBytes(s *graph.Segment) int {
	if s.Unbounded() {
		return 1
	}
	return 8 << 10
}

// pausing returns a Process that can end the turn inside a Kafka batch. The batch is opened again next time, so a turn
// works for at least twice as long as that took.
func (r *activeTask) pausing(room *outputRoom, began time.Time) func(*record.Message) error {
	unchecked := 0
	allowed := time.Duration(0)
	return func(m *record.Message) error {
		if allowed == 0 {
			allowed = max(4*turnTime, 3*r.clock.Since(began))
		}
		if unchecked >= r.checkBytes {
			unchecked = 0
			if r.task.OverBudget() || r.clock.Since(began) > allowed || room.full(r.deferred.expected(r.segment, r.task.Taken())) {
				r.offset = m.Offset
				return errPause
			}
		}
		unchecked += len(m.Value) + 32
		return r.task.Process(m)
	}
}
