package runtime

import (
	"context"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/assignment"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/replica"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/rebalance"
)

// taskSet holds the instance's tasks, and carries out what the state machine of their roles decides.
type taskSet struct {
	*env
	loader     *loader
	membership *membership

	roles    *assignment.Machine
	local    map[rebalance.Task]*localTask
	running  []*activeTask
	restores *replica.Manager
}

// localTask is what the instance has of one task. Its replica belongs to the loop while the task runs and is not
// parked, and otherwise to async calls, each of which cancels the one before and waits for it.
type localTask struct {
	id      rebalance.Task
	segment *graph.Segment
	replica *replica.Replica
	active  *activeTask // nil unless it runs
	// missedDeletes says that the task of a sharded table may have missed tombstones, and must read the table again.
	missedDeletes bool
	loadedIn      group.MembershipEpoch // the epoch in which its last load began

	cancel context.CancelFunc // nil once the last call's result has been taken
	done   chan struct{}
}

// get returns what the instance has of a task, making it if need be.
func (ts *taskSet) get(id rebalance.Task) *localTask {
	if local := ts.local[id]; local != nil {
		return local
	}
	local := &localTask{id: id, segment: segmentNamed(ts.graph, id.Segment)}
	local.replica = ts.restores.New(id.String(), id.Partition, replica.ChangelogsOf(ts.graph, local.segment, ts.layout.Written))
	ts.local[id] = local
	return local
}

func segmentNamed(g *graph.Graph, name string) *graph.Segment {
	return g.Segments[slices.IndexFunc(g.Segments, func(s *graph.Segment) bool { return s.Name == name })]
}

// execute carries out transitions of the state machine. A task that is running must have nothing uncommitted.
func (ts *taskSet) execute(transitions ...assignment.Transition) {
	for _, t := range transitions {
		local := ts.get(t.Task)
		if invariant.Enabled {
			local.checkTransition()
		}
		ts.stop(local)
		ts.stats.roleChanged(t)
		ts.advertise(local, t.To)
		switch t.To {
		case assignment.Active:
			ts.loader.load(local)
		case assignment.Standby:
			ts.start(local, func(ctx context.Context) (func() error, error) { return nil, local.replica.Follow(ctx) })
		case assignment.Dormant:
			ts.start(local, func(context.Context) (func() error, error) { return nil, local.replica.FlushAndClose() })
		case assignment.None:
			ts.start(local, func(context.Context) (func() error, error) { return nil, local.replica.Drop() })
		}
	}
}

// advertise lists a task's copy of state in the subscription, or takes it out.
func (ts *taskSet) advertise(local *localTask, role assignment.Role) {
	ts.membership.subscription.change(func() {
		if role == assignment.None || len(local.segment.Stores) == 0 {
			delete(ts.membership.subscription.copies, local.id)
		} else {
			ts.membership.subscription.copies[local.id] = local.replica
		}
	})
}

// discardRunning stops every running task, and forgets all that is not on disk: the caches mix committed and uncommitted.
func (ts *taskSet) discardRunning() {
	for len(ts.running) > 0 {
		local := ts.running[0].localTask
		ts.stop(local)
		ts.start(local, func(context.Context) (func() error, error) {
			local.replica.Close() // waits for a flush that is under way
			return nil, nil
		})
	}
	ts.roles.RolledBack()
}

// start runs an async call on the task's replica. The loop then calls the function that the call returns, unless a
// later call has been started for the task.
func (ts *taskSet) start(local *localTask, call asyncCall) {
	if local.cancel != nil {
		local.cancel()
	}
	ctx, cancel := context.WithCancel(ts.calls.background)
	before := local.done
	done := make(chan struct{})
	local.cancel = cancel
	local.done = done
	ts.edge.Go(func() {
		if before != nil {
			<-before
		}
		then, err := call(ctx)
		close(done)
		ts.calls.post(ctx, func() error {
			if ctx.Err() != nil {
				return nil
			}
			cancel()
			local.cancel = nil
			if local.active == nil {
				ts.roles.LoadEnded(local.id)
			}
			if err != nil || then == nil {
				return err
			}
			return then()
		})
	})
}

// findCopies takes stock of the state on disk, so that the group can give tasks back to where their state is.
func (ts *taskSet) findCopies(ctx context.Context) error {
	saved, err := ts.db.List()
	if err != nil {
		return err
	}
	segments := map[string]*graph.Segment{}
	changelogs := map[string]bool{}
	for _, segment := range ts.graph.Segments {
		for _, node := range segment.Stores {
			segments[ts.graph.StoredName(node)] = segment
			changelogs[ts.graph.ChangelogTopic(node)] = true
		}
	}
	for _, id := range saved {
		if task.HoldsGlobal(ts.graph, id) {
			continue
		}
		if segment := segments[id.Step]; segment != nil && id.Shard < ts.layout.Tasks(ts.graph, segment) {
			local := ts.get(rebalance.Task{Segment: segment.Name, Partition: id.Shard})
			ts.roles.Found(local.id)
			ts.advertise(local, assignment.Dormant)
		} else if err := ts.db.Drop(id); err != nil {
			return err
		}
	}
	if len(ts.local) == 0 {
		return nil
	}
	ends, err := ts.cluster.Offsets(ctx, cluster.End, slices.Collect(maps.Keys(changelogs))...)
	for _, local := range ts.local {
		if err == nil {
			err = local.replica.Inspect(ends)
		}
	}
	return err
}

// run starts a loaded task. Its first batch is committed even if empty, which pins a start of `latest`.
func (ts *taskSet) run(local *localTask, from fetch.Position, at task.Position) error {
	t, err := task.New(ts.setup, local.segment, local.id.Partition, local.replica.Shards(), at)
	if err != nil {
		return err
	}
	if ts.roles.Started(local.id) {
		t.Watermarks.DoubtIdleness()
	}
	r := &activeTask{
		localTask: local, clock: ts.edge, task: t, checkBytes: checkBytes(local.segment), taskStats: taskStats{since: ts.edge.Now()},
		cursor: cursor{input: ts.layout.Input(ts.graph, local.segment), offset: from.Offset, epoch: from.Epoch, committed: from.Offset, fresh: true},
	}
	if invariant.Enabled {
		r.noteLoadedState()
	}
	r.schemas = ts.view(local.segment.Source, ts.calls.wake)
	if r.schemas != nil {
		t.Consult(r.schemas)
	}
	r.stream = ts.input.Resume(r.input, local.id.Partition, from, ts.calls.wake)
	ts.restage(r, ts.restingStages(local.segment))
	local.active = r
	ts.running = append(ts.running, r)
	ts.limitBuffers()
	ts.stats.taskStarted(local, from.Offset)
	ts.calls.wakeLoop()
	return nil
}

// stop stops running a task, if it does.
func (ts *taskSet) stop(local *localTask) {
	if r := local.active; r != nil {
		r.stream.Close()
		local.active = nil
		ts.running = slices.DeleteFunc(ts.running, func(other *activeTask) bool { return other == r })
	}
}
