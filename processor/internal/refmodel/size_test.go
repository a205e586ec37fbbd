package refmodel

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/shop"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
)

var matchingRows = flag.Int("matching-rows", 5000, "how many rows match the one key of TestAKeyWithManyRowsTakesManyTransactions")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixedTrial starts the brokers for a topology that is not drawn.
func fixedTrial(t *testing.T, file []byte, partitions int, sources, sinks []string) *trial {
	j := &job{
		sources: each(sources, func(topic string) *source { return &source{name: topic, partitions: partitions} }),
		sinks:   each(sinks, func(topic string) sink { return sink{topic: topic} }),
	}
	tr := newTrialOf(newChangingGenerator(1), 1, j, nil, t.TempDir())
	var err error
	tr.plan, err = topology.Parse("refmodel.yaml", file)
	must(t, err)
	must(t, tr.startCluster())
	t.Cleanup(tr.cluster.Close)
	return tr
}

// Each round moves rows at random and then puts them back, so that the same rows are live after each.
func TestStateIsFlatUnderUpdatesAndEmptyAfterDeletes(t *testing.T) {
	const orders, updates = 40, 200
	t.Parallel()
	ctx := t.Context()
	job := shop.New(jobName, 1, 2, orders)
	tr := fixedTrial(t, job.File(), 2, job.Sources(), job.Sinks())
	var live []*kgo.Record
	round := func(updates int) map[string]stateSize {
		var input []*kgo.Record
		for range updates {
			input = append(input, job.ChangeOrder(), job.ChangeCustomer())
		}
		live = job.Customers()
		for id := range orders {
			live = append(live, job.SetCustomer(id, id%7))
		}
		for _, records := range [][]*kgo.Record{input, live} { // in two runs, so that the moves cannot cancel out unseen
			must(t, tr.produce(ctx, records))
			must(t, tr.runInstances(ctx, false))
		}
		records, _, err := tr.committed(ctx)
		must(t, err)
		must(t, job.Check(records))
		sizes, err := tr.stateSizes(ctx)
		must(t, err)
		return sizes
	}
	must(t, tr.produce(ctx, job.Customers()))
	before := round(updates)
	for id, after := range round(10 * updates) {
		const longerOffsets = 1.1
		if after.entries == 0 || after.entries != before[id].entries || float64(after.bytes) > longerOffsets*float64(before[id].bytes) {
			t.Errorf("%s has %+v, and after ten times as many updates %+v", id, before[id], after)
		}
	}
	must(t, tr.produce(ctx, each(live, func(r *kgo.Record) *kgo.Record {
		return &kgo.Record{Topic: r.Topic, Partition: r.Partition, Key: r.Key}
	})))
	must(t, tr.runInstances(ctx, false))
	must(t, tr.checkEmpty(ctx, []string{"total"}, tally{}))
}

const oneCustomer = `name: refmodel
shards: 1
sources: {orders: {table: true}, customers: {table: true}}
steps:
  - {id: placed, from: orders, join: {with: customers, key: customer, with_key: id, as: buyer}}
  - {id: revenue, aggregate: {by: {country: buyer.country}, fields: {orders: count()}}}
sinks:
  - {topic: placed, from: placed}
  - {topic: revenue, from: revenue}
`

// One change of a customer rewrites all orders, which are at least 40 MB. With the shortest batches, a transaction
// has two turns, of about 8 MiB each.
func TestAKeyWithManyRowsTakesManyTransactions(t *testing.T) {
	const mostBytes = 24 << 20 // in one transaction
	t.Parallel()
	ctx := t.Context()
	rows := *matchingRows
	tr := fixedTrial(t, []byte(oneCustomer), 1, []string{"orders", "customers"}, []string{"placed", "revenue"})
	config := processor.DefaultConfig()
	config.Brokers = tr.cluster.ListenAddrs()
	config.StateDir = tr.dir
	config.UntilEnd = true
	config.BatchInterval = time.Microsecond
	customer := func(country, bioBytes int) *kgo.Record {
		value := fmt.Appendf(nil, `{"id":1,"country":%d,"bio":"%s"}`, country, strings.Repeat("b", bioBytes))
		return &kgo.Record{Topic: "customers", Key: []byte("1"), Value: value}
	}
	input := []*kgo.Record{customer(1, 0)}
	for id := range rows {
		input = append(input, &kgo.Record{Topic: "orders", Key: fmt.Append(nil, id), Value: fmt.Appendf(nil, `{"id":%d,"customer":1}`, id)})
	}
	for _, records := range [][]*kgo.Record{input, {customer(2, 40_000_000/rows)}} {
		must(t, tr.produce(ctx, records))
		must(t, processor.Run(ctx, tr.plan, config))
	}

	records, _, err := tr.read(ctx, []string{"placed", "revenue"})
	must(t, err)
	open := map[string]int{}
	largest := 0
	moved := map[string]bool{}
	var secondCountry []string
	for _, r := range records {
		partition := fmt.Sprint(r.Topic, r.Partition)
		open[partition] += len(r.Value)
		largest = max(largest, open[partition])
		switch {
		case r.Attrs.IsControl():
			open[partition] = 0
		case r.Topic == "placed" && r.Value == nil:
			t.Fatalf("the live order %s is deleted", r.Key)
		case r.Topic == "placed" && strings.Contains(string(r.Value), `"country":2`):
			moved[string(r.Key)] = true
		case r.Topic == "revenue" && string(r.Key) == "2":
			secondCountry = append(secondCountry, string(r.Value))
		}
	}
	if want := fmt.Sprintf(`{"country":2,"orders":%d}`, rows); len(moved) != rows || commas(secondCountry) != want {
		t.Errorf("%d of %d orders have moved, and their country has had %q, want only %s", len(moved), rows, secondCountry, want)
	}
	if largest*len(tr.cluster.PartitionInfos("placed")) > mostBytes {
		t.Errorf("one transaction writes %d bytes to a partition", largest)
	}
}
