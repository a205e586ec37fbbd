package runtime

import (
	"context"
	"time"
)

// flushBytes is the state whose flushes begin together, unless fewer tasks than workers have it. A flush copies what
// it writes, so many large ones at once would take the memory and the cores of the running tasks.
const flushBytes = 16 << 20

// parked reports whether an async call is flushing the task's state. Until it returns, the task gets no turn, has no
// part in a commit, and nothing on the loop may touch its replica or its shards.
func (r *activeTask) parked() bool { return r.cancel != nil }

// flushDue reports whether the task's state should be written to disk, once it has nothing uncommitted. A task that is
// marked idle is parked only if it must be, since other tasks' watermarks could overtake its next rows meanwhile.
// So is a frozen shard, for which all its segment's results wait.
func (r *activeTask) flushDue(now time.Time) bool {
	return r.task.OverBudget() || r.replica.FlushDue(now) && !r.task.Watermarks.MarkedIdle() && !r.task.Resharding.Frozen()
}

// flushState parks tasks to write their committed state to disk: every task whose cache is full, and in turn those that
// are due. A task is parked while its changes are copied. It waits for the disk too only if its cache stays full.
func (ts *taskSet) flushState() {
	now := ts.edge.Now()
	var started int
	var bytes int64
	for _, r := range ts.running {
		if r.uncommitted() || r.parked() || !r.flushDue(now) {
			continue
		}
		if r.task.OverBudget() || started < ts.edge.Workers() || bytes < flushBytes {
			started++
			bytes += r.replica.Status().Bytes
			ts.start(r.localTask, func(context.Context) (func() error, error) { return nil, r.replica.Flush() })
		}
	}
}
