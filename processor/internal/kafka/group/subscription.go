// Package group is an instance's membership of its consumer group, by Kafka's classic protocol: the leader hears
// every member's Subscription and answers each with an Assignment. It imports cluster, codec and rebalance.
//
// The protocol is cooperative. A member goes on working and committing while a round is under way, and a task changes
// hands only in a round in which no subscription owns it. The loop is our own because the client's is tied to its consumer.
package group

import (
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/rebalance"
)

// version is that of subscriptions and assignments. Fields may be added without raising it.
const version = 1

// Segment is a segment and the topic whose partitions are its tasks.
type Segment struct {
	Name     string `json:"name"`
	Topic    string `json:"topic"`
	Tasks    int32  `json:"tasks"`
	Stateful bool   `json:"stateful"`
	// Epoch is that of the sharding which gives a shuffle its Tasks.
	Epoch int64 `json:"epoch,omitempty"`
}

// Run is a request to process the input up to given end offsets, and no further. It comes from --until-end, or from the
// last instance as it stops. It is unrelated to rebalance.Assignment.Run, the tasks that a member runs.
type Run struct {
	ID    uint64             `json:"id"`
	Close bool               `json:"close"` // every window, at the end
	Ends  map[string][]int64 `json:"ends"`  // by topic and partition
	// Drain marks the run of a stopping instance, which reads no source. It holds only while nobody stays, and
	// every task has an owner.
	Drain bool `json:"drain,omitempty"`
}

// End returns the offset at which the run ends in a source's partition. One that was added since has no part in it.
func (r *Run) End(topic string, partition int32) int64 {
	if ends := r.Ends[topic]; int(partition) < len(ends) {
		return ends[partition]
	}
	return 0
}

// Subscription is what a member says when it joins a round.
type Subscription struct {
	Version int `json:"version"`
	// Round differs in every subscription, since a coordinator answers a repeated one without starting a round.
	Round int64 `json:"round"`
	// Admitted says that a leader has admitted this process before. Started is when it began, in epoch milliseconds.
	Admitted bool  `json:"seated"`
	Started  int64 `json:"started"`
	// Plan is a digest of the topology's shuffles and stores, on which all members must agree.
	Plan     string    `json:"plan"`
	Segments []Segment `json:"segments"`
	Run      *Run      `json:"run,omitempty"`
	// Address is where other instances send this one their state queries.
	Address string `json:"address,omitempty"`
	File    File   `json:"file,omitzero"`

	Member rebalance.Member `json:"-"`
	Packed []byte           `json:"member"`
}

// Assignment is the leader's answer.
type Assignment struct {
	Version int `json:"version"`
	// Refusal says why the member may not take part. Nothing else is then set.
	Refusal  string    `json:"refusal,omitempty"`
	Segments []Segment `json:"segments"`
	Run      *Run      `json:"run,omitempty"`
	// Instances lists the group, and Staying counts those of them that are not leaving.
	Instances []string `json:"instances"`
	Staying   int      `json:"staying"`

	Directory Directory `json:"directory,omitzero"`

	Tasks  rebalance.Assignment `json:"-"`
	Packed []byte               `json:"assignment"`
}

// Epoch returns that of the latest sharding that any member knew of.
func (g *Assignment) Epoch() (epoch int64) {
	for _, s := range g.Segments {
		epoch = max(epoch, s.Epoch)
	}
	return epoch
}

// Subscriptions and assignments travel inside the consumer protocol's own messages, so that Kafka's tools show the group as any
// other, and its offsets do not expire while it runs.

func (c Subscription) encode() (_ []byte, err error) {
	c.Version = version
	c.Packed, err = c.Member.MarshalBinary()
	if err != nil {
		return nil, err
	}
	message := kmsg.NewConsumerMemberMetadata()
	for _, s := range c.Segments {
		message.Topics = append(message.Topics, s.Topic)
	}
	message.UserData, err = json.Marshal(c)
	return message.AppendTo(nil), err
}

// ReadSubscription reads a member's metadata.
func ReadSubscription(metadata []byte) (c Subscription, err error) {
	var message kmsg.ConsumerMemberMetadata
	if err := message.ReadFrom(metadata); err != nil {
		return c, err
	}
	if err := unmarshal(message.UserData, &c); err != nil {
		return c, err
	}
	err = c.Member.UnmarshalBinary(c.Packed)
	return c, err
}

func (g Assignment) encode() (_ []byte, err error) {
	g.Version = version
	g.Packed, err = g.Tasks.MarshalBinary()
	if err != nil {
		return nil, err
	}
	message := kmsg.NewConsumerMemberAssignment()
	for _, s := range g.Segments {
		topic := kmsg.ConsumerMemberAssignmentTopic{Topic: s.Topic}
		for _, task := range g.Tasks.Run {
			if task.Segment == s.Name {
				topic.Partitions = append(topic.Partitions, task.Partition)
			}
		}
		message.Topics = append(message.Topics, topic)
	}
	message.UserData, err = json.Marshal(g)
	return message.AppendTo(nil), err
}

// ReadAssignment reads a member's assignment.
func ReadAssignment(assignment []byte) (g Assignment, err error) {
	var message kmsg.ConsumerMemberAssignment
	if err := message.ReadFrom(assignment); err != nil {
		return g, err
	}
	if err := unmarshal(message.UserData, &g); err != nil {
		return g, err
	}
	err = g.Tasks.UnmarshalBinary(g.Packed)
	return g, err
}

func unmarshal(data []byte, into any) error {
	var head struct{ Version int }
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	if head.Version > version {
		return codec.Later(head.Version, version)
	}
	if head.Version != version {
		return fmt.Errorf("it has version %d, and this weir knows only %d", head.Version, version)
	}
	return json.Unmarshal(data, into)
}
