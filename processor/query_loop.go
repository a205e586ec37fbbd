package processor

import (
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/rebalance"
)

// A task's cache mixes the open batch with what is committed, so the loop reads it only while the task has had no turn
// since its last commit. Keeping each entry's committed value beside it would let queries in at any time, and was
// rejected: every record would pay for a copy.
const (
	// batchPatience is how long a query waits for a batch before it has that end.
	batchPatience = time.Second
	// Queries get one part in queryShare of the loop's time, and may save up maxCredit of it.
	queryShare = 5
	maxCredit  = 100 * time.Millisecond
)

// inquiry is a part of a query on its way through the loop.
type inquiry struct {
	*subject
	tasks     []int32
	asked     time.Time
	abandoned func() error

	done  chan struct{}
	finds []live.Find
	err   error
}

// Read implements live.Keeper.
func (d *desk) Read(ctx context.Context, p live.Part) ([]live.Find, error) {
	if own := d.nameOf(d.instance); p.Owner != own {
		return nil, live.Refuse(live.Unavailable, "that address leads to %s; give each instance an --advertise at which the others reach it", own)
	}
	s, err := d.resolve(p.Query)
	if err != nil {
		return nil, err
	}
	if s.routes == nil {
		return nil, d.joining()
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	q := &inquiry{subject: s, tasks: slices.Compact(slices.Sorted(slices.Values(p.Tasks))), asked: time.Now(), abandoned: ctx.Err, done: make(chan struct{})}
	select {
	case d.inbox <- q:
		d.nudge()
	default:
		return nil, d.busy()
	}
	select {
	case <-q.done:
		return q.finds, q.err
	case <-d.closed:
		return nil, d.stopping()
	case <-ctx.Done():
		return nil, live.Refuse(live.Unavailable, "instance %s has not got to the query in time; it is busy, or cannot commit", d.instance)
	}
}

// answerQueries is called before each round of turns, and after each commit.
func (in *instance) answerQueries() {
	d := in.desk
	for len(d.inbox) > 0 && len(d.waiting) < maxQueries {
		d.waiting = append(d.waiting, <-d.inbox)
	}
	if len(d.waiting) == 0 {
		return
	}
	now := time.Now()
	d.credit, d.credited = min(d.credit+now.Sub(d.credited)/queryShare, maxCredit), now
	d.waiting = slices.DeleteFunc(d.waiting, func(q *inquiry) bool {
		if q.abandoned() != nil {
			return true
		}
		tasks, err := in.tasksFor(q)
		switch {
		case err != nil:
			q.err = err
		case d.credit <= 0:
			return false
		case slices.ContainsFunc(tasks, func(r *running) bool { return r.dirty }):
			in.batch.endBy(latest(q.asked, in.batch.committed).Add(batchPatience))
			return false
		default:
			began := time.Now()
			q.finds, q.err = q.read(tasks)
			d.credit -= time.Since(began)
		}
		close(q.done)
		return true
	})
	if len(d.inbox) > 0 && len(d.waiting) < maxQueries {
		in.nudge()
	}
}

// tasksFor returns the tasks that are asked for, if nobody else can have committed for them since this instance did.
// The coordinator gives them away no sooner than the group's timeout after a heartbeat that it accepted, so an instance
// that wakes from a freeze knows not to answer before it hears that it has been replaced.
func (in *instance) tasksFor(q *inquiry) (tasks []*running, err error) {
	if !in.admitted() || time.Since(in.grant.Tenure.Confirmed()) > in.GroupTimeout/2 {
		return nil, live.Refuse(live.Unavailable, "instance %s cannot be sure of its tasks until it hears from its group", in.dir.Instance)
	}
	for _, n := range q.tasks {
		id := rebalance.Task{Segment: q.segment.Name, Partition: n}
		switch h := in.holdings[id]; {
		case h == nil || h.role != owner:
			return nil, live.Refuse(live.Unavailable, "task %v is not with instance %s at present", id, in.dir.Instance)
		case h.running == nil:
			return nil, live.Refuse(live.Unavailable, "instance %s is restoring task %v", in.dir.Instance, id)
		default:
			tasks = append(tasks, h.running)
		}
	}
	return tasks, nil
}

func (q *inquiry) read(tasks []*running) (finds []live.Find, err error) {
	for _, reading := range q.readings {
		var all step.Answer
		slot, held := shuffle.Slot(reading.Key), false
		for _, r := range tasks {
			if !r.task.Holds(slot) || all.Truncated {
				continue
			}
			answer, err := r.task.Query(q.node, reading.Key)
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
