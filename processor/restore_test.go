package processor_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor"
)

// holdChangelog serves the changelog one batch at a time, and nothing from offset on, until it is released. It still
// serves the last record, which a task checks before it restores.
func (j *job) holdChangelog(fake *kfake.Cluster, offset int64) (release func()) {
	var released atomic.Bool
	id := fake.TopicInfo(j.topic(changelog)).TopicID
	last := fake.PartitionInfo(j.topic(changelog), 0).HighWatermark - 2 // before its marker
	fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fetch := request.(*kmsg.FetchRequest)
		for _, topic := range fetch.Topics {
			for i, p := range topic.Partitions {
				if topic.TopicID != id || p.FetchOffset == last || released.Load() {
					continue
				}
				topic.Partitions[i].PartitionMaxBytes = 1
				if p.FetchOffset >= offset {
					fake.KeepControl()
					response := fetch.ResponseKind().(*kmsg.FetchResponse)
					response.ErrorCode = kerr.ReplicaNotAvailable.Code
					return response, nil, true
				}
			}
		}
		return nil, nil, false
	})
	return func() { released.Store(true) }
}

// restoreOf returns how far the owner of a task has come with it, or -1 where the status does not say.
func (j *job) restoreOf(task string, instances int) int64 {
	status, err := processor.Inspect(j.Context(), j.plan, j.config)
	j.must(err)
	at := slices.IndexFunc(status.Tasks, func(t processor.TaskStatus) bool { return t.Task == task })
	for _, c := range status.Tasks[at].Copies {
		if c.Role == "restoring" && len(status.Instances) == instances {
			return c.Percent
		}
	}
	return -1
}

func TestLongRestoreIsShownAndSurvivesJoins(t *testing.T) {
	const rounds, keys = 10, 40
	j, fake := newFakeJob(t, 1, "shards: 1"+totals[len("\nshards: 2"):])
	for round := range rounds {
		var events []string
		for key := range keys {
			events = append(events, at(fmt.Sprint(round*keys+key), 1))
		}
		j.send(0, events...)
		j.drain()
	}
	release := j.holdChangelog(fake, rounds*keys/2)
	j.config.GroupTimeout = 8 * time.Second
	j.moveElsewhere()
	first := j.start()
	var before int64
	j.await("progress in the status", func() bool {
		before = j.restoreOf("counts/0", 1)
		return before >= 40
	})
	for range 4 {
		j.moveElsewhere()
		j.start()
	}

	outlasted := time.Now().Add(j.config.GroupTimeout + 2*time.Second).UnixMilli()
	j.send(0, at("0", 2))
	j.awaitCommit() // by the source's task, which the restore does not hold up
	j.await("the restore to outlast the group timeout", func() bool { return first.board.Snapshot().AtMS > outlasted })
	j.await("all five in the status", func() bool { return j.restoreOf("counts/0", 5) >= 0 })
	if now := j.restoreOf("counts/0", 5); now < before || now > 70 {
		t.Errorf("the restore went from %d%% to %d%%, with half of the changelog held back", before, now)
	}
	release()
	j.awaitResult("0=2")
	first.stop()
	j.wantLoggedAtAll("msg=restoring task=counts/0 percent=")
	j.wantLogged("the group went on without this instance", 0)
	j.wantLogged("discarding the local copy", 0)
}

// Both partitions were idle when the group stopped, and one task is slow to start again.
func TestBacklogOfAPartitionThatWasIdleIsWaitedFor(t *testing.T) {
	j, fake := newFakeJob(t, 2, counting("idle_after: 100ms", windows))
	j.send(0, at("a", 1))
	j.send(1, at("a", 2))
	in := j.start()
	j.awaitIdleness()
	j.awaitSettled("in/0", "in/1", "counts/0", "counts/1")
	in.stop()

	j.send(0, at("a", 100))
	j.send(1, at("a", 3), at("a", 100))
	var released atomic.Bool
	fake.ControlKey(kmsg.OffsetFetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		ask := request.(*kmsg.OffsetFetchRequest)
		if topics := ask.Groups[0].Topics; released.Load() || !ask.RequireStable || topics[0].Topic != j.topic("in") || topics[0].Partitions[0] != 1 {
			return nil, nil, false
		}
		fake.KeepControl()
		response := ask.ResponseKind().(*kmsg.OffsetFetchResponse)
		response.Groups = []kmsg.OffsetFetchResponseGroup{{Group: j.name, ErrorCode: kerr.UnstableOffsetCommit.Code}}
		return response, nil, true
	})
	in = j.start()
	j.awaitSettled("in/0", "counts/0", "counts/1")
	released.Store(true)
	j.awaitCommit()
	j.awaitSettled("counts/0", "counts/1")
	in.stop()
	j.wantResults("a@0=3")
	j.wantLetters()
}

// awaitSettled waits until the tasks have committed all that their partitions hold.
func (j *job) awaitSettled(tasks ...string) {
	j.Helper()
	j.await("tasks to have no lag", func() bool {
		status, err := processor.Inspect(j.Context(), j.plan, j.config)
		j.must(err)
		return !slices.ContainsFunc(status.Tasks, func(t processor.TaskStatus) bool { return t.Lag > 0 && slices.Contains(tasks, t.Task) })
	})
}

func TestASegmentWithTooManyStoresForItsOffsetMetadataIsRestored(t *testing.T) {
	var steps string
	for i := range 40 {
		steps += fmt.Sprintf("  - {id: %s%d, dedupe: {by: k, within: 1h}}\n", strings.Repeat("x", 98), i)
	}
	j, _ := newFakeJob(t, 1, "shards: 1\nsources:\n  in: {topic: NAME.in}\nsteps:\n"+steps+"sinks:\n  - topic: NAME.out\n")
	for range 2 {
		j.send(0, `{"k":"a"}`)
		j.moveElsewhere()
		j.drain()
	}
	j.wantValues(`{"k":"a"}`)
	offsets, err := j.admin.FetchOffsets(t.Context(), j.name)
	j.must(err)
	for _, o := range offsets.Sorted() {
		if len(o.Metadata) > 4096 {
			t.Errorf("the offset of %s has %d bytes of metadata", o.Topic, len(o.Metadata))
		}
	}
}
