package task

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/topology"
)

const batchRecords = 4096

var hotPaths = []struct {
	name, steps string
	writes      int // in a batch
}{
	{"filter and set", `[{filter: 'price % 2 == 0 and channel != "none"'}, {set: {euros: price * 0.9, channel: upper(channel)}}]`, batchRecords / 2},
	{"combining aggregate", `[{id: totals, aggregate: {by: auction, window: {tumbling: 10s},
		fields: {n: count(), total: sum(price), top: max(price), channel: last(channel)}}}]`, 4}, // a block for each shard
}

// counter counts the records written to sinks and shuffles apart from dead letters.
type counter [2]int

func (*counter) Place(int, []byte, int32) int32 { return 0 }

func (c *counter) Write(topic int, _ int32, _ *record.Message) { c[topic]++ }

// newBatch returns a function that takes a source task through one whole batch.
func newBatch(t testing.TB, steps string, writes int) func() {
	plan, err := topology.Parse("job.yaml", []byte("{name: job, sources: {bids: {time: at}}, sinks: [{topic: out}], steps: "+steps+"}"))
	if err != nil {
		t.Fatal(err)
	}
	g := graph.Sealed(*plan).Open()
	task, err := New(&Setup{
		Graph: g, Sharding: reshard.Sharding{Shards: 4}, Optimize: true, Meter: NewMeter(g), Warnings: NewWarnings(g, slog.New(slog.DiscardHandler)),
		Topics: map[string]Topic{"out": {MaxBytes: 1 << 20}, g.DeadLetterTopic(): {Index: 1, MaxBytes: 1 << 20}},
	}, g.Segments[0], 0, nil, Unstarted)
	if err != nil {
		t.Fatal(err)
	}
	messages := make([]record.Message, batchRecords)
	out := new(counter)
	for i := range messages {
		messages[i] = record.Message{Offset: int64(i), Key: []byte("key"), Value: fmt.Appendf(nil,
			`{"auction":%d,"bidder":%d,"price":%d,"channel":"web","url":"https://example.com/items/%d?from=list","at":%d,"tags":["a","b"]}`,
			i%100, i*7, i*13, i, 1700000000000+int64(i))}
	}
	return func() {
		*out = counter{}
		task.Begin(out, time.UnixMilli(1800000000000))
		for i := range messages {
			if err := task.Process(&messages[i]); err != nil {
				t.Fatal(err)
			}
		}
		if err := task.EndBatch(); err != nil || *out != (counter{writes, 0}) {
			t.Fatalf("wrote %d records and %d dead letters: %v", out[0], out[1], err)
		}
		task.Seal()
		task.Committed()
	}
}

func TestRecordsAllocateNothing(t *testing.T) {
	const perBatch = 2
	for _, path := range hotPaths {
		if allocations := testing.AllocsPerRun(3, newBatch(t, path.steps, path.writes)); allocations > perBatch {
			t.Errorf("%s: %v allocations for %d records", path.name, allocations, batchRecords)
		}
	}
}

func BenchmarkBatch(b *testing.B) {
	for _, path := range hotPaths {
		b.Run(path.name, func(b *testing.B) {
			batch := newBatch(b, path.steps, path.writes)
			b.ReportAllocs()
			for b.Loop() {
				batch()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batchRecords), "ns/record")
		})
	}
}
