package resharder

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/topics"
)

// BeginAuto begins the reshard that the group asks for, unless somebody has chosen a count since the sharding of epoch.
func BeginAuto(ctx context.Context, c *cluster.Cluster, g *graph.Graph, epoch int64, target int32) error {
	deployed, err := topics.FindDeployed(ctx, c, g)
	if err != nil || deployed.Manifest.Epoch != epoch {
		return err
	}
	return begin(ctx, c, deployed, target)
}

// Advance returns the sharding that follows once every shard is done with the present one, and until then a zero one.
func Advance(ctx context.Context, c *cluster.Cluster, g *graph.Graph, meta cluster.Topic, sharding reshard.Sharding) (reshard.Sharding, error) {
	topic := sharding.Left[0]
	view, err := groupview.Reader{Cluster: c, Group: g.Name}.Read(ctx, group.Segment{Topic: topic, Tasks: sharding.Width(topic)})
	if err != nil || !view.ShardingDone(sharding) {
		return reshard.Sharding{}, err
	}
	var retired kadm.Offsets
	for n := sharding.Target; n < sharding.Width(topic); n++ {
		retired.AddOffset(topic, n, view.At(topic, n).Offset, -1)
	}
	_ = c.DeleteRecords(ctx, retired) // it only saves room, and the job that purges shuffles reports a refusal
	return recordNext(ctx, c, g, meta, sharding.Epoch)
}

// recordNext records the sharding that follows that of an epoch, unless that is recorded already.
func recordNext(ctx context.Context, c *cluster.Cluster, g *graph.Graph, meta cluster.Topic, epoch int64) (now reshard.Sharding, err error) {
	err = topics.UpdateManifest(ctx, c, g, meta, func(m topics.Manifest, record topics.Recorder) error {
		now = m.Sharding
		if m.Epoch != epoch || m.Target == 0 {
			return nil
		}
		if !m.Copying {
			m = afterMove(m, g)
		}
		m.Sharding = m.Next()
		now = m.Sharding
		return record(ctx, m, func(context.Context) error { return nil })
	})
	if err != nil {
		return reshard.Sharding{}, err
	}
	return now, nil
}

func afterMove(m topics.Manifest, g *graph.Graph) topics.Manifest {
	m.Stores = maps.Clone(m.Stores)
	for _, segment := range topics.Shuffles(g) {
		if _, moving := m.Move(g.InputTopic(segment)); !moving {
			continue
		}
		for _, node := range segment.Stores {
			store := m.Stores[node.ID]
			store.Partitions = m.Target
			m.Stores[node.ID] = store
		}
	}
	if len(m.Left) == 1 && !slices.Contains(m.Former, m.Shards) {
		m.Former = append(slices.Clip(m.Former), m.Shards)
	}
	return m
}
