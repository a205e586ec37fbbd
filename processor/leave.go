package processor

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// startLeaving asks the group to take over the instance's tasks while it goes on running them.
//
// Where nobody stays to take them, the shuffles are drained instead, by a run to the end that reads no source. Their
// rows are for this version of the topology, and the next may need more of them. An instance that is still loading does
// not hold up its stop for that.
func (in *instance) startLeaving() {
	in.draining = !in.UntilEnd && len(in.running) > 0 && len(in.running) == len(in.grant.Assignment.Run) && len(in.loading) == 0 &&
		slices.ContainsFunc(in.graph.Nodes, func(n *graph.Node) bool { return n.Shuffled })
	in.left = time.Now()
	in.claim.change(func() {
		if in.claim.Member.Leaving = true; in.draining {
			in.claim.Run = &group.Run{ID: rand.Uint64() | 1, Ends: map[string][]int64{}, Drain: true}
		}
	})
	if len(in.grant.Instances) > 1 {
		in.Logger.Info("handing tasks over", "tasks", len(in.grant.Assignment.Run), "within", in.ShutdownTimeout.Round(time.Millisecond).String())
	}
	if len(in.grant.Instances) > 1 || in.draining {
		in.member.Rejoin()
	}
}

// handingOver reports whether a leaving instance still has tasks, and someone to give them to or shuffles to drain.
func (in *instance) handingOver() bool {
	g := in.grant
	switch {
	case len(g.Assignment.Run) == 0:
		return false
	case g.Staying == 0:
		return in.draining && g.Run != nil && g.Run.Drain
	}
	// Alone, it has yet to hear the round that it asked for. Where that takes long, the brokers are down.
	return len(g.Instances) > 1 || in.draining && time.Since(in.left) < farewellTimeout
}
