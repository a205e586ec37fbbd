package runtime

import (
	"time"

	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/assignment"
	"github.com/weirstream/weir/processor/internal/query"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/rebalance"
)

// queryHost gives state queries their way into the loop.
type queryHost struct {
	*env
	batcher    *batcher
	membership *membership
	tasks      *taskSet

	queue query.Queue
}

// reroute is called whenever tasks or slots have moved.
func (qh *queryHost) reroute() {
	qh.queue.Router.Reroute(qh.membership.assigned.Assignment, qh.graph, qh.setup.Sharding)
}

// answer answers the queries that can be, and marks the tasks that the others wait for.
func (qh *queryHost) answer() {
	for _, r := range qh.tasks.running {
		r.queried = false
	}
	qh.queue.Answer()
}

// EndBatch implements query.Host.
func (qh *queryHost) EndBatch(asked time.Time, wait time.Duration) {
	qh.batcher.batch.endBy(latest(asked, qh.batcher.batch.committed).Add(wait))
}

// Tasks returns the tasks that are asked for, if nobody else can have committed for them since this instance did.
// The coordinator gives them away no sooner than the group's timeout after a heartbeat that it accepted, so an instance
// that wakes from a freeze knows not to answer before it hears that it has been replaced.
func (qh *queryHost) Tasks(segment string, partitions []int32) (tasks []*task.Task, uncommitted bool, err error) {
	if !qh.membership.admitted() || qh.edge.Since(qh.membership.assigned.MembershipEpoch.Confirmed()) > qh.GroupTimeout/2 {
		return nil, false, live.Refuse(live.Unavailable, "instance %s cannot be sure of its tasks until it hears from its group", qh.dir.Instance)
	}
	for _, n := range partitions {
		id := rebalance.Task{Segment: segment, Partition: n}
		switch local := qh.tasks.local[id]; {
		case qh.tasks.roles.Role(id) != assignment.Active:
			return nil, false, live.Refuse(live.Unavailable, "task %v is not with instance %s at present", id, qh.dir.Instance)
		case local.active == nil:
			return nil, false, live.Refuse(live.Unavailable, "instance %s is restoring task %v", qh.dir.Instance, id)
		default:
			tasks = append(tasks, local.active.task)
			local.active.queried = true
			uncommitted = uncommitted || local.active.uncommitted() || local.active.parked()
		}
	}
	return tasks, uncommitted, nil
}
