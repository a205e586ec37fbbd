package runtime

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/topics"
)

// topicWatcher follows changes to topics, and purges the shuffles.
type topicWatcher struct {
	*env
	globals    *globalTables
	membership *membership
	outputs    *outputs
	tasks      *taskSet
}

// watchTopics follows partitions that are added, and stops the instance if a topic is deleted under it.
func (tw *topicWatcher) watchTopics() asyncCall {
	known := maps.Clone(tw.layout.Sources)
	for _, t := range tw.outputs.topics {
		known[t.Name] = t.Topic
	}
	known[tw.layout.MetaTopic.Name] = tw.layout.MetaTopic
	return func(ctx context.Context) (func() error, error) {
		found, err := tw.cluster.Describe(ctx, slices.Collect(maps.Keys(known))...)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(known)) {
			if now, ok := found[name]; !ok || now.ID != known[name].ID {
				deleted := transaction.CheckDeleted(ctx, tw.cluster, known[name])
				return func() error { return deleted }, nil
			}
		}
		return func() error { return tw.followGrowth(found) }, nil
	}
}

func (tw *topicWatcher) followGrowth(found map[string]cluster.Topic) error {
	for _, t := range tw.outputs.topics {
		tw.outputs.widen(t.Name, found[t.Name].Partitions)
	}
	for i, segment := range tw.graph.Segments {
		name := tw.graph.InputTopic(segment)
		if segment.Source == nil || found[name].Partitions <= tw.layout.Sources[name].Partitions {
			continue
		}
		tw.layout.Sources[name] = found[name]
		if err := topics.Check(tw.layout, tw.graph); err != nil {
			return err
		}
		if g := tw.globals.readers[name]; g != nil {
			g.grow(found[name].Partitions)
		}
		tw.Logger.Info("a source has more partitions", "topic", name, "partitions", found[name].Partitions)
		tw.membership.subscription.change(func() { tw.membership.subscription.Segments[i].Tasks = found[name].Partitions })
		tw.membership.member.Rejoin()
	}
	return nil
}

// purge deletes the rows that the instance's shards have committed, since a shuffle keeps them for ever by itself.
func (tw *topicWatcher) purge() asyncCall {
	var below kadm.Offsets
	purged := map[*activeTask]int64{}
	for _, r := range tw.tasks.running {
		if r.segment.Source == nil && r.committed > r.purged {
			below.AddOffset(r.input.Name, r.id.Partition, r.committed, -1)
			purged[r] = r.committed
		}
	}
	if len(purged) == 0 {
		return nil
	}
	return func(ctx context.Context) (func() error, error) {
		err := tw.cluster.DeleteRecords(ctx, below)
		return func() error {
			for r, offset := range purged {
				r.purged = offset
			}
			return nil
		}, err
	}
}
