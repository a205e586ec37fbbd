package processor

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/topics"
)

// watchTopics follows partitions that are added, and stops the instance if a topic is deleted under it.
func (in *instance) watchTopics() errand {
	known := maps.Clone(in.layout.Sources)
	for _, t := range in.outputs {
		known[t.Name] = t.Topic
	}
	known[in.layout.MetaTopic.Name] = in.layout.MetaTopic
	return func(ctx context.Context) (func() error, error) {
		found, err := in.cluster.Describe(ctx, slices.Collect(maps.Keys(known))...)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(known)) {
			if now, ok := found[name]; !ok || now.ID != known[name].ID {
				deleted := transaction.CheckDeleted(ctx, in.cluster, known[name])
				return func() error { return deleted }, nil
			}
		}
		return func() error { return in.followGrowth(found) }, nil
	}
}

func (in *instance) followGrowth(found map[string]cluster.Topic) error {
	for _, t := range in.outputs {
		in.widen(t.Name, found[t.Name].Partitions)
	}
	for i, segment := range in.graph.Segments {
		name := in.graph.InputTopic(segment)
		if segment.Source == nil || found[name].Partitions <= in.layout.Sources[name].Partitions {
			continue
		}
		in.layout.Sources[name] = found[name]
		if err := topics.Check(in.layout, in.graph); err != nil {
			return err
		}
		if g := in.globals[name]; g != nil {
			g.grow(found[name].Partitions)
		}
		in.Logger.Info("a source has more partitions", "topic", name, "partitions", found[name].Partitions)
		in.claim.change(func() { in.claim.Segments[i].Tasks = found[name].Partitions })
		in.member.Rejoin()
	}
	return nil
}

// widen takes note that a topic which is written has at least so many partitions.
func (in *instance) widen(topic string, partitions int32) {
	index := in.setup.Topics[topic].Index
	if t := &in.outputs[index]; partitions > t.Partitions {
		if t.Partitions = partitions; in.producer != nil {
			in.producer.Grow(index, partitions)
		}
	}
}

// purge deletes the rows that the instance's shards have committed, since a shuffle keeps them for ever by itself.
func (in *instance) purge() errand {
	var below kadm.Offsets
	purged := map[*running]int64{}
	for _, r := range in.running {
		if r.segment.Source == nil && r.committed > r.purged {
			below.AddOffset(r.input.Name, r.id.Partition, r.committed, -1)
			purged[r] = r.committed
		}
	}
	if len(purged) == 0 {
		return nil
	}
	return func(ctx context.Context) (func() error, error) {
		err := in.cluster.DeleteRecords(ctx, below)
		return func() error {
			for r, offset := range purged {
				r.purged = offset
			}
			return nil
		}, err
	}
}
