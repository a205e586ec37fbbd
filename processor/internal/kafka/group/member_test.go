package group

import (
	"log/slog"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weirstream/weir/internal/fake"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

func TestTheSubscriptionOfADeadProcessRefusesNobody(t *testing.T) {
	broker, err := fake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	c, err := cluster.Connect(t.Context(), cluster.Access{Brokers: broker.ListenAddrs()}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Client.Close)
	var members []*Member
	join := func(instance string) *Member {
		subscription := subscriptionOf(instance, int64(len(members)))
		m, err := Join(c, Options{Group: "g", Timeout: time.Minute, Subscription: func(bool) Subscription { return subscription }, Joined: func(string) {}})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { m.Leave(t.Context()) })
		for members = append(members, m); ; cluster.Pause(t.Context(), 1) {
			groups, err := c.Admin.DescribeGroups(t.Context(), "g")
			if err != nil {
				t.Fatal(err)
			}
			if len(groups["g"].Members) == len(members) {
				return m
			}
		}
	}

	leader := join("x")
	change := <-leader.Changes() // until it is done with this, the next round cannot end
	dead := join("y")
	dead.cancel()
	<-dead.stopped
	restarted := join("y")
	for {
		change.Done()
		select {
		case change = <-leader.Changes():
			if change.Err != nil {
				t.Fatal(change.Err)
			}
			leader.evict(t.Context(), dead.id) // as its timeout would, which kfake starts only once a member has its assignment
		case first := <-restarted.Changes():
			if first.Err != nil || len(first.Instances) != 2 {
				t.Fatalf("the restarted process is among %v, with the error %v", first.Instances, first.Err)
			}
			return
		}
	}
}
