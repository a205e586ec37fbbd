package topics

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/fake"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

func TestAFirstStartThatIsOvertakenAcceptsAReshardsPartitions(t *testing.T) {
	brokers, err := fake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "in"))
	if err != nil {
		t.Fatal(err)
	}
	defer brokers.Close()
	connect := func() *cluster.Cluster {
		c, err := cluster.Connect(t.Context(), cluster.Access{Brokers: brokers.ListenAddrs()}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(c.Close)
		return c
	}
	slow := connect()
	fast := connect()
	g := edited(t, "name: job", "name: job\nshards: 2")
	shuffle := g.InputTopic(Shuffles(g)[0])
	overtake := func() error {
		_, err := Prepare(t.Context(), fast, g, 0, false)
		return errors.Join(err, Widen(t.Context(), fast, []string{shuffle}, 4, func() error { return nil }))
	}
	var overtaken atomic.Bool
	brokers.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.CreateTopicsRequest).Topics[0].Topic == shuffle && !overtaken.Swap(true) {
			brokers.SleepControl(func() {
				if err := overtake(); err != nil {
					t.Error(err)
				}
			})
		}
		return nil, nil, false
	})

	layout, err := Prepare(t.Context(), slow, g, 0, false)
	if err != nil {
		t.Fatal(err)
	}
	if got := layout.Written[shuffle].Partitions; got != 4 {
		t.Errorf("the start found %d partitions, want the 4 of the reshard", got)
	}
}

func TestARefusalToRecordGivesWayToANewerManifest(t *testing.T) {
	brokers, err := fake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "in"))
	if err != nil {
		t.Fatal(err)
	}
	defer brokers.Close()
	c, err := cluster.Connect(t.Context(), cluster.Access{Brokers: brokers.ListenAddrs()}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	g := edited(t, "name: job", "name: job\nshards: 2")
	if err := brokers.CreateTopic(g.MetaTopic(), 1, map[string]string{"cleanup.policy": "compact", "max.message.bytes": "8388608"}); err != nil {
		t.Fatal(err)
	}
	slow := &ledger{cluster: c, graph: g, meta: Meta{}}
	if err := slow.find(t.Context()); err != nil {
		t.Fatal(err)
	}

	err = slow.record(t.Context(), Manifest{}, func(context.Context) error { return errRunning })
	if !errors.Is(err, errRunning) {
		t.Errorf("with no other start: got %v, want the refusal", err)
	}
	err = slow.record(t.Context(), Manifest{}, func(ctx context.Context) error {
		_, err := Prepare(ctx, c, g, 0, false)
		return errors.Join(err, errRunning)
	})
	if !errors.Is(err, errOvertaken) {
		t.Errorf("after another start: got %v, want %v", err, errOvertaken)
	}
}
