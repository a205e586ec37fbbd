package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Cluster is a Kafka cluster: either one that was already running, or one started by scripts/kafka.
type Cluster struct {
	// Brokers is the bootstrap list, with commas.
	Brokers string
	// Admin is for whatever the methods here do not cover.
	Admin *kadm.Client

	// Both are empty for a cluster that is not ours to stop.
	script, dir string
}

// Connect uses brokers that are already running.
func Connect(ctx context.Context, brokers string) (*Cluster, error) {
	c := &Cluster{Brokers: brokers}
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("reaching Kafka at %s: %w", brokers, err)
	}
	c.Admin = kadm.NewClient(client)
	return c, nil
}

// StartCluster starts one or three nodes, with their data and logs in dir.
func StartCluster(ctx context.Context, dir string, nodes int) (*Cluster, error) {
	return startCluster(ctx, dir, nodes)
}

// StartWithListeners starts one node that has further listeners, each NAME:PROTOCOL, and further broker settings. It
// returns their addresses by name. The Cluster itself uses the plain listener, as User:ANONYMOUS.
func StartWithListeners(ctx context.Context, dir, properties string, listeners ...string) (*Cluster, map[string]string, error) {
	file := filepath.Join(dir, "further.properties")
	if err := os.WriteFile(file, []byte(properties), 0o600); err != nil {
		return nil, nil, err
	}
	c, err := startCluster(ctx, dir, 1, "KAFKA_PROPERTIES="+file, "KAFKA_LISTENERS="+strings.Join(listeners, " "))
	if err != nil {
		return nil, nil, err
	}
	listed, err := os.ReadFile(filepath.Join(dir, "listeners"))
	if err != nil {
		return nil, nil, errors.Join(err, c.Close())
	}
	addresses := map[string]string{}
	for line := range strings.Lines(string(listed)) {
		name, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		addresses[name] = address
	}
	return c, addresses, nil
}

func startCluster(ctx context.Context, dir string, nodes int, variables ...string) (*Cluster, error) {
	root, err := Root(ctx)
	if err != nil {
		return nil, err
	}
	script := filepath.Join(root, "scripts", "kafka")
	// Not tied to ctx: a script that is killed halfway would leave its nodes behind.
	start := exec.Command("setsid", "--wait", script, "start", dir, strconv.Itoa(nodes))
	start.Env = append(os.Environ(), variables...)
	brokers, err := Output(start)
	if err != nil {
		return nil, err
	}
	c, err := Connect(ctx, brokers)
	if err != nil {
		_, stopErr := Output(exec.Command(script, "stop", dir))
		return nil, errors.Join(err, stopErr)
	}
	c.script = script
	c.dir = dir
	// A node serves a moment before the others have heard of it, and a topic made then would lack replicas.
	err = Until(ctx, "all nodes to join", func() (bool, error) {
		joined, err := c.Admin.ListBrokers(ctx)
		return len(joined) == nodes, err
	})
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close stops the nodes that StartCluster started. Other brokers keep running.
func (c *Cluster) Close() error {
	c.Admin.Close()
	if c.dir == "" {
		return nil
	}
	_, err := Output(exec.Command(c.script, "stop", c.dir))
	return err
}

// KillNode ends a node, counted from 1, with SIGKILL.
func (c *Cluster) KillNode(node int) error { return c.control("kill-node", node) }

// StartNode brings a killed node back, and returns once it serves.
func (c *Cluster) StartNode(node int) error { return c.control("start-node", node) }

func (c *Cluster) control(verb string, node int) error {
	if c.dir == "" {
		return fmt.Errorf("%s %d: the brokers at %s were not started here", verb, node, c.Brokers)
	}
	_, err := Output(exec.Command(c.script, verb, c.dir, strconv.Itoa(node)))
	return err
}

// Client returns a new client of the cluster, for the caller to close.
func (c *Cluster) Client(opts ...kgo.Opt) (*kgo.Client, error) {
	base := []kgo.Opt{
		kgo.SeedBrokers(strings.Split(c.Brokers, ",")...),
		// Topics here are always new, and the defaults would wait seconds to see one.
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.FetchMaxWait(100 * time.Millisecond),
	}
	client, err := kgo.NewClient(append(base, opts...)...)
	if err != nil {
		return nil, fmt.Errorf("making a client for %s: %w", c.Brokers, err)
	}
	return client, nil
}
