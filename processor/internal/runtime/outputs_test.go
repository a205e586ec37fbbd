package runtime

import (
	"log/slog"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/topology"
)

func TestStartInMidMoveKnowsPartitionsThatItsBrokerDidNot(t *testing.T) {
	plan, err := topology.Parse("t.yaml", []byte(`
name: t
sources: {in: {}}
steps: [{id: totals, aggregate: {by: k, fields: {n: count()}}}]
sinks: [{topic: out}]`))
	if err != nil {
		t.Fatal(err)
	}
	g := graph.Sealed(*plan).Open()
	head := topics.Shuffles(g)[0].Head
	names := []string{g.ShuffleTopic(head), g.ChangelogTopic(head)}
	in := newInstance(&env{graph: g, layout: &topics.Layout{Written: map[string]topics.Topic{}}})
	in.Logger, in.layout.Manifest.Sharding = slog.New(slog.DiscardHandler), reshard.Sharding{Shards: 4}.Begin(16, names[:1])
	for _, name := range names {
		in.layout.Written[name] = topics.Topic{Topic: cluster.Topic{Name: name, Partitions: 4}}
	}
	in.setUpTasks()
	for _, name := range names {
		if got := in.outputs.topics[in.setup.Topics[name].Index].Partitions; got != 16 {
			t.Errorf("the producer would know %d partitions of %s, want 16", got, name)
		}
	}
}
