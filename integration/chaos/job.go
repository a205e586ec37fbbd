package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/integration/internal/orders"
	"github.com/weirstream/weir/internal/harness"
	"github.com/weirstream/weir/internal/shop"
)

// job is a topology, with its input and the check of its results.
type job interface {
	// setUp creates the sources, fills the tables that stand still, and returns the path of the topology.
	setUp(ctx context.Context, r *run) (string, error)
	// take returns further records for the topic source. They name their partitions.
	take(n int) []*kgo.Record
	// verify is called once the group has finished all that was taken.
	verify(ctx context.Context, r *run) error
}

var jobs = map[string]func(seed uint64) job{
	"events": func(seed uint64) job { return &eventsJob{generator: orders.NewGenerator(seed)} },
	"tables": func(seed uint64) job { return tablesJob{shop.New(name, seed, orders.Partitions, shopOrders)} },
}

// eventsJob has every kind of step and of window over append-only input.
type eventsJob struct {
	generator *orders.Generator
	sent      []orders.Message
}

func (j *eventsJob) setUp(ctx context.Context, r *run) (string, error) {
	root, err := harness.Root(ctx)
	if err != nil {
		return "", err
	}
	return filepath.Join(root, "integration", "testdata", "orders.yaml"), orders.CreateSources(ctx, r.cluster, name)
}

func (j *eventsJob) take(n int) []*kgo.Record {
	messages := j.generator.Take(n)
	j.sent = append(j.sent, messages...)
	return recordsOf(messages)
}

func recordsOf(messages []orders.Message) (records []*kgo.Record) {
	for _, m := range messages {
		records = append(records, &kgo.Record{Partition: int32(m.Partition), Key: []byte(m.Key), Value: []byte(m.Text)})
	}
	return records
}

// verify holds the output to an undisturbed run's and to the model.
func (j *eventsJob) verify(ctx context.Context, r *run) error {
	got, err := orders.Read(ctx, r.cluster, name)
	if err != nil {
		return err
	}
	undisturbed, err := runUndisturbed(ctx, r, j.sent)
	if err != nil {
		return err
	}
	if err := undisturbed.Compare(orders.Expected(j.sent)); err != nil {
		return fmt.Errorf("even the undisturbed run differs from the model:\n%w", err)
	}
	if err := got.Compare(undisturbed); err != nil {
		return fmt.Errorf("the output differs from the undisturbed run's, which equals the model's:\n%w", err)
	}
	r.say("the output equals the undisturbed run's and the model's")
	return nil
}

const shopOrders = 1000

// tablesJob moves orders between customers. The customers stand still, so their tasks close epochs without input.
type tablesJob struct{ shop *shop.Job }

func (j tablesJob) setUp(ctx context.Context, r *run) (string, error) {
	if err := r.cluster.CreateTopics(ctx, orders.Partitions, j.shop.Sources()...); err != nil {
		return "", err
	}
	client, err := r.cluster.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1))
	if err != nil {
		return "", err
	}
	defer client.Close()
	path := filepath.Join(r.dir, "shop.yaml")
	return path, errors.Join(client.ProduceSync(ctx, j.shop.Customers()...).FirstErr(), os.WriteFile(path, j.shop.File(), 0o600))
}

func (j tablesJob) take(n int) (records []*kgo.Record) {
	for range n {
		records = append(records, j.shop.ChangeOrder())
	}
	return records
}

func (j tablesJob) verify(ctx context.Context, r *run) error {
	var committed []*kgo.Record
	for _, topic := range j.shop.Sinks() {
		if err := r.cluster.ReadAll(ctx, topic, func(record *kgo.Record) { committed = append(committed, record) }); err != nil {
			return err
		}
	}
	if err := j.shop.Check(committed); err != nil {
		return err
	}
	r.say("the sinks end in the batch answers, and none of their %d records shows a change half applied", len(committed))
	return nil
}
