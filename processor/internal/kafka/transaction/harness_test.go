package transaction

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/fake"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// fixture is a cluster with one topic, whose name is also that of the group and the transactional id.
type fixture struct {
	*testing.T
	fake    *kfake.Cluster // nil on real brokers
	brokers []string
	cluster *cluster.Cluster
	topic   cluster.Topic
}

// newFixture uses the brokers in WEIR_TEST_BROKERS, and without those a cluster in memory.
func newFixture(t *testing.T, partitions int32) *fixture {
	brokers := os.Getenv("WEIR_TEST_BROKERS")
	if brokers == "" {
		return newFakeFixture(t, partitions)
	}
	f := &fixture{T: t, brokers: strings.Split(brokers, ",")}
	f.connect(partitions)
	t.Cleanup(func() {
		_, _ = f.cluster.Admin.DeleteTopics(context.Background(), f.topic.Name)
		_, _ = f.cluster.Admin.DeleteGroup(context.Background(), f.topic.Name)
	})
	return f
}

func newFakeFixture(t *testing.T, partitions int32) *fixture {
	inMemory, err := fake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(inMemory.Close)
	f := &fixture{T: t, fake: inMemory, brokers: inMemory.ListenAddrs()}
	f.connect(partitions)
	return f
}

func (f *fixture) connect(partitions int32) {
	var err error
	f.cluster, err = cluster.Connect(f.Context(), cluster.Access{Brokers: f.brokers}, slog.New(slog.DiscardHandler))
	f.must(err)
	f.Cleanup(f.cluster.Close)
	name := "transaction-" + strings.ToLower(rand.Text()[:10])
	_, err = f.cluster.Admin.CreateTopic(f.Context(), partitions, -1, nil, name)
	f.must(err)
	for f.topic.Name == "" {
		found, err := f.cluster.Find(f.Context(), name)
		f.must(err)
		f.topic = found[name]
	}
}

// useProtocol1 has the producer speak the transaction protocol of Kafka 3, which later brokers still take.
func (f *fixture) useProtocol1() { f.cluster.ImplicitAdds = false }

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// Identity makes the fixture a Member that is in no generation, which a group without members accepts.
func (f *fixture) Identity() (group, id string, generation int32, err error) {
	return f.topic.Name, "", -1, nil
}

func (f *fixture) newProducer() *Producer {
	f.Helper()
	p, err := NewProducer(f.Context(), f.cluster, f.topic.Name, []Topic{{Topic: f.topic, MaxBytes: 1 << 20}}, 1<<20)
	f.must(err)
	f.Cleanup(p.Close)
	return p
}

func message(value string) *record.Message {
	return &record.Message{Value: []byte(value), Timestamp: time.Now().UnixMilli()}
}

// write seals and flushes a transaction with values for partition 0.
func write(p *Producer, values ...string) error {
	w := p.NewWriter()
	for _, value := range values {
		w.Write(0, 0, message(value))
	}
	w.Drain()
	p.Seal()
	return p.Flush()
}

// transact commits values together with an offset.
func (f *fixture) transact(p *Producer, offset int64, values ...string) error {
	if err := write(p, values...); err != nil {
		return err
	}
	return p.Commit(f, []Offset{{Topic: f.topic.Name, Offset: offset}})
}

// committed returns the committed values of partition 0 up to last, joined by spaces.
func (f *fixture) committed(last string) string {
	f.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(f.brokers...), kgo.ConsumeTopics(f.topic.Name), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(20*time.Millisecond))
	f.must(err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	var values []string
	for len(values) == 0 || values[len(values)-1] != last {
		for _, r := range client.PollFetches(ctx).Records() {
			values = append(values, string(r.Value))
		}
		f.must(ctx.Err())
	}
	return strings.Join(values, " ")
}

// failOnce answers the next request of a kind with a code, and reports through its result whether one has come.
func (f *fixture) failOnce(key kmsg.Key, code *kerr.Error) *atomic.Bool {
	var answered atomic.Bool
	f.fake.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		answered.Store(true)
		return errorResponse(request, code.Code), nil, true
	})
	return &answered
}

func errorResponse(request kmsg.Request, code int16) kmsg.Response {
	response := request.ResponseKind()
	switch r := response.(type) {
	case *kmsg.InitProducerIDResponse:
		r.ErrorCode = code
	case *kmsg.AddOffsetsToTxnResponse:
		r.ErrorCode = code
	case *kmsg.EndTxnResponse:
		r.ErrorCode = code
	case *kmsg.ProduceResponse:
		t := request.(*kmsg.ProduceRequest).Topics[0]
		r.Topics = []kmsg.ProduceResponseTopic{{Topic: t.Topic, TopicID: t.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: code}}}}
	case *kmsg.AddPartitionsToTxnResponse:
		t := request.(*kmsg.AddPartitionsToTxnRequest).Topics[0]
		r.Topics = []kmsg.AddPartitionsToTxnResponseTopic{{Topic: t.Topic, Partitions: []kmsg.AddPartitionsToTxnResponseTopicPartition{{ErrorCode: code}}}}
	case *kmsg.TxnOffsetCommitResponse:
		t := request.(*kmsg.TxnOffsetCommitRequest).Topics[0]
		r.Topics = []kmsg.TxnOffsetCommitResponseTopic{{Topic: t.Topic, Partitions: []kmsg.TxnOffsetCommitResponseTopicPartition{{ErrorCode: code}}}}
	}
	return response
}
