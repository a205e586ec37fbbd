package processor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/rebalance"
)

// admitted reports whether the instance has had a grant.
func (in *instance) admitted() bool { return in.grant.Done != nil }

// tenured reports whether its last grant still holds, as far as it has heard.
func (in *instance) tenured() bool {
	if !in.admitted() {
		return false
	}
	_, _, _, over := in.grant.Tenure.Identity()
	return over == nil
}

// apply gives every task the role that the group has decided on.
func (in *instance) apply(change group.Change) error {
	if change.Err != nil {
		return change.Err
	}
	roles := map[rebalance.Task]role{}
	for r, tasks := range map[role][]rebalance.Task{
		owner: change.Assignment.Run, follower: slices.Concat(change.Assignment.Standby, change.Assignment.Warm), shelved: change.Assignment.Keep,
	} {
		for _, id := range tasks {
			roles[id] = r
			in.holding(id)
		}
	}
	if err := in.release(change.Tenure, roles); err != nil {
		return err
	}
	previous := in.grant
	in.observed.warm = change.Assignment.Warm
	in.grant, in.tasks = change, map[string]int32{}
	for _, s := range change.Segments {
		in.tasks[s.Name] = s.Tasks
	}
	gained := false
	for id, h := range in.holdings {
		gained = gained || roles[id] == owner && h.role != owner
		in.assume(h, roles[id])
	}
	for _, r := range in.running {
		r.task.RepeatIdleness()
	}
	if in.UntilEnd && in.seeksEnd() {
		in.claim.change(func() { in.claim.Run = change.Run }) // so that the run outlives whoever asked for most
	}
	if in.present.Store(&change.Instances); gained {
		in.fenceAbsent()
	}
	if !slices.Equal(previous.Assignment.Run, change.Assignment.Run) || len(previous.Instances) != len(change.Instances) {
		in.Logger.Info("tasks assigned", "running", len(change.Assignment.Run), "warming", len(change.Assignment.Warm),
			"standby", len(change.Assignment.Standby), "instances", len(change.Instances))
	}
	if in.draining && in.seeksEnd() && previous.Run == nil {
		in.Logger.Info("draining the shuffles, since no instance stays", "within", in.ShutdownTimeout.Round(time.Millisecond).String())
	}
	in.reroute()
	change.Done()
	in.nudge()
	return nil
}

// release stops the tasks that the instance may no longer run. Their last commit is the barrier of the handoff.
func (in *instance) release(tenure group.Tenure, roles map[rebalance.Task]role) error {
	if in.admitted() && tenure != in.grant.Tenure {
		in.Logger.Warn("the group went on without this instance for a while; going on from the last commit")
		in.rollBack()
		for _, h := range in.holdings {
			if h.role == owner { // a load that is under way may have read an offset that is now old
				in.assume(h, follower)
			}
		}
		return nil
	}
	if slices.ContainsFunc(in.running, func(r *running) bool { return r.dirty && roles[r.id] != owner }) {
		return in.recover(in.commit())
	}
	return nil
}

// fenceAbsent aborts the open transactions of instances that are not in the group. Until then, or their timeout, the
// offsets and changelogs of their tasks are unstable, and readers of their sinks wait.
func (in *instance) fenceAbsent() {
	in.jobs.Go(func() {
		ctx, cancel := context.WithTimeout(in.background, transaction.Timeout)
		defer cancel()
		err := in.cluster.Retry(ctx, "looking for abandoned transactions", func() error {
			open, err := in.cluster.Admin.ListTransactions(ctx, nil, []string{"Ongoing"})
			for id := range open {
				if instance, ours := strings.CutPrefix(id, in.transactionalID("")); ours && !slices.Contains(*in.present.Load(), instance) {
					in.Logger.Info("aborting the transaction of an instance that is gone", "instance", instance)
					err = errors.Join(err, transaction.Fence(ctx, in.cluster, id))
				}
			}
			return err
		})
		if err != nil && in.background.Err() == nil {
			in.Logger.Warn("any abandoned transactions are left to time out", "after", transaction.Timeout.String(), "error", err)
		}
	})
}

// askForHandoff starts a round as soon as a copy that the group waits for has caught up.
func (in *instance) askForHandoff() {
	warm := &in.grant.Assignment.Warm
	if slices.ContainsFunc(*warm, func(id rebalance.Task) bool { return in.holdings[id].replica.Status().Ready() }) {
		*warm = nil
		in.member.Rejoin()
	}
}
