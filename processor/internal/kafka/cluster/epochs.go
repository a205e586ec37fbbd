package cluster

import (
	"context"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// NoEpoch stands for a leader epoch that is not known.
const NoEpoch = -1

// EpochEnd asks a leader where a leader epoch ends in its log (KIP-320). Whoever has read further than that in the epoch
// has read records that the log no longer has. The end is math.MaxInt64 where the leader cannot tell. It asks once.
func (c *Cluster) EpochEnd(ctx context.Context, leader Leader, topic string, partition, epoch int32) (int64, error) {
	if leader.Broker == NoBroker {
		return 0, kerr.LeaderNotAvailable
	}
	if leader.Epoch < epoch {
		return 0, fmt.Errorf("%s, partition %d, was read in leader epoch %d, but the brokers report %d: %w",
			topic, partition, epoch, leader.Epoch, kerr.UnknownLeaderEpoch)
	}
	ask := kmsg.NewOffsetForLeaderEpochRequestTopicPartition()
	ask.Partition = partition
	ask.CurrentLeaderEpoch = leader.Epoch
	ask.LeaderEpoch = epoch
	request := kmsg.NewPtrOffsetForLeaderEpochRequest()
	request.ReplicaID = -1 // a consumer
	request.Topics = []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{ask}}}
	response, err := request.RequestWith(ctx, c.Client.Broker(int(leader.Broker)))
	if err != nil {
		return 0, err
	}
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return 0, kerr.UnknownTopicOrPartition
	}
	answer := response.Topics[0].Partitions[0]
	if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
		return 0, retryUnexpected(OnTopic(err, "Describe", topic))
	}
	if answer.EndOffset < 0 {
		return math.MaxInt64, nil
	}
	return answer.EndOffset, nil
}

// CheckEpoch returns how far a log that reached offset in a leader epoch is still the same. That is less than offset if
// it has been truncated since. It waits for the cluster.
func (c *Cluster) CheckEpoch(ctx context.Context, topic string, partition int32, offset int64, epoch int32) (end int64, err error) {
	if epoch == NoEpoch {
		return offset, nil
	}
	err = c.Retry(ctx, "checking the leader epoch of "+topic, func() (err error) {
		end, err = c.EpochEnd(ctx, c.Leader(topic, partition), topic, partition, epoch)
		if err != nil {
			c.Relearn(ctx, c.Client, []string{topic})
		}
		return err
	})
	return min(end, offset), err
}
