package query

import (
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/task"
)

// A task's cache mixes the open batch with what is committed, so the loop reads it only while the task has had no turn
// since its last commit. Keeping each entry's committed value beside it would let queries in at any time, and was
// rejected: every record would pay for a copy.
const (
	// maxBatchWait is how long a query waits for a batch before it has that end.
	maxBatchWait = time.Second
	// Queries get one part in queryShare of the loop's time, and may save up maxCredit of it.
	queryShare = 5
	maxCredit  = 100 * time.Millisecond
)

// request is a part of a query on its way through the loop.
type request struct {
	*resolved
	tasks     []int32
	asked     time.Time
	abandoned func() error

	done  chan struct{}
	finds []live.Find
	err   error
}

// Read implements live.Querier.
func (rt *Router) Read(ctx context.Context, p live.Part) ([]live.Find, error) {
	if own := rt.nameOf(rt.instance); p.Owner != own {
		return nil, live.Refuse(live.Unavailable, "that address leads to %s; give each instance an --advertise at which the others reach it", own)
	}
	s, err := rt.resolve(p.Query)
	if err != nil {
		return nil, err
	}
	if s.routes == nil {
		return nil, rt.joining()
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	q := &request{resolved: s, tasks: slices.Compact(slices.Sorted(slices.Values(p.Tasks))), asked: rt.now(), abandoned: ctx.Err, done: make(chan struct{})}
	select {
	case rt.inbox <- q:
		rt.wake()
	default:
		return nil, rt.busy()
	}
	select {
	case <-q.done:
		return q.finds, q.err
	case <-rt.closed:
		return nil, rt.stopping()
	case <-ctx.Done():
		return nil, live.Refuse(live.Unavailable, "instance %s has not got to the query in time; it is busy, or cannot commit", rt.instance)
	}
}

// Host is the loop, as a Queue needs it.
type Host interface {
	// Tasks returns the running tasks of some partitions, and whether any has uncommitted changes. It refuses unless
	// the instance is sure that they are still its own.
	Tasks(segment string, partitions []int32) (tasks []*task.Task, uncommitted bool, err error)
	// EndBatch has the open batch end no later than wait after asked, or after the last commit if that is later.
	EndBatch(asked time.Time, wait time.Duration)
}

// Queue holds the requests that wait for the loop, and belongs to it.
type Queue struct {
	Router *Router
	Host   Host

	waiting  []*request
	credit   time.Duration
	credited time.Time
}

// Answer answers the requests that can be. It is called before each round of turns, and after each commit.
func (queue *Queue) Answer() {
	rt := queue.Router
	for len(rt.inbox) > 0 && len(queue.waiting) < maxQueries {
		queue.waiting = append(queue.waiting, <-rt.inbox)
	}
	if len(queue.waiting) == 0 {
		return
	}
	now := rt.now()
	queue.credit = min(queue.credit+now.Sub(queue.credited)/queryShare, maxCredit)
	queue.credited = now
	queue.waiting = slices.DeleteFunc(queue.waiting, func(q *request) bool {
		if q.abandoned() != nil {
			return true
		}
		tasks, uncommitted, err := queue.Host.Tasks(q.segment.Name, q.tasks)
		switch {
		case err != nil:
			q.err = err
		case queue.credit <= 0:
			return false
		case uncommitted:
			queue.Host.EndBatch(q.asked, maxBatchWait)
			return false
		default:
			began := rt.now()
			q.finds, q.err = q.read(tasks)
			queue.credit -= rt.now().Sub(began)
		}
		close(q.done)
		return true
	})
	if len(rt.inbox) > 0 && len(queue.waiting) < maxQueries {
		rt.wake()
	}
}

func (q *request) read(tasks []*task.Task) (finds []live.Find, err error) {
	for _, reading := range q.readings {
		var all step.Answer
		slot := shuffle.Slot(reading.Key)
		held := false
		for _, t := range tasks {
			if !t.Resharding.Holds(slot) || all.Truncated {
				continue
			}
			answer, err := t.Query(q.node, reading.Key)
			if err != nil {
				return nil, live.Refuse(live.Damaged, "%v", err)
			}
			held = true
			addFind(&all, answer.Rows, answer.Truncated)
		}
		if held {
			finds = append(finds, live.Find{Slot: slot, Exact: reading.Exact, Rows: all.Rows, Truncated: all.Truncated})
		}
	}
	return finds, nil
}
