package transaction

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

const (
	// offsetRequestBytes is a quarter of Kafka's default max.message.bytes. The coordinator writes the offsets of one
	// request to __consumer_offsets as one batch, which must fit that limit.
	offsetRequestBytes = 256 << 10
	// offsetOverhead bounds what an offset takes there beyond its group, topic and metadata.
	offsetOverhead = 64
)

// Offset is how far a partition has been processed.
type Offset struct {
	Topic     string
	Partition int32
	Offset    int64
	// LeaderEpoch is that of the last record read, or cluster.NoEpoch.
	LeaderEpoch int32
	Metadata    string
}

// Member is the group member that commits. The coordinator refuses one of an old generation, which is what keeps an
// instance that has lost its tasks from committing for them.
type Member interface {
	// Identity returns the current generation for as long as the member has certainly kept its tasks.
	Identity() (group, id string, generation int32, err error)
}

// sendOffsets adds the offsets to the transaction, in as many requests as they need.
func (p *Producer) sendOffsets(member Member, offsets []Offset) error {
	group, _, _, err := member.Identity()
	if err == nil && !p.cluster.ImplicitAdds {
		err = p.addOffsets(group)
	}
	if err != nil {
		return err
	}
	if p.group == nil {
		p.group = p.cluster.Coordinator(p.client, cluster.OfGroup, group)
	}
	for len(offsets) > 0 {
		count, bytes := leadingOffsets(offsets, group, p.offsetBytes)
		err := p.group.Retry(p.ctx, "committing offsets", func() error { return p.commitOffsets(member, offsets[:count]) })
		tooLarge := errors.Is(err, kerr.InvalidCommitOffsetSize) || errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
		switch {
		case err == nil:
			offsets = offsets[count:]
		case count > 1 && (tooLarge || errors.Is(err, kerr.UnknownServerError)): // some brokers have no better code for it
			p.offsetBytes = bytes / 2
		case tooLarge:
			return fmt.Errorf("%w; raise max.message.bytes of the topic __consumer_offsets to at least %d", err, 2*bytes)
		case errors.Is(err, kerr.OffsetMetadataTooLarge):
			return fmt.Errorf("%w; raise the brokers' offset.metadata.max.bytes to its default of 4096", err)
		default:
			return err
		}
	}
	return nil
}

// leadingOffsets returns how many of the offsets fit limit, which is at least one, and the bytes that they take.
func leadingOffsets(offsets []Offset, group string, limit int) (count, bytes int) {
	for _, o := range offsets {
		size := offsetOverhead + len(group) + len(o.Topic) + len(o.Metadata)
		if count > 0 && bytes+size > limit {
			break
		}
		count++
		bytes += size
	}
	return count, bytes
}

func (p *Producer) commitOffsets(member Member, offsets []Offset) (err error) {
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID = p.id
	request.ProducerID = p.number
	request.ProducerEpoch = p.epoch
	request.Topics = byTopic(offsets)
	request.Group, request.MemberID, request.Generation, err = member.Identity()
	if err != nil {
		return err
	}
	response, err := request.RequestWith(p.ctx, p.group)
	if err != nil {
		return err
	}
	answered := 0
	for _, t := range response.Topics {
		answered += len(t.Partitions)
		var codes []int16
		for _, answer := range t.Partitions {
			codes = append(codes, answer.ErrorCode)
		}
		for _, code := range distinct(codes) {
			err = worse(err, p.offsetError(t.Topic, code))
		}
	}
	if err == nil && answered < len(offsets) {
		return errors.New("the coordinator's answer lacks some partitions") // retriable
	}
	return err
}

func distinct(codes []int16) []int16 {
	slices.Sort(codes)
	return slices.Compact(codes)
}

func byTopic(offsets []Offset) (topics []kmsg.TxnOffsetCommitRequestTopic) {
	index := map[string]int{}
	for _, o := range offsets {
		if _, ok := index[o.Topic]; !ok {
			index[o.Topic] = len(topics)
			topics = append(topics, kmsg.TxnOffsetCommitRequestTopic{Topic: o.Topic})
		}
		t := &topics[index[o.Topic]]
		t.Partitions = append(t.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{
			Partition: o.Partition, Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: &o.Metadata,
		})
	}
	return topics
}

func (p *Producer) offsetError(topic string, code int16) error {
	switch code {
	case 0:
		return nil
	case kerr.IllegalGeneration.Code, kerr.RebalanceInProgress.Code:
		return errors.New("the group is between two generations") // retriable: the member is about to hear of it
	case kerr.RequestTimedOut.Code: // the coordinator may be cut off from its replicas, and have been replaced
		return fmt.Errorf("%s: %w", kerr.RequestTimedOut.Message, kerr.CoordinatorNotAvailable)
	}
	return fmt.Errorf("topic %s: %w", topic, p.topicError(code, "Read", cluster.Topic{Name: topic}))
}

func (p *Producer) addOffsets(group string) error {
	return p.coordinator.Retry(p.ctx, "adding the offsets to the transaction", func() error {
		request := kmsg.NewPtrAddOffsetsToTxnRequest()
		request.TransactionalID = p.id
		request.ProducerID = p.number
		request.ProducerEpoch = p.epoch
		request.Group = group
		response, err := request.RequestWith(p.ctx, p.coordinator)
		if err != nil {
			return err
		}
		return cluster.OnGroup(kerr.ErrorForCode(response.ErrorCode), "Read", group)
	})
}
