package orders

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/harness"
)

// BuildWeir builds, in dir, the binary that has the topology's operator, and returns its path.
func BuildWeir(ctx context.Context, dir string) (string, error) {
	path := filepath.Join(dir, "weir-orders")
	_, err := harness.Output(exec.CommandContext(ctx, "go", "build", "-tags", "weir_invariants", "-o", path,
		"github.com/weirstream/weir/integration/internal/orders/weir"))
	return path, err
}

// tierOf is what the sharded table says of a customer. It lacks every tenth.
func tierOf(customer int) (tier int, known bool) { return customer % 3, customer%10 != 9 }

// parentOf is what the global table says of an item. Item 0 is the root.
func parentOf(item int) int { return item / 2 }

// CreateSources creates the source topics of a run, and fills its tables, which then never change.
func CreateSources(ctx context.Context, cluster *harness.Cluster, run string) error {
	if err := cluster.CreateTopics(ctx, Partitions, run+"-orders", run+"-customers", run+"-catalogue"); err != nil {
		return err
	}
	var records []*kgo.Record
	add := func(topic, key string, value row) {
		records = append(records, &kgo.Record{Topic: run + topic, Key: []byte(key), Value: []byte(toJSON(value))})
	}
	for customer := range customers {
		if tier, known := tierOf(customer); known {
			add("-customers", fmt.Sprint("c", customer), row{"tier": tier})
		}
	}
	for item := range items {
		add("-catalogue", fmt.Sprint(item), row{"parent": parentOf(item)})
	}
	client, err := cluster.Client(kgo.UnknownTopicRetries(-1))
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("filling the tables of %s: %w", run, err)
	}
	return nil
}
