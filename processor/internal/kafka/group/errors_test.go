package group

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/fake"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// Each case answers one request with an error code, and a later heartbeat with a refusal. A member that survives the
// first error ends with the second.
func TestErrorCodesOfTheGroup(t *testing.T) {
	const survives = "grant Read on the group g"
	for _, c := range []struct {
		key  kmsg.Key
		code *kerr.Error
		want string
	}{
		{kmsg.FindCoordinator, kerr.CoordinatorNotAvailable, survives},
		{kmsg.JoinGroup, kerr.CoordinatorLoadInProgress, survives},
		{kmsg.JoinGroup, kerr.NotCoordinator, survives},
		{kmsg.JoinGroup, kerr.UnknownMemberID, survives},
		{kmsg.JoinGroup, kerr.GroupMaxSizeReached, "group.max.size"},
		{kmsg.JoinGroup, kerr.InvalidSessionTimeout, "--group-timeout"},
		{kmsg.SyncGroup, kerr.RebalanceInProgress, survives},
		{kmsg.SyncGroup, kerr.IllegalGeneration, survives},
		{kmsg.SyncGroup, kerr.UnknownServerError, "max.message.bytes of the topic __consumer_offsets"},
		{kmsg.Heartbeat, kerr.UnknownServerError, survives},
		{kmsg.Heartbeat, kerr.NotCoordinator, survives},
		{kmsg.Heartbeat, kerr.IllegalGeneration, survives},
	} {
		t.Run(c.key.Name()+"/"+c.code.Message, func(t *testing.T) {
			t.Parallel()
			broker, err := fake.NewCluster(kfake.NumBrokers(1))
			if err != nil {
				t.Fatal(err)
			}
			defer broker.Close()
			first := broker.Fault(kfake.Fault{Keys: []kmsg.Key{c.key}, Err: c.code})
			broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.GroupAuthorizationFailed})
			if err := runMember(t, broker); !strings.Contains(err.Error(), c.want) || first.Hits() != 1 {
				t.Errorf("the member ends with %q after %d faults, want %q", err, first.Hits(), c.want)
			}
		})
	}
}

// runMember returns the error that ends a membership.
func runMember(t *testing.T, broker *kfake.Cluster) error {
	c, err := cluster.Connect(t.Context(), cluster.Access{Brokers: broker.ListenAddrs()}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	m, err := Join(c, Options{Group: "g", Timeout: time.Minute, Subscription: func(bool) Subscription { return subscriptionOf("x", 0) }, Joined: func(string) {}})
	if err != nil {
		t.Fatal(err)
	}
	defer m.Leave(t.Context())
	for {
		change := <-m.Changes()
		if change.Err != nil {
			return change.Err
		}
		change.Done()
	}
}
