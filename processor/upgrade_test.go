package processor_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor"
)

func swap(file string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(file) }

func (j *job) reset(step string) error {
	return processor.Reset(j.Context(), j.plan, j.config, processor.ResetOptions{Step: step})
}

func (j *job) wantTopics(want ...string) {
	j.Helper()
	listed, err := j.client.Request(j.Context(), kmsg.NewPtrMetadataRequest())
	j.must(err)
	var got []string
	for _, t := range listed.(*kmsg.MetadataResponse).Topics {
		if short, ours := strings.CutPrefix(*t.Topic, j.name+"."); ours {
			got = append(got, short)
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		j.Fatalf("the topics are %q, want %q", got, want)
	}
}

func TestRenamesKeepOpenWindowsAndTime(t *testing.T) {
	file := swap(counting("idle_after: never", windows), "sinks:", "  - {id: once, dedupe: {by: n, within: 1ms}}\nsinks:")
	j := newJob(t, 1, file)
	j.send(0, at("a", 1), at("a", 2))
	j.drain()
	j.edit(swap(file, "id: counts", "id: once\n    was: counts", "id: once", "id: counts, was: once", "  in:", "  events:"))
	j.send(0, at("a", 3))
	j.drain()
	j.moveElsewhere()
	j.send(0, at("a", 10))
	j.drain()
	j.wantResults("a@0=3")
	status, err := processor.Inspect(j.Context(), j.plan, j.config)
	j.must(err)
	if task := status.Tasks[1]; task.Task != "once/0" || task.Topic != j.topic(shuffle) {
		t.Errorf("the status has %+v", task)
	}
}

func TestASourceOnANarrowerTopicDoesNotWaitForTheOldPartitions(t *testing.T) {
	file := counting("idle_after: never", windows)
	j := newJob(t, 2, file)
	j.send(1, at("a", 1))
	j.drain()
	j.create("next", 1, nil)
	j.edit(swap(file, "NAME.in", "NAME.next"))
	for _, event := range []string{at("a", 2), at("a", 10)} {
		r := j.row(0, "", event)
		r.Topic = j.topic("next")
		j.produce(j.client, r)
	}
	j.drain()
	j.wantResults("a@0=2")
}

func TestARaisedVersionEmptiesOnlyItsStep(t *testing.T) {
	file := swap(totals, "steps:", "steps:\n  - {id: seen, dedupe: {by: k, within: 1h}}")
	j := newJob(t, 1, file)
	j.send(0, at("a", 1), at("a", 2))
	j.drain()
	j.edit(swap(file, "id: seen", "id: seen, state_version: 2"))
	j.moveElsewhere()
	j.send(0, at("a", 3), at("a", 4))
	j.drain()
	j.wantResults("a=2")
	j.wantTopics("in", "out", "meta", letters, changelog, "seen.v2.changelog", "seen.v2.shuffle")
}

func TestAnEmptiedLookupGetsItsTableAgain(t *testing.T) {
	file := looking("table: true", "")
	j := newJob(t, 1, file)
	j.fillTable()
	j.drain()
	j.must(j.reset("found"))
	j.send(0, wideEvent)
	j.drain()
	j.edit(swap(file, "id: found", "id: found, state_version: 2"))
	j.send(0, wideEvent)
	j.drain()
	j.wantValues(times(2, `{"k":"a","v":7}`)...)
}

func TestWaitingRowsAreGivenUpOnlyByAReset(t *testing.T) {
	j, fake := newFakeJob(t, 1, totals)
	j.drain()
	var ends atomic.Int32
	j.onOffset(fake, 1, func() { ends.CompareAndSwap(0, 1) })
	fake.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		if ends.CompareAndSwap(1, 2) || ends.Load() != 2 {
			return nil, nil, false
		}
		refusal := request.ResponseKind().(*kmsg.EndTxnResponse)
		refusal.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
		return refusal, nil, true
	})
	j.send(0, at("a", 1))
	j.start().wantFailure("not authorized")
	ends.Store(3)
	j.edit(swap(totals, "id: counts", "id: counts\n    state_version: 2"))
	j.start().wantFailure("records still wait", "`weir reset --step counts`")

	declined := errors.New("no")
	err := processor.Reset(j.Context(), j.plan, j.config, processor.ResetOptions{Step: "counts", Confirm: func(doomed []string) error {
		if !strings.Contains(strings.Join(doomed, "\n"), "records that wait") {
			t.Errorf("the list is %q", doomed)
		}
		return declined
	}})
	if !errors.Is(err, declined) {
		t.Fatalf("Reset returned %v", err)
	}
	j.wantTopics("in", "out", "meta", letters, changelog, shuffle)
	j.must(j.reset("counts"))
	j.send(0, at("a", 2))
	j.drain()
	j.wantResults("a=1")
}

func refuseOneDeletion(fake *kfake.Cluster) {
	fake.ControlKey(kmsg.DeleteTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		refusal := request.ResponseKind().(*kmsg.DeleteTopicsResponse)
		for _, t := range request.(*kmsg.DeleteTopicsRequest).Topics {
			refusal.Topics = append(refusal.Topics, kmsg.DeleteTopicsResponseTopic{Topic: t.Topic, ErrorCode: kerr.TopicAuthorizationFailed.Code})
		}
		return refusal, nil, true
	})
}

func TestAResetThatIsCutShortIsFinishedByTheNext(t *testing.T) {
	for step, want := range map[string]string{"": "a=3", "counts": "a=1"} {
		t.Run("step "+step, func(t *testing.T) {
			j, fake := newFakeJob(t, 1, totals)
			j.create("lookalike.changelog", 1, nil)
			j.send(0, at("a", 1), at("a", 2))
			j.drain()
			refuseOneDeletion(fake)
			if err := j.reset(step); err == nil || !strings.Contains(err.Error(), "grant Delete on the topic "+j.topic(changelog)) {
				t.Fatalf("Reset returned %v", err)
			}
			left := []string{"in", "out", letters, "lookalike.changelog"}
			if step == "" {
				j.start().wantFailure("run `weir reset` again")
			} else {
				left = append(left, "meta")
			}
			j.must(j.reset(step))
			j.wantTopics(left...)
			j.send(0, at("a", 3))
			j.drain()
			j.wantResults(want)
		})
	}
}

func TestFirstStartsThatRaceWithOtherShardsLeaveOneLayout(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, at("a", 1))
	files := []string{totals, swap(totals, "shards: 2", "shards: 3")}
	var racers []*instance
	for _, file := range files {
		j.edit(file)
		j.moveElsewhere()
		racers = append(racers, j.startToEnd())
	}
	winner := slices.IndexFunc(racers, func(in *instance) bool { return in.wait() == nil })
	if winner < 0 {
		t.Fatal("both starts failed")
	}
	racers[1-winner].wantFailure("set `shards` back")
	j.wantResults("a=1")
}
