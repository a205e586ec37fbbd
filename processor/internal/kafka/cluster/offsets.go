package cluster

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Places in a partition, as ListOffsets numbers them.
const (
	End   = -1
	Start = -2
	// MaxTimestamp is the record with the greatest timestamp. Its offset is negative where the log has no record.
	MaxTimestamp = -3
	// LocalStart is the first offset on the leader's own disk. Earlier ones are in tiered storage.
	LocalStart = -4
)

// Isolation levels, as the protocol numbers them.
const (
	readUncommitted = 0
	ReadCommitted   = 1
)

// Offsets returns an offset for each partition of the topics: its Start, or its End with open transactions included.
func (c *Cluster) Offsets(ctx context.Context, at int64, topics ...string) (map[string][]int64, error) {
	offsets := map[string][]int64{}
	if len(topics) == 0 {
		return offsets, nil
	}
	list := c.Admin.ListEndOffsets
	if at == Start {
		list = c.Admin.ListStartOffsets
	}
	var listed kadm.ListedOffsets
	err := c.Retry(ctx, fmt.Sprint("listing the offsets of ", topics), func() (err error) {
		listed, err = list(ctx, topics...)
		if err == nil {
			err = listed.Error()
		}
		return retryUnexpected(err)
	})
	if err != nil {
		return nil, OnTopic(err, "Describe", strings.Join(topics, " and the topic "))
	}
	for topic, partitions := range listed {
		for p := range int32(len(partitions)) {
			offsets[topic] = append(offsets[topic], partitions[p].Offset)
		}
	}
	return offsets, nil
}

// Offset is Offsets for one partition, and also takes a time in epoch milliseconds, for the first record at or after
// it. It asks only that partition's leader, so that a thousand tasks can each ask.
func (c *Cluster) Offset(ctx context.Context, at int64, topic string, partition int32) (int64, error) {
	return c.listOffset(ctx, at, readUncommitted, topic, partition)
}

// StableOffset is Offset as a read-committed consumer sees it: the End is where the first open transaction begins. A
// reader that starts there gets all of that transaction, and not just its rest.
func (c *Cluster) StableOffset(ctx context.Context, at int64, topic string, partition int32) (int64, error) {
	return c.listOffset(ctx, at, ReadCommitted, topic, partition)
}

func (c *Cluster) listOffset(ctx context.Context, at int64, isolation int8, topic string, partition int32) (offset int64, err error) {
	err = c.Retry(ctx, "listing the offsets of "+topic, func() (err error) {
		offset, err = c.askLeader(ctx, at, isolation, topic, partition)
		if err != nil {
			c.Relearn(ctx, c.Client, []string{topic})
		}
		return retryUnexpected(err)
	})
	if err == nil && offset < 0 && at >= 0 { // no record is that late
		return c.listOffset(ctx, End, isolation, topic, partition)
	}
	return offset, err
}

func (c *Cluster) askLeader(ctx context.Context, at int64, isolation int8, topic string, partition int32) (int64, error) {
	leader := c.Leader(topic, partition)
	if leader.Broker == NoBroker {
		return 0, kerr.LeaderNotAvailable
	}
	ask := kmsg.NewListOffsetsRequestTopicPartition()
	ask.Partition = partition
	ask.CurrentLeaderEpoch = leader.Epoch
	ask.Timestamp = at
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{ask}}}
	response, err := request.RequestWith(ctx, c.Client.Broker(int(leader.Broker)))
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, kerr.UnknownTopicOrPartition
	}
	answer := response.Topics[0].Partitions[0]
	if answer.ErrorCode == 0 && answer.Offset < 0 && (at == Start || at == End) {
		return 0, kerr.OffsetNotAvailable
	}
	return answer.Offset, OnTopic(kerr.ErrorForCode(answer.ErrorCode), "Describe", topic)
}
