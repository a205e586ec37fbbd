package resharder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/topics"
)

// checkTarget says why the deployment cannot go to a shard count. A reshard that is under way to it is no reason.
func checkTarget(d *topics.Deployed, target int32) error {
	g := d.Graph
	m := d.Manifest
	switch {
	case !slices.ContainsFunc(g.Segments, func(s *graph.Segment) bool { return len(s.Stores) > 0 }):
		return fmt.Errorf("%s keeps no state, so it has no shards; its tasks are its sources' partitions", g.Name)
	case len(topics.Shuffles(g)) == 0:
		return fmt.Errorf("all state of %s is under `keyed_by`, and follows its source's partitions, so no shard would move; "+
			"to make it movable, remove `keyed_by` and raise each step's `state_version`", g.Name)
	case m.Target != 0 && m.Target != target:
		return fmt.Errorf("%s is being resharded from %d to %d; wait for that with `weir reshard FILE --shards %[3]d`, and then ask again", g.Name, m.Shards, m.Target)
	}
	return nil
}

// joinPatience is for an instance that was started just before the command.
const joinPatience = 2 * time.Second

// begin adds the partitions that a shard count needs and records the reshard, which the instances then carry
// out. It does nothing where that count is reached or under way.
//
// All that could be refused is tried before anything changes. If it is cut short after that, it leaves empty partitions,
// which nothing reads.
func begin(ctx context.Context, c *cluster.Cluster, d *topics.Deployed, target int32) error {
	instancesRun := func(ctx context.Context) error { return requireInstances(ctx, c, d.Graph.Name) }
	return topics.UpdateManifest(ctx, c, d.Graph, d.Meta, func(m topics.Manifest, record topics.Recorder) error {
		now, err := m.Deployed(d.Graph, d.Meta)
		if err != nil {
			return err
		}
		if err := checkTarget(now, target); err != nil || m.Target == target || m.Shards == target {
			return err
		}
		if err := instancesRun(ctx); err != nil {
			return err
		}
		if err := m.CheckRebuilt(ctx, c, d.Graph.Name); err != nil {
			return err
		}
		var shuffles, names []string
		for _, segment := range topics.Shuffles(now.Graph) {
			shuffles = append(shuffles, now.Graph.InputTopic(segment))
			for _, node := range segment.Stores {
				names = slices.AppendSeq(names, maps.Keys(m.Stores[node.ID].Topics))
			}
		}
		if err := topics.Widen(ctx, c, names, target, func() error { return record(ctx, m, instancesRun) }); err != nil {
			return err
		}
		m.Sharding = m.Begin(target, shuffles)
		return record(ctx, m, instancesRun)
	})
}

// requireInstances fails unless the group has members, or gains one within joinPatience.
func requireInstances(ctx context.Context, c *cluster.Cluster, name string) error {
	roster, err := group.ReadRoster(ctx, c, name)
	for began := time.Now(); err == nil && roster.State == group.Stopped && time.Since(began) < joinPatience && cluster.Pause(ctx, 5); {
		roster, err = group.ReadRoster(ctx, c, name)
	}
	if err == nil && roster.State == group.Stopped {
		return fmt.Errorf("no instance of %s is running, so nothing is changed; the instances move the state, so start one and ask again", name)
	}
	return err
}
