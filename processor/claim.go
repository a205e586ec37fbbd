package processor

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

// claim is what the instance tells the group of itself. The loop changes it, and the member's goroutine reads it.
type claim struct {
	sync.Mutex
	group.Claim
	copies map[rebalance.Task]*replica.Replica
	ready  map[rebalance.Task]bool // in the last claim
}

func newClaim(instance string, g *graph.Graph, layout *topics.Layout) *claim {
	c := &claim{copies: map[rebalance.Task]*replica.Replica{}}
	c.Member.Instance, c.Started, c.Plan = instance, time.Now().UnixMilli(), topics.GroupDigest(g)
	c.File = topics.FileOf(g)
	for _, s := range g.Segments {
		input := layout.Input(g, s)
		c.Segments = append(c.Segments, group.Segment{Name: s.Name, Topic: input.Name, Tasks: input.Partitions, Stateful: len(s.Stores) > 0})
	}
	c.setShards(g, layout.Manifest.Sharding)
	return c
}

func (c *claim) setShards(g *graph.Graph, sharding reshard.Sharding) {
	for i, s := range g.Segments {
		if s.Head != nil {
			c.Segments[i].Tasks, c.Segments[i].Epoch = sharding.Width(g.InputTopic(s)), sharding.Epoch
		}
	}
}

func (c *claim) change(change func()) {
	c.Lock()
	defer c.Unlock()
	change()
}

// current returns the claim for a round. In the second round of a handoff no copy has newly caught up: the leader
// then decides as it did in the first, and gives the released tasks to those that they were released for.
func (c *claim) current(again bool) group.Claim {
	c.Lock()
	defer c.Unlock()
	now, ready := c.Claim, map[rebalance.Task]bool{}
	now.Segments = slices.Clone(now.Segments)
	for id, r := range c.copies {
		status := r.Status()
		ready[id] = status.Ready() && (!again || c.ready[id])
		now.Member.Copies = append(now.Member.Copies, rebalance.Copy{Task: id, Bytes: status.Bytes, Lacks: status.Lacks, Ready: ready[id]})
	}
	c.ready = ready
	return now
}
