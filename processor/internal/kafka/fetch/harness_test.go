package fetch

import (
	"context"
	"crypto/rand"
	"log/slog"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"github.com/weirstream/weir/internal/fake"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

const (
	topicName = "events"
	patience  = time.Minute
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// harness is a broker in memory with one topic, and a Fetcher for it.
type harness struct {
	*testing.T
	broker   *kfake.Cluster
	cluster  *cluster.Cluster
	producer *kgo.Client
	topic    cluster.Topic
	fetcher  *Fetcher
	wake     chan struct{}
}

func newHarness(t *testing.T, partitions int32, budget int, policy string) *harness {
	t.Parallel()
	h := &harness{T: t, wake: make(chan struct{}, 1)}
	var err error
	h.broker, err = fake.NewCluster(kfake.NumBrokers(1))
	h.must(err)
	t.Cleanup(h.broker.Close)
	h.must(h.broker.CreateTopic(topicName, partitions, map[string]string{"cleanup.policy": policy}))
	h.cluster, err = cluster.Connect(t.Context(), cluster.Access{Brokers: h.broker.ListenAddrs()}, slog.New(slog.DiscardHandler))
	h.must(err)
	t.Cleanup(h.cluster.Close)
	h.producer, err = kgo.NewClient(kgo.SeedBrokers(h.broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0), kgo.DisableClientMetrics())
	h.must(err)
	t.Cleanup(h.producer.Close)
	found, err := h.cluster.Find(t.Context(), topicName)
	h.must(err)
	h.topic = found[topicName]
	h.fetcher, err = New(h.cluster, budget)
	h.must(err)
	t.Cleanup(h.fetcher.Close)
	return h
}

func (h *harness) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

// write appends one batch for each timestamp, of one record that does not compress.
func (h *harness) write(partition int32, bytes int, timestamps ...int64) {
	h.Helper()
	for _, timestamp := range timestamps {
		r := &kgo.Record{Topic: topicName, Partition: partition, Key: []byte("k"), Value: make([]byte, bytes), Timestamp: time.UnixMilli(timestamp)}
		_, _ = rand.Read(r.Value) // never fails
		h.must(h.producer.ProduceSync(h.Context(), r).FirstErr())
	}
}

func (h *harness) open(partition int32) *Stream {
	return h.fetcher.Open(h.topic, partition, 0, h.wake)
}

// elect starts a new leader epoch in partition 0.
func (h *harness) elect() { h.must(h.broker.MoveTopicPartition(topicName, 0, 0)) }

func (h *harness) await(what string, done func() bool) {
	h.Helper()
	ctx, cancel := context.WithTimeout(h.Context(), patience)
	defer cancel()
	for !done() {
		if !cluster.Pause(ctx, 0) {
			h.Fatalf("gave up waiting for %s", what)
		}
	}
}

// take pops all that is queued, and moves at past it.
func take(s *Stream, at *Position) Status {
	batches, status := s.Peek()
	for _, b := range batches {
		*at = Position{b.Next, b.Epoch}
	}
	s.Pop(len(batches))
	return status
}

// readTo reads until the stream is at an offset, and fails if it ends before.
func (h *harness) readTo(s *Stream, offset int64) (at Position) {
	h.Helper()
	h.await("the stream to reach its offset", func() bool {
		h.must(take(s, &at).Err)
		return at.Offset >= offset
	})
	return at
}

// failure reads until the stream ends.
func (h *harness) failure(s *Stream) (err error) {
	h.Helper()
	h.await("the stream to end", func() bool {
		err = take(s, &Position{}).Err
		return err != nil
	})
	return err
}

// answer lets change fill in the answer to each fetch of partition 0. Where it returns false, the broker answers.
func (h *harness) answer(change func(offset int64, p *kmsg.FetchResponseTopicPartition) bool) {
	h.broker.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		h.broker.KeepControl()
		p := kmsg.NewFetchResponseTopicPartition()
		if !change(request.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset, &p) {
			return nil, nil, false
		}
		h.broker.SleepControl(func() { time.Sleep(5 * time.Millisecond) }) // a broker holds an empty answer back
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{TopicID: h.topic.ID, Partitions: []kmsg.FetchResponseTopicPartition{p}}}
		return response, nil, true
	})
}

func (h *harness) queued() int {
	h.fetcher.mu.Lock()
	defer h.fetcher.mu.Unlock()
	return h.fetcher.queued
}
