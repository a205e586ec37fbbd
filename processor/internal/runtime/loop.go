package runtime

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weirstream/weir/processor/internal/assignment"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/rebalance"
)

const (
	// tickInterval is how often the loop looks at the clock while nothing else happens.
	tickInterval = 100 * time.Millisecond
	// producerTimeout is how long the loop waits for a producer before it sees to other things.
	producerTimeout = 5 * time.Second
)

// loop works, commits and waits, in turn, until the run is finished or the instance has left.
func (in *instance) loop(ctx context.Context) error {
	ticks, stopTicks := in.edge.Ticker(tickInterval)
	defer stopTicks()
	alarm, setAlarm := in.edge.Timer(0)
	defer in.committer.finish() //nolint:errcheck // one that is still under way follows an error, which is what the loop returns
	stop := ctx.Done()
	var overdue <-chan time.Time // set once the instance is leaving
	for !in.finished && (overdue == nil || in.membership.handingOver()) {
		worked, err := in.work()
		err = in.recover(err)
		if err != nil {
			return err
		}
		switch {
		case worked:
			setAlarm(0)
		case in.batchMayEnd():
			setAlarm(in.batcher.batchEnd().Sub(in.edge.Now()))
		}
		select {
		case <-alarm:
		case <-in.calls.wake:
		case <-ticks:
			in.runJobs()
		case result := <-in.calls.results:
			err = in.calls.takeResults(result)
		case change := <-in.membership.member.Changes():
			err = in.apply(change)
		case <-stop:
			stop = nil
			overdue, _ = in.edge.Timer(in.ShutdownTimeout)
			in.membership.startLeaving(in.isLoaded())
		case <-overdue:
			if in.membership.draining && in.membership.stopsAtEnd() {
				in.Logger.Warn("stopping before the shuffles are drained; their rows wait for the next start")
			} else {
				in.Logger.Warn("stopping before others are ready to take over; they will restore the rest", "tasks", len(in.tasks.running))
			}
			return in.recover(in.committer.commitAll())
		}
		err = in.recover(err)
		if err != nil {
			return err
		}
	}
	return in.recover(in.committer.commitAll())
}

// work takes the result of a commit, gives each task that has something to do a turn, and ends the batch if it is time.
func (in *instance) work() (worked bool, err error) {
	committed := in.batcher.commit != nil && in.batcher.commit.returned()
	if committed {
		if err := in.committer.finish(); err != nil {
			return false, err
		}
	}
	in.queries.answer()
	if committed {
		in.runJobs()
	}
	if !in.membership.admitted() {
		return false, nil // until admitted, the transactional id may be a running instance's
	}
	if !in.membership.inEpoch() {
		if in.outputs.producer != nil {
			in.rollBack()
		}
		return false, nil // nothing could be committed; the next assignment says what to load
	}
	if in.outputs.producer == nil && in.edge.Now().Before(in.committer.retry.until) {
		return false, nil
	}
	if in.outputs.producer == nil {
		return false, in.outputs.newProducer()
	}
	in.askForHandoff()
	if in.outputs.producer.Throttled() {
		return false, nil
	}
	worked, err = in.scheduler.giveTurns()
	if err != nil || !in.batchMayEnd() {
		return worked, err
	}
	if in.edge.Now().Before(in.batcher.batchEnd()) && (worked || !in.scheduler.inputExhausted()) {
		return worked, nil
	}
	return true, in.committer.start()
}

// batchMayEnd reports whether a batch is open, and waits neither for the commit before it nor for a broker's pause.
func (in *instance) batchMayEnd() bool {
	return in.batcher.batch.open() && in.batcher.commit == nil && !in.outputs.producer.Throttled()
}

// recover goes back to the last commit after a transaction has failed. It returns any other error as it is.
func (in *instance) recover(err error) error {
	failure, ok := errors.AsType[*transaction.Failure](err)
	if refusal, refused := errors.AsType[*transaction.RefusedError](err); refused {
		if err := in.outputs.adaptTo(refusal); err != nil {
			return err
		}
	} else if !ok || failure.Fatal() {
		return explainDeleted(in.graph, err)
	}
	in.committer.retry.failed(in.edge.Now())
	in.stats.totals.FailedTransactions++
	in.Logger.Warn("a transaction failed; going on from the last commit", "error", err)
	in.rollBack()
	in.tasks.execute(in.tasks.roles.Resume()...)
	return nil
}

// rollBack gives up the open batch and any commit that is under way, and stops every running task.
func (in *instance) rollBack() {
	if in.outputs.producer != nil {
		in.outputs.producer.Close()
		in.outputs.producer = nil
	}
	if c := in.batcher.commit; c != nil {
		<-c.done // at once, since its producer is closed
	}
	in.batcher.commit = nil
	in.batcher.batch = batch{}
	in.tasks.discardRunning()
	in.calls.wakeLoop()
}

// apply gives every task the role that the group has decided on. Package assignment explains the steps of a handoff.
func (in *instance) apply(change group.Change) error {
	if change.Err != nil {
		return change.Err
	}
	roles := assignment.RolesOf(change.Tasks)
	if err := in.release(change.MembershipEpoch, roles); err != nil {
		return err
	}
	previous := in.membership.accept(change)
	transitions := in.tasks.roles.Assign(roles)
	in.tasks.execute(transitions...)
	for _, r := range in.tasks.running {
		r.task.Watermarks.RepeatIdleness()
	}
	in.membership.settle(previous, slices.ContainsFunc(transitions, assignment.Transition.Gains))
	in.queries.reroute()
	// An instance that is about to leave does not rejoin. Its leaving would break up the round that gives out its tasks.
	if in.membership.left.IsZero() || in.membership.handingOver() {
		change.Done() // lets the member rejoin, with a subscription that no longer owns the revoked tasks
	}
	in.calls.wakeLoop()
	return nil
}

// release prepares for tasks to be revoked. It commits what they have done, which is where their next owner starts.
// Under a new membership epoch it is too late for that: others may have run any of the tasks, so all are rolled back.
func (in *instance) release(epoch group.MembershipEpoch, roles assignment.Roles) error {
	if in.membership.admitted() && epoch != in.membership.assigned.MembershipEpoch {
		in.Logger.Warn("the group went on without this instance for a while; going on from the last commit")
		in.rollBack()
		in.tasks.execute(in.tasks.roles.Fence()...)
		return nil
	}
	if slices.ContainsFunc(in.tasks.running, func(r *activeTask) bool { return r.uncommitted() && roles[r.id] != assignment.Active }) {
		return in.recover(in.committer.commitAll())
	}
	return nil
}

// askForHandoff triggers a rebalance as soon as a copy that the group waits for (Assignment.Warm) has caught up.
func (in *instance) askForHandoff() {
	warm := &in.membership.assigned.Tasks.Warm
	if slices.ContainsFunc(*warm, func(id rebalance.Task) bool { return in.tasks.get(id).replica.Status().Ready() }) {
		*warm = nil // ask once; the next assignment lists whatever is still waited for
		in.membership.member.Rejoin()
	}
}

// isLoaded reports whether the instance has tasks, runs all of them, and waits for no table.
func (in *instance) isLoaded() bool {
	running := len(in.tasks.running)
	return running > 0 && running == len(in.membership.assigned.Tasks.Run) && len(in.tables.loading) == 0
}

// checkEnd finishes the instance once every task of the group has committed the end offsets of the group.Run. If it
// stopped sooner, the tasks of an instance that died would have nobody to take them.
func (in *instance) checkEnd() asyncCall {
	run := in.membership.assigned.Run
	segments := in.membership.assigned.Segments
	if !in.membership.stopsAtEnd() || len(in.tasks.running) < len(in.membership.assigned.Tasks.Run) ||
		slices.ContainsFunc(in.tasks.running, func(r *activeTask) bool { return r.ended != run.ID }) {
		return nil
	}
	return in.withView(segments, func(view groupview.View) {
		if view.RunEnded(segments, run.ID) {
			in.finished = true
		}
	})
}
