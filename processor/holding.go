package processor

import (
	"context"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/replica"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/rebalance"
)

// role is what an instance does for a task.
type role uint8

const (
	stranger role = iota // nothing, and has no copy
	shelved              // keeps a copy on disk
	follower             // keeps a copy up to date
	owner                // runs it, or is loading it
)

// holding is the instance's part in one task. Its replica belongs to the loop while the task runs, and otherwise to
// background jobs, each of which cancels the one before and waits for it.
type holding struct {
	id      rebalance.Task
	segment *graph.Segment
	replica *replica.Replica
	role    role
	running *running
	gained  bool // has not run since it was granted
	// missedDeletes says that the task of a sharded table may have missed tombstones, and must read the table again.
	missedDeletes bool

	cancel context.CancelFunc // nil once the last job's result has been taken
	done   chan struct{}
}

func (h *holding) busy() bool { return h.cancel != nil }

// holding returns that of a task, making it if need be.
func (in *instance) holding(id rebalance.Task) *holding {
	if h := in.holdings[id]; h != nil {
		return h
	}
	h := &holding{id: id, segment: in.graph.Segments[slices.IndexFunc(in.graph.Segments, func(other *graph.Segment) bool { return other.Name == id.Segment })]}
	logs := changelogsOf(in.graph, h.segment, in.layout.Written)
	h.replica, in.holdings[id] = in.site.New(id.String(), id.Partition, logs), h
	return h
}

func changelogsOf(g *graph.Graph, segment *graph.Segment, written map[string]topics.Topic) []replica.Changelog {
	var logs []replica.Changelog
	for _, node := range segment.Stores {
		logs = append(logs, replica.Changelog{Step: g.StoredName(node), ID: node.ID, Topic: written[g.ChangelogTopic(node)], Moves: g.Stored(node).Moves})
	}
	return logs
}

// assume changes a holding's role. A task that is running has nothing uncommitted.
func (in *instance) assume(h *holding, r role) {
	if r != owner && len(h.segment.Stores) == 0 {
		r = stranger
	}
	if h.role == r {
		return
	}
	in.halt(h)
	in.setRole(h, r)
	switch r {
	case owner:
		h.gained = true
		in.load(h)
	case follower:
		in.start(h, func(ctx context.Context) (func() error, error) { return nil, h.replica.Follow(ctx) })
	case shelved:
		in.start(h, func(context.Context) (func() error, error) { return nil, h.replica.Shelve() })
	case stranger:
		in.start(h, func(context.Context) (func() error, error) { return nil, h.replica.Drop() })
	}
}

func (in *instance) setRole(h *holding, r role) {
	in.observed.roleChanged(h.role, r)
	h.role = r
	in.claim.change(func() {
		if in.claim.copies[h.id] = h.replica; r == stranger || len(h.segment.Stores) == 0 {
			delete(in.claim.copies, h.id)
		}
	})
}

// start runs a job on the holding's replica. The loop then calls what the job returns, unless another has been started.
func (in *instance) start(h *holding, job func(context.Context) (then func() error, err error)) {
	if h.busy() {
		h.cancel()
	}
	ctx, cancel := context.WithCancel(in.background)
	before, done := h.done, make(chan struct{})
	h.cancel, h.done = cancel, done
	in.jobs.Go(func() {
		if before != nil {
			<-before
		}
		then, err := job(ctx)
		close(done)
		in.post(ctx, func() error {
			if ctx.Err() != nil {
				return nil
			}
			cancel()
			if h.cancel = nil; err != nil || then == nil {
				return err
			}
			return then()
		})
	})
}

// findCopies takes stock of the state on disk, so that the group can give tasks back to where their state is.
func (in *instance) findCopies(ctx context.Context) error {
	saved, err := in.db.List()
	if err != nil {
		return err
	}
	segments, changelogs := map[string]*graph.Segment{}, map[string]bool{}
	for _, segment := range in.graph.Segments {
		for _, node := range segment.Stores {
			segments[in.graph.StoredName(node)], changelogs[in.graph.ChangelogTopic(node)] = segment, true
		}
	}
	for _, id := range saved {
		if segment := segments[id.Step]; segment != nil && id.Shard < in.layout.Tasks(in.graph, segment) {
			in.setRole(in.holding(rebalance.Task{Segment: segment.Name, Partition: id.Shard}), shelved)
		} else if err := in.db.Drop(id); err != nil {
			return err
		}
	}
	if len(in.holdings) == 0 {
		return nil
	}
	ends, err := in.cluster.Offsets(ctx, cluster.End, slices.Collect(maps.Keys(changelogs))...)
	for _, h := range in.holdings {
		if err == nil {
			err = h.replica.Survey(ends)
		}
	}
	return err
}
