package runtime

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/rebalance"
)

// membership is the instance's place in its consumer group.
type membership struct {
	*env

	member       *group.Member
	subscription *subscription
	assigned     group.Change
	taskCounts   map[string]int32         // by segment, as assigned
	warming      []rebalance.Task         // assigned.Tasks.Warm as it arrived; askForHandoff clears only that field
	present      atomic.Pointer[[]string] // the instances of the group, for async calls
	left         time.Time                // when it began to leave
	draining     bool                     // it is leaving, and empties the shuffles if nobody stays
}

// admitted reports whether the instance has had an assignment.
func (ms *membership) admitted() bool { return ms.assigned.Done != nil }

// inEpoch reports whether the last assignment still holds: as far as the instance knows, it has missed no generation
// of the group since. See group.MembershipEpoch.
func (ms *membership) inEpoch() bool {
	if !ms.admitted() {
		return false
	}
	_, _, _, over := ms.assigned.MembershipEpoch.Identity()
	return over == nil
}

// isOldest reports whether this is the oldest instance of the group.
func (ms *membership) isOldest() bool {
	return len(ms.assigned.Instances) > 0 && ms.assigned.Instances[0] == ms.dir.Instance && ms.inEpoch()
}

// accept makes an assignment the current one, and returns the one before.
func (ms *membership) accept(change group.Change) (previous group.Change) {
	previous = ms.assigned
	ms.assigned = change
	ms.warming = change.Tasks.Warm
	ms.taskCounts = map[string]int32{}
	for _, s := range change.Segments {
		ms.taskCounts[s.Name] = s.Tasks
	}
	return previous
}

// settle runs once the tasks have their new roles. It records who is in the group and logs the assignment. If the
// instance gained a task, it also aborts the open transactions of instances that are gone.
func (ms *membership) settle(previous group.Change, gained bool) {
	change := ms.assigned
	if ms.UntilEnd && ms.stopsAtEnd() {
		ms.subscription.change(func() { ms.subscription.Run = change.Run }) // so that the run outlives whoever asked for most
	}
	ms.announceSharding()
	ms.present.Store(&change.Instances)
	if gained {
		ms.fenceAbsent()
	}
	if !slices.Equal(previous.Tasks.Run, change.Tasks.Run) || len(previous.Instances) != len(change.Instances) {
		ms.Logger.Info("tasks assigned", "running", len(change.Tasks.Run), "warming", len(change.Tasks.Warm),
			"standby", len(change.Tasks.Standby), "instances", len(change.Instances))
	}
	if ms.draining && ms.stopsAtEnd() && previous.Run == nil {
		ms.Logger.Info("draining the shuffles, since no instance stays", "within", ms.ShutdownTimeout.Round(time.Millisecond).String())
	}
}

// announceSharding asks for a round if the assignment is for an earlier sharding than the instance knows, since no shard
// moves under such an assignment. A new assignment can fall behind the last, if the only members that knew have left.
func (ms *membership) announceSharding() {
	if ms.subscription.isAheadOf(ms.assigned.Segments) {
		ms.member.Rejoin()
	}
}

// fenceAbsent aborts the open transactions of instances that are not in the group. Until then, or their timeout, the
// offsets and changelogs of their tasks are unstable, and readers of their sinks wait.
func (ms *membership) fenceAbsent() {
	ms.edge.Go(func() {
		ctx, cancel := context.WithTimeout(ms.calls.background, transaction.Timeout)
		defer cancel()
		err := ms.cluster.Retry(ctx, "looking for abandoned transactions", func() error {
			open, err := ms.cluster.Admin.ListTransactions(ctx, nil, []string{"Ongoing"})
			for id := range open {
				if instance, ours := strings.CutPrefix(id, ms.transactionalID("")); ours && !slices.Contains(*ms.present.Load(), instance) {
					ms.Logger.Info("aborting the transaction of an instance that is gone", "instance", instance)
					err = errors.Join(err, transaction.Fence(ctx, ms.cluster, id))
				}
			}
			return err
		})
		if err != nil && ms.calls.background.Err() == nil {
			ms.Logger.Warn("any abandoned transactions are left to time out", "after", transaction.Timeout.String(), "error", err)
		}
	})
}

// stopsAtEnd reports whether the instance stops once the group has processed its input up to the end offsets of the
// assigned group.Run. That is so with UntilEnd, and while the instance drains the shuffles.
func (ms *membership) stopsAtEnd() bool {
	run := ms.assigned.Run
	return run != nil && (ms.UntilEnd && !run.Drain || ms.draining && run.Drain)
}

// startLeaving asks the group to take over the instance's tasks while it goes on running them.
//
// Where nobody stays to take them, the shuffles are drained instead, by a run to the end that reads no source. Their
// rows are for this version of the topology, and the next may need more of them. The instance holds up its stop for
// that only if it is loaded: it runs all its tasks, and waits for no table.
func (ms *membership) startLeaving(loaded bool) {
	ms.draining = loaded && !ms.UntilEnd && slices.ContainsFunc(ms.graph.Nodes, func(n *graph.Node) bool { return n.Shuffled })
	ms.left = ms.edge.Now()
	ms.subscription.change(func() {
		ms.subscription.Member.Leaving = true
		if ms.draining {
			ms.subscription.Run = &group.Run{ID: rand.Uint64() | 1, Ends: map[string][]int64{}, Drain: true}
		}
	})
	if len(ms.assigned.Instances) > 1 {
		ms.Logger.Info("handing tasks over", "tasks", len(ms.assigned.Tasks.Run), "within", ms.ShutdownTimeout.Round(time.Millisecond).String())
	}
	if len(ms.assigned.Instances) > 1 || ms.draining {
		ms.member.Rejoin()
	}
}

// handingOver reports whether a leaving instance still has tasks, and someone to give them to or shuffles to drain.
func (ms *membership) handingOver() bool {
	g := ms.assigned
	switch {
	case len(g.Tasks.Run) == 0:
		return false
	case g.Staying == 0:
		return ms.draining && g.Run != nil && g.Run.Drain
	}
	// A lone instance gets here until the rebalance that it asked for completes. If that takes long, the brokers are down.
	return len(g.Instances) > 1 || ms.draining && ms.edge.Since(ms.left) < closeTimeout
}
