package processor_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/topology/operator"
)

// overload gives the job one shard, and an operator there that waits until relieved. Each call of feed brings
// several times the work that fits between two polls.
func (j *job) overload() (feed, relieve func()) {
	var relieved atomic.Bool
	slow := operator.Func(func(c operator.Context, r operator.Record) error {
		if !relieved.Load() {
			<-time.After(time.Millisecond)
		}
		c.Emit(r)
		return nil
	})
	j.editWith("shards: 1\nsources: {in: {topic: NAME.in}}\nsteps: [{id: calls, use: slow, by: k}]\nsinks: [{topic: NAME.out}]\n",
		operator.Define("slow", func(struct{}) (operator.Operator, error) { return slow, nil }))
	// A group that spends most of its time on commits asks for nothing, so a batch must outlast even a very slow one.
	j.config.ScaleCooldown = 3 * time.Second
	j.config.BatchInterval = 500 * time.Millisecond
	var events []string
	for key := range 150 {
		events = append(events, fmt.Sprintf(`{"k":%d,"padding":%q}`, key, strings.Repeat("x", 200))) // a turn cannot end inside a block
	}
	return func() { j.send(0, events...) }, func() { relieved.Store(true) }
}

func (j *job) awaitScale(board *live.Board, what string, done func(live.Scale) bool) live.Scale {
	j.Helper()
	return *j.awaitShown(board, what, func(s *live.Snapshot) bool { return s.Scale != nil && done(*s.Scale) }).Scale
}

func TestTheGroupHasOneScaleRequestThatOutlivesItsAuthor(t *testing.T) {
	j := newJob(t, 2, totals)
	j.config.ScaleCooldown = time.Second
	first, firstBoard := j.watched()
	decided := j.awaitScale(firstBoard, "a decision", func(s live.Scale) bool { return s.DecidedMS != 0 })
	if decided.DesiredInstances != 1 || decided.DesiredShards != 2 {
		t.Fatalf("an idle group asks for %+v", decided)
	}
	j.moveElsewhere()
	_, board := j.watched()
	for _, instances := range []int{2, 1} {
		got := j.awaitScale(board, "the group to change", func(s live.Scale) bool { return s.Instances == instances })
		decided.Instances = instances
		if got != decided {
			t.Errorf("the second instance answers %+v, want %+v", got, decided)
		}
		first.stop()
	}
}

func TestAutoReshardStopsAtItsLimit(t *testing.T) {
	j := newJob(t, 1, copying)
	feed, relieve := j.overload()
	j.config.AutoReshard = 2
	first, board := j.watched()
	j.awaitScale(board, "a request for shards", func(s live.Scale) bool { feed(); return s.DesiredShards > 2 })
	j.await("the reshard to begin", func() bool {
		feed()
		s := board.Snapshot()
		return s.ReshardingTo == 2 || s.Shards == 2
	})
	relieve() // the marker is behind the backlog
	j.awaitScale(board, "the request to lapse", func(s live.Scale) bool { return s.Shards == 2 && s.DesiredShards == 2 && s.DesiredInstances == 1 })
	first.stop()
	j.wantLogged("msg=resharding", 1)
}

func TestARefusedAutoReshardIsOnlyAWarning(t *testing.T) {
	j, fake := newFakeJob(t, 1, copying)
	feed, relieve := j.overload()
	j.config.AutoReshard = 8
	var refusals atomic.Int32
	fake.ControlKey(kmsg.CreatePartitions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		refusals.Add(1)
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.CreatePartitionsResponse)
		for _, topic := range request.(*kmsg.CreatePartitionsRequest).Topics {
			response.Topics = append(response.Topics, kmsg.CreatePartitionsResponseTopic{Topic: topic.Topic, ErrorCode: kerr.TopicAuthorizationFailed.Code})
		}
		return response, nil, true
	})
	in := j.start()
	j.await("a second attempt", func() bool {
		feed()
		return refusals.Load() >= 2
	})
	j.wantLoggedAtAll("grant Alter on the topic")
	relieve()
	j.awaitCommit()
	if status := j.status(); status.Shards != 1 || status.ReshardingTo != 0 {
		t.Errorf("the refusal left %d shards, and a reshard to %d", status.Shards, status.ReshardingTo)
	}
	in.stop()
}
