package processor

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/topics"
)

// The manifest is the truth about shard counts, and a reshard goes on by it whoever crashes. An instance reads it when
// it has grown, and at once when the group tells of an epoch that it has not seen. The tasks do the rest: see package
// reshard.
const (
	shardingInterval = time.Second
	// movingBatchTime bounds a batch in which a shard moves, since each round of pieces waits for two commits.
	movingBatchTime = 40 * time.Millisecond
)

// watchSharding returns the chore that reads changes of the manifest.
func (in *instance) watchSharding() func() errand {
	watch, last := &topics.Watch{Meta: in.layout.MetaTopic}, time.Now()
	return func() errand {
		if time.Since(last) < shardingInterval && in.grant.Epoch() <= in.setup.Sharding.Epoch {
			return nil
		}
		last = time.Now()
		return func(ctx context.Context) (func() error, error) {
			sharding, err := watch.Poll(ctx, in.cluster)
			return func() error {
				in.adopt(sharding)
				return nil
			}, err
		}
	}
}

// adopt goes over to a Sharding, unless the instance has a later one, and has the group follow.
func (in *instance) adopt(next reshard.Sharding) {
	was := in.setup.Sharding
	if next.Epoch <= was.Epoch {
		return
	}
	in.setup.Sharding = next
	in.widenToSharding()
	for _, r := range in.running {
		r.floor = nil // its search would wait for shards that have retired
	}
	in.claim.change(func() { in.claim.setShards(in.graph, next) })
	if in.reroute(); in.grant.Epoch() < next.Epoch {
		in.member.Rejoin()
	}
	if next.Target == 0 {
		in.Logger.Info("resharded", "shards", next.Shards)
	} else if next.Target != was.Target {
		in.Logger.Info("resharding", "from", next.Shards, "to", next.Target)
	}
	in.nudge()
}

// widenToSharding goes by the manifest, since a broker may have yet to hear of partitions that a reshard has added.
func (in *instance) widenToSharding() {
	for _, segment := range topics.Shuffles(in.graph) {
		shuffle := in.graph.InputTopic(segment)
		in.widen(shuffle, in.setup.Sharding.Width(shuffle))
		for _, node := range segment.Stores {
			in.widen(in.graph.ChangelogTopic(node), in.setup.Sharding.Width(shuffle))
		}
	}
}

// finishMove is the chore by which the owner of a moving segment's first shard records that all its shards are done.
func (in *instance) finishMove() errand {
	sharding := in.setup.Sharding
	at := slices.IndexFunc(in.running, func(r *running) bool {
		_, moving := sharding.Move(r.input.Name)
		return moving && r.id.Partition == 0 && r.task.Position().Finished >= sharding.Epoch
	})
	if at < 0 {
		return nil
	}
	shuffle := sharding.Left[0]
	return func(ctx context.Context) (func() error, error) {
		commits, err := readCommits(ctx, in.cluster, in.graph.Name, []group.Segment{{Topic: shuffle, Tasks: sharding.Width(shuffle)}})
		var retired kadm.Offsets
		for n := range sharding.Width(shuffle) {
			c := commits[group.Partition{Topic: shuffle, Number: n}]
			if c.Finished < sharding.Epoch {
				return nil, err
			}
			if n >= sharding.Target {
				retired.AddOffset(shuffle, n, c.offset, -1)
			}
		}
		_ = in.cluster.DeleteRecords(ctx, retired) // it only saves room, and purge tells of a refusal
		next, err := topics.FinishMove(ctx, in.cluster, in.graph, in.layout.MetaTopic, sharding.Epoch)
		return func() error {
			in.adopt(next)
			return nil
		}, err
	}
}
