package cluster

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Topic is one life of a topic: one that is deleted and made again has another ID.
type Topic struct {
	Name       string
	ID         [16]byte
	Partitions int32
}

// HexID returns the ID as weir stores it.
func (t Topic) HexID() string { return hex.EncodeToString(t.ID[:]) }

// Leader is the broker that serves a partition.
type Leader struct{ Broker, Epoch int32 }

// NoBroker leads a partition whose leader is not known.
const NoBroker = -1

type topicState struct {
	id      [16]byte
	leaders []Leader
	asked   time.Time
}

// Describe returns those of the named topics that exist, and learns their leaders.
func (c *Cluster) Describe(ctx context.Context, names ...string) (map[string]Topic, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	asked := time.Now()
	response, err := request.RequestWith(ctx, c.Client)
	if err != nil {
		return nil, err
	}
	found := map[string]Topic{}
	var failure error
	for _, t := range response.Topics {
		if t.Topic == nil || t.ErrorCode == kerr.UnknownTopicOrPartition.Code {
			continue
		}
		name := *t.Topic
		switch err := kerr.ErrorForCode(t.ErrorCode); {
		case err != nil: // the leaders of the other topics are still learnt
			failure = cmp.Or(failure, fmt.Errorf("topic %s: %w", name, retryUnexpected(OnTopic(err, "Describe", name))))
		case t.TopicID == [16]byte{}:
			return nil, refusal{fmt.Errorf("the brokers give the topic %s no id; %s", name, versionAdvice)}
		default:
			c.learnLeaders(t, asked)
			found[name] = Topic{name, t.TopicID, int32(len(t.Partitions))}
		}
	}
	if failure != nil {
		return nil, failure
	}
	return found, nil
}

// learnLeaders ignores a leader of an older epoch than the one that is known. A broker whose metadata lags would
// otherwise send readers back to a deposed leader, whose log may have records that the new one lacks.
func (c *Cluster) learnLeaders(t kmsg.MetadataResponseTopic, asked time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.topics[*t.Topic]
	leaders := make([]Leader, len(t.Partitions))
	for _, p := range t.Partitions {
		n := int(p.Partition)
		if n < 0 || n >= len(leaders) {
			continue
		}
		leaders[n] = Leader{p.Leader, p.LeaderEpoch}
		if known.id == t.TopicID && n < len(known.leaders) && p.LeaderEpoch != NoEpoch && p.LeaderEpoch < known.leaders[n].Epoch {
			leaders[n] = known.leaders[n]
		}
	}
	c.topics[*t.Topic] = topicState{t.TopicID, leaders, asked}
}

// Find is Describe, waiting for the cluster. It gives a missing topic a second to appear, since brokers learn of a new
// one each in its own time.
func (c *Cluster) Find(ctx context.Context, names ...string) (found map[string]Topic, err error) {
	for tries := range 10 {
		err = c.Retry(ctx, fmt.Sprint("finding the topics ", names), func() (err error) {
			found, err = c.Describe(ctx, names...)
			return err
		})
		if err != nil || len(found) == len(names) || !Pause(ctx, tries) {
			break
		}
	}
	return found, err
}

// Leader returns the leader of a partition as last learnt.
func (c *Cluster) Leader(topic string, partition int32) Leader {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if leaders := c.topics[topic].leaders; int(partition) < len(leaders) {
		return leaders[partition]
	}
	return Leader{NoBroker, NoEpoch}
}

// Relearn asks again who leads the topics, unless someone else has asked since this call began. Where that fails,
// the request that needed it fails again, and says why. The client that failed also learns the brokers' addresses anew.
func (c *Cluster) Relearn(ctx context.Context, failed *kgo.Client, topics []string) {
	failed.ForceMetadataRefresh()
	began := time.Now()
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	stale := map[string]bool{}
	var names []string
	c.mu.RLock()
	for _, name := range topics {
		if !stale[name] && c.topics[name].asked.Before(began) {
			stale[name] = true
			names = append(names, name)
		}
	}
	c.mu.RUnlock()
	if len(names) > 0 {
		_, _ = c.Describe(ctx, names...)
	}
}

// DeleteRecords deletes all below the offsets. It asks for one topic at a time, so that a refusal can name it.
func (c *Cluster) DeleteRecords(ctx context.Context, below kadm.Offsets) error {
	var failure error
	for topic, partitions := range below {
		answers, err := c.Admin.DeleteRecords(ctx, kadm.Offsets{topic: partitions})
		failure = errors.Join(failure, OnTopic(cmp.Or(err, answers.Error()), "Delete", topic))
	}
	return failure
}
