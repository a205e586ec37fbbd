package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// Partition names a partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

// Committed is a partition's committed offset.
type Committed struct {
	Offset int64
	// LeaderEpoch is that of the last record read, or cluster.NoEpoch.
	LeaderEpoch int32
	Metadata    string
}

// Offsets returns the group's offsets for those of the partitions that have one. With stable, it waits until no
// transaction that holds one of them is open, as whoever takes over a task must.
func Offsets(ctx context.Context, c *cluster.Cluster, group string, partitions []Partition, stable bool) (map[Partition]Committed, error) {
	var topics []kmsg.OffsetFetchRequestGroupTopic
	for _, p := range partitions {
		if len(topics) == 0 || topics[len(topics)-1].Topic != p.Topic {
			topics = append(topics, kmsg.OffsetFetchRequestGroupTopic{Topic: p.Topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.Number)
	}
	found := map[Partition]Committed{}
	coordinator := c.Coordinator(c.Client, cluster.OfGroup, group)
	err := coordinator.Retry(ctx, "reading the offsets of the group "+group, func() error {
		ask := kmsg.NewOffsetFetchRequestGroup()
		ask.Group = group
		ask.Topics = topics
		request := kmsg.NewPtrOffsetFetchRequest()
		request.Groups = []kmsg.OffsetFetchRequestGroup{ask}
		request.RequireStable = stable
		response, err := request.RequestWith(ctx, coordinator)
		if err != nil {
			return cluster.OnGroup(err, "Describe", group)
		}
		if len(response.Groups) != 1 {
			return errors.New("the coordinator's answer lacks the group")
		}
		return cluster.OnGroup(collect(response.Groups[0], found), "Describe", group)
	})
	return found, err
}

// AllOffsets returns the group's offsets in every topic that the user may describe.
func AllOffsets(ctx context.Context, c *cluster.Cluster, group string) (map[Partition]Committed, error) {
	return Offsets(ctx, c, group, nil, false) // a request without a list of topics asks for all
}

func collect(answer kmsg.OffsetFetchResponseGroup, found map[Partition]Committed) error {
	if answer.ErrorCode != 0 && answer.ErrorCode != kerr.GroupIDNotFound.Code {
		return kerr.ErrorForCode(answer.ErrorCode)
	}
	for _, t := range answer.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return fmt.Errorf("%s, partition %d: %w", t.Topic, p.Partition, cluster.OnTopic(err, "Describe", t.Topic))
			}
			if p.Offset >= 0 {
				committed := Committed{Offset: p.Offset, LeaderEpoch: p.LeaderEpoch}
				if p.Metadata != nil {
					committed.Metadata = *p.Metadata
				}
				found[Partition{t.Topic, p.Partition}] = committed
			}
		}
	}
	return nil
}
