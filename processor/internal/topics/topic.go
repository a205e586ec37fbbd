package topics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// ownMaxBytes holds any record that weir reads, with the headers of a dead letter.
const ownMaxBytes = 8 << 20

// Topic is a topic that weir writes, and those of its settings that matter. Durations are in milliseconds.
type Topic struct {
	cluster.Topic
	MaxBytes int
	Policy   string
	// Tombstones is how long a compacted topic keeps them.
	Tombstones int64
	// Before and After bound how far a record's timestamp may be from the clock.
	Before, After int64
	// Expires says that records are deleted by age or size.
	Expires bool
	// Retention is how long a record is kept, or -1 where age deletes none.
	Retention int64
	// AppendTime says that the broker replaces each timestamp with its own, and so checks none.
	AppendTime bool
	// MinInSync is min.insync.replicas.
	MinInSync int
}

// Compacted reports whether records need keys.
func (t Topic) Compacted() bool { return strings.Contains(t.Policy, "compact") }

// role is what a topic is for.
type role struct {
	configs map[string]string
	// own says that only weir writes the topic, and that it must be as weir would have made it.
	own bool
	// keyless says that it must take records without a key, and keep all of one key.
	keyless bool
	// spare says that it may have more partitions than it needs: it is in use, and a reshard may have added them.
	spare bool
	// ifCompacted is the error for finding it compacted, where that would erase results.
	ifCompacted error
}

// Small segments let compaction and deletion, which spare the newest, keep up; the time to restore depends on that.
const segmentBytes = "67108864"

var (
	changelogRole = role{own: true, configs: map[string]string{
		"cleanup.policy": "compact", "max.message.bytes": strconv.Itoa(ownMaxBytes), "segment.bytes": segmentBytes,
	}}
	metaRole = role{own: true, configs: map[string]string{
		"cleanup.policy": "compact", "max.message.bytes": strconv.Itoa(ownMaxBytes), "segment.ms": "3600000",
	}}
	shuffleRole = role{own: true, configs: map[string]string{
		"cleanup.policy": "delete", "max.message.bytes": strconv.Itoa(ownMaxBytes), "segment.bytes": segmentBytes,
		"retention.ms": "-1", "retention.bytes": "-1",
	}}
	lettersRole   = role{keyless: true, configs: map[string]string{"cleanup.policy": "delete", "max.message.bytes": strconv.Itoa(ownMaxBytes)}}
	sinkRole      = role{configs: map[string]string{"cleanup.policy": "delete"}}
	compactedRole = role{configs: map[string]string{"cleanup.policy": "compact"}}
)

// need is a topic that must exist.
type need struct {
	role
	name       string
	partitions int32
}

// check says how an existing topic would lose data in its role.
func (n need) check(t Topic) error {
	fix := func(setting string) error {
		return fmt.Errorf("the topic %s needs %s=%s, or weir would lose data in it; set that with kafka-configs", n.name, setting, n.configs[setting])
	}
	switch {
	case n.keyless && t.Compacted():
		return fix("cleanup.policy")
	case n.ifCompacted != nil && t.Compacted():
		return n.ifCompacted
	case !n.own:
	case t.Partitions < n.partitions || t.Partitions > n.partitions && !n.spare:
		return fmt.Errorf("the topic %s has %d partitions, and weir needs %d; if it was made by hand and holds nothing, delete it and weir will make it",
			n.name, t.Partitions, n.partitions)
	case t.Policy != n.configs["cleanup.policy"]:
		return fix("cleanup.policy")
	case t.MaxBytes < ownMaxBytes:
		return fix("max.message.bytes")
	case t.Expires && !t.Compacted():
		return errors.Join(fix("retention.ms"), fix("retention.bytes"))
	}
	return nil
}

// describe is cluster.Find without its wait for a topic to appear, for topics that are as likely not to exist.
func describe(ctx context.Context, c *cluster.Cluster, names []string) (found map[string]cluster.Topic, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	err = c.Retry(ctx, "preparing topics", func() (err error) {
		found, err = c.Describe(ctx, names...)
		return cluster.InOrderTo("Write", err)
	})
	return found, err
}

func namesOf(needs []need) (names []string) {
	for _, n := range needs {
		names = append(names, n.name)
	}
	return names
}

// checkExisting checks those of the topics that exist.
func checkExisting(ctx context.Context, c *cluster.Cluster, needs []need) error {
	existing, err := describe(ctx, c, namesOf(needs))
	if err != nil || len(existing) == 0 {
		return err
	}
	var found map[string]Topic
	err = c.Retry(ctx, "preparing topics", func() (err error) {
		found, err = readConfigs(ctx, c, existing)
		return err
	})
	if err != nil {
		return err
	}
	return checkAll(needs, found)
}

func checkAll(needs []need, found map[string]Topic) error {
	var faults []error
	for _, n := range needs {
		if t, ok := found[n.name]; ok {
			faults = append(faults, n.check(t))
		}
	}
	return errors.Join(faults...)
}

// ensure makes those of the topics that are missing, and checks all.
func ensure(ctx context.Context, c *cluster.Cluster, needs []need, creator *creator) (map[string]Topic, error) {
	var found map[string]Topic
	err := c.Retry(ctx, "preparing topics", func() error {
		existing, err := c.Describe(ctx, namesOf(needs)...)
		if err != nil {
			return cluster.InOrderTo("Write", err)
		}
		for _, n := range needs {
			if _, ok := existing[n.name]; !ok {
				if err := creator.create(ctx, n); err != nil {
					return err
				}
			}
		}
		if len(existing) < len(needs) {
			return errors.New("new topics have yet to appear")
		}
		found, err = readConfigs(ctx, c, existing)
		return err
	})
	if err != nil {
		return nil, err
	}
	return found, checkAll(needs, found)
}

// ReadSettings returns the present settings of topics.
func ReadSettings(ctx context.Context, c *cluster.Cluster, topics map[string]cluster.Topic) (map[string]Topic, error) {
	return readConfigs(ctx, c, topics)
}

func readConfigs(ctx context.Context, c *cluster.Cluster, existing map[string]cluster.Topic) (map[string]Topic, error) {
	request := kmsg.NewPtrDescribeConfigsRequest() // not through Admin, whose refusal does not say of which topic
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
	}
	response, err := request.RequestWith(ctx, c.Client)
	if err != nil {
		return nil, err
	}
	found := map[string]Topic{}
	for _, answer := range response.Resources {
		topic := answer.ResourceName
		if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
			return nil, fmt.Errorf("reading the settings of %s: %w", topic, cluster.OnTopic(err, "DescribeConfigs", topic))
		}
		settings := map[string]string{}
		for _, config := range answer.Configs {
			if config.Value != nil {
				settings[config.Name] = *config.Value
			}
		}
		number := func(name string, absent int64) int64 {
			if n, err := strconv.ParseInt(settings[name], 10, 64); err == nil {
				return n
			}
			return absent
		}
		either := number("message.timestamp.difference.max.ms", math.MaxInt64) // older brokers have one setting for both
		retention := number("retention.ms", -1)
		if settings["cleanup.policy"] == "compact" {
			retention = -1
		}
		found[topic] = Topic{
			Topic: existing[topic], Policy: settings["cleanup.policy"], MaxBytes: int(number("max.message.bytes", 1<<20)),
			Tombstones: number("delete.retention.ms", 24*3600*1000),
			Before:     number("message.timestamp.before.max.ms", either), After: number("message.timestamp.after.max.ms", either),
			Expires:   number("retention.ms", -1) != -1 || number("retention.bytes", -1) != -1,
			Retention: retention, AppendTime: settings["message.timestamp.type"] == "LogAppendTime",
			MinInSync: int(number("min.insync.replicas", 0)),
		}
	}
	return found, nil
}
