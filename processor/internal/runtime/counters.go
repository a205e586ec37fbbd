package runtime

import (
	"time"

	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/assignment"
	"github.com/weirstream/weir/processor/internal/interval"
	"github.com/weirstream/weir/rebalance"
)

// counters is what the loop counts only in order to show it.
type counters struct {
	totals live.Totals
	// committing is the time of commits in which no task had a turn.
	committing time.Duration
	origin     map[rebalance.Task]int64 // where each source task first stood in a run to the end
}

func (o *counters) roleChanged(t assignment.Transition) {
	if t.Gains() {
		o.totals.TasksGained++
	} else if t.From == assignment.Active && t.To != assignment.Active {
		o.totals.TasksReleased++
	}
}

func (o *counters) taskStarted(local *localTask, offset int64) {
	if local.replica.Status().Replayed > 0 {
		o.totals.Restores++
	}
	if _, known := o.origin[local.id]; !known {
		o.origin[local.id] = offset
	}
}

func (o *counters) batchEnded(dirty []*activeTask) {
	for _, r := range dirty {
		o.totals.TurnSeconds += r.turns.Seconds()
	}
}

func (o *counters) batchCommitted(b interval.Batch) {
	o.totals.Commits.Observe(b.Commit)
	o.committing += b.Commit - b.Overlap
}
