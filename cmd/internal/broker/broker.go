// Package broker is the Kafka broker that weir dev and weir broker embed: one node of kfake, with srfake as its
// schema registry, in memory and on loopback. Of weir it imports only fake.
package broker

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/fake"
)

// MaxPartitions bounds the partitions of a topic that the broker starts with.
const MaxPartitions = 1024

// largeBytes has room for the longest line of an input file, plus Kafka's framing and a dead letter's headers.
const largeBytes = 8 << 20

// Topic is a topic that the broker starts with.
type Topic struct {
	Name       string
	Partitions int
	// Large raises the limit on a message from Kafka's default of about 1 MiB to 8 MiB.
	Large bool
	// Configs has further settings of the topic.
	Configs map[string]string
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// ParseTopic reads NAME:PARTITIONS.
func ParseTopic(text string) (Topic, error) {
	name, count, _ := strings.Cut(text, ":")
	if !topicName.MatchString(name) || name == "." || name == ".." {
		return Topic{}, errors.New("a topic's name is 1 to 249 letters, digits, dots, dashes and underscores")
	}
	partitions, err := strconv.Atoi(count)
	if err != nil || partitions < 1 || partitions > MaxPartitions {
		return Topic{}, fmt.Errorf("use NAME:PARTITIONS with 1 to %d partitions, such as %s:4", MaxPartitions, name)
	}
	return Topic{Name: name, Partitions: partitions}, nil
}

// Broker is a running broker.
type Broker struct{ cluster *kfake.Cluster }

// Start starts a broker on 127.0.0.1. Port 0 takes a free one.
func Start(port int, topics []Topic) (*Broker, error) {
	cluster, err := fake.NewCluster(
		kfake.Ports(port),
		kfake.AllowAutoTopicCreation(),
		kfake.DefaultNumPartitions(1),
		kfake.GroupMinSessionTimeout(time.Second),
	)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("starting the broker: port %d is in use; stop what listens there, or choose another with --port", port)
	}
	if err != nil {
		return nil, fmt.Errorf("starting the broker: %w", err)
	}
	b := &Broker{cluster}
	if err := b.Create(topics); err != nil {
		cluster.Close()
		return nil, err
	}
	keepClientTopicsForever(cluster)
	return b, nil
}

// Create adds topics.
func (b *Broker) Create(topics []Topic) error {
	for _, topic := range topics {
		configs := keepForever()
		maps.Copy(configs, topic.Configs)
		if topic.Large {
			configs["max.message.bytes"] = strconv.Itoa(largeBytes)
		}
		if err := b.cluster.CreateTopic(topic.Name, int32(topic.Partitions), configs); err != nil {
			return fmt.Errorf("creating topic %s: %w", topic.Name, err)
		}
	}
	return nil
}

// Address returns the host:port that the broker listens on.
func (b *Broker) Address() string { return b.cluster.ListenAddrs()[0] }

// Close stops the broker, and all that it held is gone.
func (b *Broker) Close() { b.cluster.Close() }

// connect returns a client that never sits out the default pauses, which are longer than a whole run of weir dev.
func (b *Broker) connect(options ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(b.Address()),
		kgo.MetadataMinAge(10*time.Millisecond),
		kgo.DisableClientMetrics(),
	)...)
	if err != nil {
		return nil, fmt.Errorf("connecting to the embedded broker: %w", err)
	}
	return client, nil
}
