package topics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

const (
	// defaultMaxBytes is Kafka's default for max.message.bytes. A new sink takes at least that, since results can be
	// larger than their input.
	defaultMaxBytes = 1048588
	// letterHeaderBytes is room for the headers that a dead letter adds to its record.
	letterHeaderBytes = 64 << 10
)

// creator creates a topology's topics, with the settings that they inherit from its sources.
type creator struct {
	cluster *cluster.Cluster
	graph   *graph.Graph
	// replication overrides that of the sources, unless it is zero.
	replication int16
	// announce says that the topology has run before, so that a missing topic is worth a line in the log.
	announce bool
	// inherited is read when the first topic is created.
	inherited *inheritance
}

// inheritance is what the sources pass on.
type inheritance struct {
	// replicas is the replication factor of each source.
	replicas map[string]int16
	// settings lacks the sources whose settings weir may not read.
	settings map[string]Topic
}

func (c *creator) create(ctx context.Context, n need) (err error) {
	if c.inherited == nil {
		c.inherited, err = readInheritance(ctx, c.cluster, c.graph)
		if err != nil {
			return err
		}
	}
	replication, minInSync := c.inherited.replication(c.replication)
	configs := map[string]*string{}
	for name, value := range c.inherited.configs(c.graph, n) {
		configs[name] = &value
	}
	if minInSync > 0 {
		configs["min.insync.replicas"] = kmsg.StringPtr(strconv.Itoa(minInSync))
	}
	answer, err := c.cluster.Admin.CreateTopic(ctx, n.partitions, replication, configs, n.name)
	switch {
	case err == nil && c.announce && !n.own:
		c.cluster.Log.Info("created a topic that did not exist; it gets what is written from the last commit on", "topic", n.name)
		return nil
	case err == nil || errors.Is(err, kerr.TopicAlreadyExists):
		return nil
	case errors.Is(err, kerr.InvalidReplicationFactor):
		return fmt.Errorf("creating %s with %d replicas: %w %s; start the brokers that are down, or set --replication-factor",
			n.name, replication, err, answer.ErrMessage)
	}
	return fmt.Errorf("creating %s: %w %s", n.name, cluster.OnTopic(err, "Create", n.name), answer.ErrMessage)
}

func readInheritance(ctx context.Context, c *cluster.Cluster, g *graph.Graph) (*inheritance, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, source := range g.Sources {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &source.Topic})
	}
	response, err := request.RequestWith(ctx, c.Client)
	if err != nil {
		return nil, err
	}
	found := &inheritance{replicas: map[string]int16{}, settings: map[string]Topic{}}
	for _, t := range response.Topics {
		if t.Topic == nil || len(t.Partitions) == 0 {
			return nil, errors.New("a broker has yet to hear of a source topic")
		}
		name := *t.Topic
		var counts []int16
		for _, partition := range t.Partitions {
			counts = append(counts, int16(len(partition.Replicas)))
		}
		found.replicas[name] = slices.Min(counts) // a partition has more while it is being reassigned
		settings, err := readConfigs(ctx, c, map[string]cluster.Topic{name: {Name: name}})
		if errors.Is(err, kerr.TopicAuthorizationFailed) {
			c.Log.Warn("new topics inherit only the replication factor of a source whose settings weir may not read; "+
				"grant DescribeConfigs on it", "topic", name)
		} else if err != nil {
			return nil, err
		}
		maps.Copy(found.settings, settings)
	}
	return found, nil
}

// replication returns the replication factor and min.insync.replicas of a new topic: those of the best protected source.
// The latter is zero where the broker's default is to stand, and never more than the replicas, or no write could succeed.
func (h *inheritance) replication(override int16) (factor int16, minInSync int) {
	for name, replicas := range h.replicas {
		factor = max(factor, replicas)
		minInSync = max(minInSync, min(h.settings[name].MinInSync, int(replicas)))
	}
	switch {
	case override == 0:
		return factor, minInSync
	case override > factor:
		return override, 0
	}
	return override, min(minInSync, int(override))
}

// configs returns the settings of a new topic: those of its role, and what it inherits.
func (h *inheritance) configs(g *graph.Graph, n need) map[string]string {
	configs := maps.Clone(n.configs)
	if len(h.settings) == 0 {
		return configs
	}
	maxBytes := defaultMaxBytes
	for _, source := range h.settings {
		maxBytes = max(maxBytes, source.MaxBytes)
	}
	switch {
	case n.own:
		maxBytes = max(maxBytes, ownMaxBytes)
	case n.name == g.DeadLetterTopic():
		maxBytes = min(max(maxBytes+letterHeaderBytes, ownMaxBytes), 1<<31-1)
		configs["retention.ms"] = strconv.FormatInt(h.longestRetention(), 10)
		configs["retention.bytes"] = "-1"
	default:
		if source := mirroredSource(g, n.name); source != nil && h.settings[source.Topic].Compacted() {
			from := h.settings[source.Topic]
			configs["cleanup.policy"] = from.Policy
			configs["delete.retention.ms"] = strconv.FormatInt(from.Tombstones, 10)
			configs["retention.ms"] = strconv.FormatInt(from.Retention, 10)
		}
	}
	configs["max.message.bytes"] = strconv.Itoa(maxBytes)
	return configs
}

// longestRetention returns how long any source keeps a record, in milliseconds, or -1 for ever.
func (h *inheritance) longestRetention() (longest int64) {
	for _, source := range h.settings {
		if source.Retention < 0 {
			return -1
		}
		longest = max(longest, source.Retention)
	}
	return longest
}
