package runtime

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/fake"
	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/interval"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/processor/internal/statedir"
	"github.com/weirstream/weir/topology"
)

const countAndCopy = `name: job
shards: 1
sources: {in: {}}
steps:
  - {id: copied, from: in, select: [k]}
  - {id: counts, from: in, aggregate: {by: k, fields: {n: count()}}}
sinks: [{topic: copies, from: copied}, {topic: totals, from: counts}]`

// slowDisk is an Edge that holds the first flush back until it is released.
type slowDisk struct {
	Edge
	in             *instance
	held, released chan struct{}
}

// Go is called by the loop, so it may look at the tasks.
func (d *slowDisk) Go(call func()) {
	select {
	case <-d.held:
	default:
		if slices.ContainsFunc(d.in.tasks.running, (*activeTask).parked) {
			close(d.held)
			d.Edge.Go(func() {
				<-d.released
				call()
			})
			return
		}
	}
	d.Edge.Go(call)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runOn runs an instance of countAndCopy until the test ends.
func runOn(t *testing.T, brokers []string, disk *slowDisk) {
	plan, err := topology.Parse("job.yaml", []byte(countAndCopy))
	must(t, err)
	dir, err := statedir.Open("", "job", "")
	must(t, err)
	config := Config{
		OpenRegistry: func(*graph.Graph) (*registry.Client, error) { return nil, nil }, Logger: slog.New(slog.DiscardHandler),
		Batching: interval.Defaults(), Stages: fuse.Limits{Ratio: fuse.DefaultRatio, Most: 1}, Memory: 32 << 20,
		GroupTimeout: 30 * time.Second, ScaleCooldown: time.Minute,
	}
	in := newInstance(&env{Config: config, edge: disk, graph: graph.Sealed(*plan).Open(), dir: dir, board: &live.Board{}})
	disk.in = in
	in.monitor.showStart(live.Starting)
	in.cluster, err = cluster.Connect(t.Context(), cluster.Access{Brokers: brokers}, config.Logger)
	must(t, err)
	must(t, in.open(t.Context()))
	stopped := make(chan error)
	go func() { stopped <- errors.Join(in.loop(t.Context()), in.close()) }()
	t.Cleanup(func() { must(t, <-stopped) })
}

func TestOtherTasksCommitWhileOneWaitsForTheDisk(t *testing.T) {
	kafka, err := fake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "in", "copies", "totals"))
	must(t, err)
	t.Cleanup(kafka.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.ListenAddrs()...), kgo.ConsumeTopics("copies", "totals"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(20*time.Millisecond))
	must(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var results []string
	await := func(result string) {
		t.Helper()
		for !slices.Contains(results, result) {
			for r := range client.PollFetches(ctx).RecordsAll() {
				results = append(results, string(r.Value))
			}
			must(t, ctx.Err())
		}
	}
	send := func(value string) {
		must(t, client.ProduceSync(ctx, &kgo.Record{Topic: "in", Value: []byte(value)}).FirstErr())
		await(value)
	}

	disk := &slowDisk{Edge: SystemEdge(), held: make(chan struct{}), released: make(chan struct{})}
	release := sync.OnceFunc(func() { close(disk.released) })
	defer release()
	runOn(t, kafka.ListenAddrs(), disk)
	send(`{"k":"a"}`)
	select {
	case <-disk.held:
	case <-ctx.Done():
		t.Fatal("nothing is flushed")
	}
	send(`{"k":"b"}`)
	send(`{"k":"c"}`)
	if slices.Contains(results, `{"k":"b","n":1}`) {
		t.Error("the shard has had a turn during its flush")
	}
	release()
	await(`{"k":"c","n":1}`)
}
