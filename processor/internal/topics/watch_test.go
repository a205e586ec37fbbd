package topics

import (
	"log/slog"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weirstream/weir/internal/fake"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

func TestAWatchMissesNothingAfterATruncation(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	broker, err := fake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "meta"))
	must(err)
	defer broker.Close()
	c, err := cluster.Connect(t.Context(), cluster.Access{Brokers: broker.ListenAddrs()}, slog.New(slog.DiscardHandler))
	must(err)
	defer c.Close()
	found, err := c.Find(t.Context(), "meta")
	must(err)

	watch := Watch{Meta: found["meta"], offset: 2, epoch: c.Leader("meta", 0).Epoch} // it has read two records that are lost
	must(broker.MoveTopicPartition("meta", 0, 0))
	must(Meta{"key": []byte("new")}.Write(t.Context(), c, "meta"))
	seen := 0
	for range 3 {
		news, err := watch.News(t.Context(), c)
		must(err)
		seen += len(news)
	}
	if seen != 1 {
		t.Errorf("the new record was seen %d times", seen)
	}
}
