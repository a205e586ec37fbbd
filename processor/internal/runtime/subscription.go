package runtime

import (
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/replica"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/rebalance"
)

// subscription is what the instance tells the group of itself. The loop changes it, and the member's goroutine reads it.
type subscription struct {
	sync.Mutex
	group.Subscription
	copies map[rebalance.Task]*replica.Replica
	ready  map[rebalance.Task]bool // in the last subscription
}

func newSubscription(instance string, g *graph.Graph, layout *topics.Layout, now time.Time) *subscription {
	c := &subscription{copies: map[rebalance.Task]*replica.Replica{}}
	c.Member.Instance = instance
	c.Started = now.UnixMilli()
	c.Plan = topics.GroupDigest(g)
	c.File = topics.FileOf(g)
	for _, s := range g.Segments {
		input := layout.Input(g, s)
		c.Segments = append(c.Segments, group.Segment{Name: s.Name, Topic: input.Name, Tasks: input.Partitions, Stateful: len(s.Stores) > 0})
	}
	c.setShards(g, layout.Manifest.Sharding)
	return c
}

func (c *subscription) setShards(g *graph.Graph, sharding reshard.Sharding) {
	for i, s := range g.Segments {
		if s.Head != nil {
			c.Segments[i].Tasks = sharding.Width(g.InputTopic(s))
			c.Segments[i].Epoch = sharding.Epoch
		}
	}
}

// isAheadOf reports whether it has a later sharding for any of the assigned segments. It is for the loop alone.
func (c *subscription) isAheadOf(assigned []group.Segment) bool {
	return slices.ContainsFunc(assigned, func(theirs group.Segment) bool {
		return slices.ContainsFunc(c.Segments, func(own group.Segment) bool { return own.Name == theirs.Name && own.Epoch > theirs.Epoch })
	})
}

func (c *subscription) change(change func()) {
	c.Lock()
	defer c.Unlock()
	change()
}

// current returns the subscription for a round. In the second round of a handoff no copy has newly caught up: the leader
// then decides as it did in the first, and gives the released tasks to those that they were released for.
func (c *subscription) current(again bool) group.Subscription {
	c.Lock()
	defer c.Unlock()
	now := c.Subscription
	ready := map[rebalance.Task]bool{}
	now.Segments = slices.Clone(now.Segments)
	for id, r := range c.copies {
		status := r.Status()
		ready[id] = status.Ready() && (!again || c.ready[id])
		now.Member.Copies = append(now.Member.Copies, rebalance.Copy{Task: id, Bytes: status.Bytes, Lacks: status.Lacks, Ready: ready[id]})
	}
	c.ready = ready
	return now
}
