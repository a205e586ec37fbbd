package processor_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor"
)

// chained counts each key in windows, counts those windows under the same key, and sums that over groups of keys.
const chained = `
shards: 2
sources:
  in: {topic: NAME.in, time: t, grace: 0s, idle_after: never}
steps:
  - {id: tens, aggregate: {by: k, window: {tumbling: 10s}, fields: {n: count()}}}
  - {id: thirties, aggregate: {by: k, window: {tumbling: 30s}, fields: {n: sum(n)}}}
  - {id: groups, aggregate: {by: {k: "k[:2]"}, window: {tumbling: 30s}, fields: {n: sum(n)}}}
sinks:
  - topic: NAME.out
`

func (j *job) reshard(shards int) (last processor.Resharding, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err = processor.Reshard(ctx, j.plan, j.config, processor.ReshardOptions{Shards: shards, Report: func(r processor.Resharding) { last = r }})
	return last, err
}

func (j *job) wantReshardRefused(shards int, phrase string) {
	j.Helper()
	if _, err := j.reshard(shards); err == nil || !strings.Contains(err.Error(), phrase) {
		j.Fatalf("resharding to %d gave %v, want an error with %q", shards, err, phrase)
	}
}

func (j *job) status() *processor.Status {
	status, err := processor.Inspect(context.Background(), j.plan, j.config)
	j.must(err)
	return status
}

func TestReshardingUnderLoadChangesNoResult(t *testing.T) {
	j := newJob(t, 2, chained)
	second := int64(0)
	tick := func() {
		for partition := range int32(2) {
			var events []string
			for key := range 100 {
				events = append(events, at(fmt.Sprintf("k%02d", key), second))
			}
			j.send(partition, events...)
		}
		second++
	}
	tick()
	first := j.start()
	j.moveElsewhere()
	other := j.start()
	j.awaitCommit()
	for _, shards := range []int{7, 3, 5} { // the last wakes shards that had retired
		done := make(chan error, 1)
		go func() {
			_, err := j.reshard(shards)
			done <- err
		}()
		j.await("the reshard", func() bool { tick(); return len(done) > 0 })
		j.must(<-done)
		if status := j.status(); status.Shards != shards || len(status.Tasks) != 2+2*shards {
			t.Fatalf("after a reshard to %d there are %d shards and %d tasks", shards, status.Shards, len(status.Tasks))
		}
	}
	for second%30 != 0 {
		tick()
	}
	first.stop()
	other.stop()
	j.moveElsewhere() // the open windows come from the changelogs alone
	j.finish()
	var want []string
	for start := int64(0); start < second*1000; start += 30_000 {
		for group := range 10 {
			want = append(want, fmt.Sprintf(`{"k":"k%d","window_start":%d,"window_end":%d,"n":600}`, group, start, start+30_000))
		}
	}
	j.wantSortedValues(want...)
	j.wantLetters()
}

func TestAReshardIsRefusedWhole(t *testing.T) {
	j, fake := newFakeJob(t, 1, chained)
	j.wantReshardRefused(4, "has not run on this cluster")
	j.drain()
	j.wantReshardRefused(4, "no instance")
	j.wantReshardRefused(1025, "from 1 to 1024")
	in := j.start()
	j.send(0, at("k00", 1))
	j.awaitCommit()
	fake.ControlKey(kmsg.CreatePartitions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.CreatePartitionsResponse)
		for _, topic := range request.(*kmsg.CreatePartitionsRequest).Topics {
			answer := kmsg.CreatePartitionsResponseTopic{Topic: topic.Topic}
			if strings.HasSuffix(topic.Topic, "tens.shuffle") {
				answer.ErrorCode = kerr.TopicAuthorizationFailed.Code
			}
			response.Topics = append(response.Topics, answer)
		}
		return response, nil, true
	})
	j.wantReshardRefused(4, "Alter")
	if status, ends := j.status(), j.offsets(j.admin.ListEndOffsets, "tens.changelog"); status.Shards != 2 || status.ReshardingTo != 0 || len(ends) != 2 {
		t.Errorf("the refusals left %d shards, a reshard to %d, and %d partitions", status.Shards, status.ReshardingTo, len(ends))
	}
	in.stop()
	j.edit(strings.Replace(chained, "id: groups", "id: other", 1))
	j.wantReshardRefused(4, "give the file that is running")
}

func TestAnUnfinishedReshardBarsOthersAndOutlivesItsInstances(t *testing.T) {
	j, fake := newFakeJob(t, 1, chained)
	j.send(0, at("k00", 1), at("k11", 2), at("k22", 3))
	in := j.start()
	j.awaitCommit()
	stalled := make(chan struct{})
	fake.ControlKey(kmsg.TxnOffsetCommit.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.SleepControl(func() { <-stalled }) // the marker's transaction
		return nil, nil, false
	})
	ctx, cancel := context.WithCancel(context.Background())
	err := processor.Reshard(ctx, j.plan, j.config, processor.ReshardOptions{Shards: 5, Report: func(processor.Resharding) {
		if j.status().ReshardingTo == 5 {
			cancel()
		}
	}})
	if err == nil || !strings.Contains(err.Error(), "the instances go on") {
		t.Fatalf("a command that is ended gives %v", err)
	}
	j.wantReshardRefused(3, "is being resharded from 2 to 5")
	in.cancel()
	close(stalled)
	j.must(in.wait())

	j.moveElsewhere()
	in = j.start()
	j.await("an instance", func() bool { return j.status().State == "running" })
	_, err = j.reshard(5)
	j.must(err)
	in.stop()
	j.finish()
	if got := j.values(); len(got) != 3 || j.status().Shards != 5 {
		t.Errorf("with %d shards, the sink has %q", j.status().Shards, got)
	}
}

// If the only member that told of a reshard leaves, an assignment can be from before it, though the others know by then.
func TestAReshardGoesOnAfterAnAssignmentFromBeforeIt(t *testing.T) {
	j, fake := newFakeJob(t, 1, chained)
	j.send(0, at("k00", 1), at("k11", 2), at("k22", 3))
	in := j.start()
	j.awaitCommit()
	var outdated atomic.Bool
	fake.ControlKey(kmsg.SyncGroup.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		for _, member := range request.(*kmsg.SyncGroupRequest).GroupAssignment {
			earlier := bytes.ReplaceAll(member.MemberAssignment, []byte(`"epoch":1}`), []byte(`"epoch":0}`))
			if !bytes.Equal(earlier, member.MemberAssignment) && !outdated.Swap(true) {
				copy(member.MemberAssignment, earlier)
			}
		}
		return nil, nil, false
	})
	_, err := j.reshard(1)
	j.must(err)
	if !outdated.Load() {
		t.Fatal("no assignment was outdated")
	}
	in.stop()
	j.finish()
	if got := j.values(); len(got) != 3 || j.status().Shards != 1 {
		t.Errorf("with %d shards, the sink has %q", j.status().Shards, got)
	}
}

func TestStateUnderKeyedByStays(t *testing.T) {
	const local = `
sources:
  in: {topic: NAME.in, keyed_by: k}
steps:
  - {id: local, dedupe: {by: k, within: 1h}}
%s
sinks:
  - topic: NAME.out
`
	j := newJob(t, 2, fmt.Sprintf(local, ""))
	j.drain()
	j.wantReshardRefused(8, "under `keyed_by`")
	j.edit(fmt.Sprintf(local, "  - {id: all, aggregate: {by: t, fields: {n: count()}}}"))
	in := j.start()
	j.send(0, at("a", 1))
	j.awaitCommit()
	done, err := j.reshard(8)
	j.must(err)
	if !slices.Equal(done.Staying, []string{"local"}) || len(done.Moves) != 1 || !done.Moves[0].Done {
		t.Errorf("the reshard reports %+v", done)
	}
	in.stop()
}
