package runtime

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/resharder"
	"github.com/weirstream/weir/processor/internal/topics"
)

const (
	// shardingInterval is the time between two readings of the manifest, unless a reshard is under way.
	shardingInterval = time.Second
	// frozenBatchTime bounds the batches in which slots are handed over, since results wait for seven in a row.
	frozenBatchTime = 10 * time.Millisecond
	// copyingBatchTime bounds a batch in which state is copied or deleted. That work would otherwise pass for a backlog,
	// and make batches long.
	copyingBatchTime = 100 * time.Millisecond
)

// resharding has the loop follow the manifest's sharding. Package resharder explains a reshard.
type resharding struct {
	*env
	autoscaler *autoscaler
	membership *membership
	outputs    *outputs
	queries    *queryHost
	tasks      *taskSet
}

// watchSharding returns the periodic job that reads changes of the manifest: now and then, and at once during a
// reshard or when the group tells of an epoch that the instance has not seen.
func (rs *resharding) watchSharding() func() asyncCall {
	watch := &topics.Watch{Meta: rs.layout.MetaTopic}
	last := rs.edge.Now()
	return func() asyncCall {
		urgent := rs.setup.Sharding.Target != 0 || rs.membership.assigned.Epoch() > rs.setup.Sharding.Epoch
		if !urgent && rs.edge.Since(last) < shardingInterval {
			return nil
		}
		last = rs.edge.Now()
		return func(ctx context.Context) (func() error, error) {
			sharding, err := watch.Poll(ctx, rs.cluster)
			return func() error {
				rs.adopt(sharding)
				return nil
			}, err
		}
	}
}

// adopt goes over to a Sharding, unless the instance has a later one, and has the group follow.
func (rs *resharding) adopt(next reshard.Sharding) {
	was := rs.setup.Sharding
	if next.Epoch <= was.Epoch {
		return
	}
	rs.setup.Sharding = next
	rs.outputs.widenToSharding()
	for _, r := range rs.tasks.running {
		r.floor = nil // its search would wait for shards that have retired
	}
	rs.membership.subscription.change(func() { rs.membership.subscription.setShards(rs.graph, next) })
	rs.queries.reroute()
	rs.membership.announceSharding()
	if next.Target == 0 {
		rs.Logger.Info("resharded", "shards", next.Shards)
	} else if next.Target != was.Target {
		rs.Logger.Info("resharding", "from", next.Shards, "to", next.Target)
	} else if !next.Copying {
		rs.Logger.Info("state has been copied; handing its keys over", "shuffle", next.Left[0])
	}
	rs.calls.wakeLoop()
}

// advance is the periodic job by which the owner of a moving segment's first shard records that all its shards are done.
func (rs *resharding) advance() asyncCall {
	sharding := rs.setup.Sharding
	at := slices.IndexFunc(rs.tasks.running, func(r *activeTask) bool {
		_, moving := sharding.Move(r.input.Name)
		return moving && r.id.Partition == 0 && r.task.Position().DoneWith(sharding)
	})
	if at < 0 {
		return nil
	}
	return func(ctx context.Context) (func() error, error) {
		next, err := resharder.Advance(ctx, rs.cluster, rs.graph, rs.layout.MetaTopic, sharding)
		return func() error {
			rs.adopt(next)
			return nil
		}, err
	}
}

// autoReshard is the periodic job that begins the reshard which the group asks for. No failure of it ends the instance.
func (rs *resharding) autoReshard() asyncCall {
	sharding := rs.setup.Sharding
	g := rs.graph
	target := int32(min(rs.autoscaler.request.Shards, rs.AutoReshard))
	if !rs.autoscaler.urgent || target <= sharding.Shards || sharding.Target != 0 || rs.edge.Now().Before(rs.autoscaler.held) {
		return nil
	}
	rs.autoscaler.urgent = false
	return func(ctx context.Context) (func() error, error) {
		err := resharder.BeginAuto(ctx, rs.cluster, g, sharding.Epoch, target)
		return func() error {
			if err != nil {
				rs.autoscaler.held = rs.edge.Now().Add(rs.ScaleCooldown)
				rs.Logger.Warn("--auto-reshard could not begin a reshard; going on with the shards that there are",
					"to", target, "again_in", rs.ScaleCooldown.String(), "error", cmp.Or(cluster.AuthorizationError(err), err))
			}
			return nil
		}, nil
	}
}
