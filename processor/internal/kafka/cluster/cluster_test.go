package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/internal/fake"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startBrokers returns a cluster in memory with the topics a and b.
func startBrokers(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	brokers, err := fake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(1, "a", "b")}, options...)...)
	must(t, err)
	t.Cleanup(brokers.Close)
	return brokers
}

func connect(t *testing.T, brokers *kfake.Cluster) (*Cluster, error) {
	c, err := Connect(t.Context(), Access{Brokers: brokers.ListenAddrs()}, slog.New(slog.DiscardHandler))
	if err == nil {
		t.Cleanup(c.Close)
	}
	return c, err
}

func connected(t *testing.T) (*Cluster, *kfake.Cluster) {
	brokers := startBrokers(t)
	c, err := connect(t, brokers)
	must(t, err)
	return c, brokers
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error is %v, want one with %q", err, phrase)
		}
	}
}

func TestTheOldestKafkaIsTheOneNamed(t *testing.T) {
	_, err := connect(t, startBrokers(t, kfake.MaxVersions(kversion.V3_1_0())))
	must(t, err)
	_, err = connect(t, startBrokers(t, kfake.MaxVersions(kversion.V3_0_0())))
	wantError(t, err, "Fetch v13", "Kafka 3.1 or later")
	_, err = connect(t, startBrokers(t, kfake.MaxVersions(kversion.V2_7_0())))
	wantError(t, err, "Metadata v10", "OffsetFetch v8", "Kafka 3.1 or later")
}

func TestOneOldBrokerIsRefused(t *testing.T) {
	brokers := startBrokers(t, kfake.NumBrokers(2))
	brokers.ControlKey(kmsg.ApiVersions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		brokers.KeepControl()
		response := request.ResponseKind().(*kmsg.ApiVersionsResponse)
		kversion.V3_0_0().EachMaxKeyVersion(func(key, version int16) {
			response.ApiKeys = append(response.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key, MaxVersion: version})
		})
		return response, nil, brokers.CurrentNode() == 1
	})
	for range 4 { // the first broker to be asked is chosen at random
		_, err := connect(t, brokers)
		wantError(t, err, "Fetch v13")
	}
}

// answerMetadata has the next request for the topic a answered with one partition.
func answerMetadata(brokers *kfake.Cluster, id [16]byte, leader Leader) {
	brokers.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		partitions := []kmsg.MetadataResponseTopicPartition{{Leader: leader.Broker, LeaderEpoch: leader.Epoch}}
		response.Topics = []kmsg.MetadataResponseTopic{{Topic: new("a"), TopicID: id, Partitions: partitions}}
		return response, nil, len(request.(*kmsg.MetadataRequest).Topics) > 0
	})
}

func TestATopicWithoutAnIDIsRefused(t *testing.T) {
	c, brokers := connected(t)
	answerMetadata(brokers, [16]byte{}, Leader{})
	_, err := c.Find(t.Context(), "a")
	wantError(t, err, "the topic a no id", "Kafka 3.1 or later")
}

func TestStaleMetadataDoesNotBringBackALeader(t *testing.T) {
	c, brokers := connected(t)
	for _, step := range []struct {
		id         byte
		told, want Leader
	}{
		{1, Leader{1, 5}, Leader{1, 5}},
		{1, Leader{2, 4}, Leader{1, 5}},
		{1, Leader{NoBroker, 6}, Leader{NoBroker, 6}},
		{2, Leader{3, 0}, Leader{3, 0}}, // the topic has been recreated
	} {
		answerMetadata(brokers, [16]byte{step.id}, step.told)
		_, err := c.Describe(t.Context(), "a")
		must(t, err)
		if got := c.Leader("a", 0); got != step.want {
			t.Errorf("after %v, the leader is %v, want %v", step.told, got, step.want)
		}
	}
}

func TestOneTopicsErrorHidesNoOtherLeader(t *testing.T) {
	c, brokers := connected(t)
	brokers.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Metadata}, Topic: "a", Count: -1})
	_, err := c.Describe(t.Context(), "a", "b")
	if err == nil || !Retriable(err) || c.Leader("b", 0).Broker != 0 {
		t.Errorf("the error is %v, and the leader of b %v", err, c.Leader("b", 0))
	}
}

func TestUnexpectedCodesAreRetriedAndRefusalsAreNot(t *testing.T) {
	c, brokers := connected(t)
	for _, call := range []struct {
		key kmsg.Key
		do  func() error
	}{
		{kmsg.Metadata, func() error { return second(c.Find(t.Context(), "a")) }},
		{kmsg.ListOffsets, func() error { return second(c.Offset(t.Context(), End, "a", 0)) }},
		{kmsg.ListOffsets, func() error { return second(c.Offsets(t.Context(), Start, "a")) }},
		{kmsg.OffsetForLeaderEpoch, func() error { return second(c.CheckEpoch(t.Context(), "a", 0, 0, 0)) }},
	} {
		fault := brokers.Fault(kfake.Fault{Keys: []kmsg.Key{call.key}, Topic: "a", Err: kerr.UnknownServerError, Count: 2})
		if err := call.do(); err != nil || fault.Hits() != 2 {
			t.Errorf("%s: the error is %v after %d faults", call.key.Name(), err, fault.Hits())
		}
		fault = brokers.Fault(kfake.Fault{Keys: []kmsg.Key{call.key}, Topic: "a", Err: kerr.TopicAuthorizationFailed, Count: -1})
		wantError(t, call.do(), "grant Describe on the topic a")
		fault.Remove()
	}
}

func second[T any](_ T, err error) error { return err }

func TestStableOffsetStopsAtAnOpenTransaction(t *testing.T) {
	c, brokers := connected(t)
	producer, err := kgo.NewClient(kgo.SeedBrokers(brokers.ListenAddrs()...), kgo.TransactionalID("open"))
	must(t, err)
	defer producer.Close()
	must(t, producer.BeginTransaction())
	must(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "a"}).FirstErr())
	for _, at := range []int64{End, time.Now().Add(time.Hour).UnixMilli()} {
		end, endErr := c.Offset(t.Context(), at, "a", 0)
		stable, stableErr := c.StableOffset(t.Context(), at, "a", 0)
		must(t, errors.Join(endErr, stableErr))
		if end != 1 || stable != 0 {
			t.Errorf("at %d, the offset is %d and the stable one %d, want 1 and 0", at, end, stable)
		}
	}
}

func TestALeaderOfAnOlderEpochIsNotAsked(t *testing.T) {
	c, _ := connected(t)
	_, err := c.EpochEnd(t.Context(), Leader{0, 0}, "a", 0, 1)
	if err == nil || !Retriable(err) {
		t.Errorf("the error is %v, want one that is retried", err)
	}
}

func TestACoordinatorThatMovesIsFoundAgain(t *testing.T) {
	c, brokers := connected(t)
	lookups := brokers.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.FindCoordinator}, Observe: true, Count: -1})
	brokers.ControlKey(kmsg.Heartbeat.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.HeartbeatResponse)
		response.ErrorCode = kerr.NotCoordinator.Code
		return response, nil, true
	})
	coordinator := c.Coordinator(c.Client, OfGroup, "g")
	err := coordinator.Retry(t.Context(), "testing", func() error {
		response, err := (&kmsg.HeartbeatRequest{Group: "g", MemberID: "m"}).RequestWith(t.Context(), coordinator)
		must(t, err)
		return kerr.ErrorForCode(response.ErrorCode)
	})
	if Retriable(err) || lookups.Hits() != 2 {
		t.Errorf("the error is %v after %d lookups, want the refusal of the member after 2", err, lookups.Hits())
	}
}

func TestWhichErrorsAreRetried(t *testing.T) {
	for err, want := range map[error]bool{
		io.EOF:                                         true,
		context.DeadlineExceeded:                       true,
		kerr.UnstableOffsetCommit:                      true,
		kerr.ConcurrentTransactions:                    true,
		kerr.UnknownServerError:                        false,
		retryUnexpected(kerr.UnknownServerError):       true,
		retryUnexpected(kerr.InvalidTopicException):    false,
		retryUnexpected(kerr.SaslAuthenticationFailed): false,
	} {
		if got := Retriable(fmt.Errorf("wrapped: %w", err)); got != want {
			t.Errorf("%v is retried: %v, want %v", err, got, want)
		}
	}
}
