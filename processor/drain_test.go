package processor_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor"
)

// The shuffle of narrow's lookup carries k and a, and that of wider's also b.
var (
	narrow = strings.Replace(looking("table: true", ""), "v: row.v", "v: row.v, x: a", 1)
	wider  = strings.Replace(narrow, "x: a", "x: a + b", 1)
)

const wideEvent = `{"k":"a","a":1,"b":2}`

func (j *job) fillTable() {
	j.create("rows", 1, nil)
	j.produce(j.client, j.row(0, "a", `{"v":7}`))
}

// onOffset calls do as a transaction sends that offset of the source's first partition, or a later one. What it has
// written to a shuffle cannot have been read yet.
func (j *job) onOffset(fake *kfake.Cluster, offset int64, do func()) {
	fake.ControlKey(kmsg.TxnOffsetCommit.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		for _, topic := range request.(*kmsg.TxnOffsetCommitRequest).Topics {
			for _, p := range topic.Partitions {
				if topic.Topic == j.topic("in") && p.Partition == 0 && p.Offset >= offset {
					do()
				}
			}
		}
		return nil, nil, false
	})
}

func TestTheLastInstancesDrainTheShufflesAsTheyStop(t *testing.T) {
	t.Parallel()
	for _, count := range []int{1, 2} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			j, fake := newFakeJob(t, 2, strings.Replace(totals, "steps:\n", "steps:\n  - {id: once, dedupe: {by: t, within: 1h}}\n", 1))
			j.config.ShutdownTimeout = 10 * patience
			j.config.Standbys = 0 // a stop that waits it out fails
			var all []*instance
			for range count {
				j.moveElsewhere()
				all = append(all, j.start())
			}
			j.await("each to run its share of the six tasks", func() bool {
				s, err := processor.Inspect(j.Context(), j.plan, j.config)
				return err == nil && len(s.Instances) == count &&
					!slices.ContainsFunc(s.Instances, func(in processor.InstanceStatus) bool { return in.Running != 6/count })
			})
			const keys = 16
			var want []string
			round := func(from int) (events []string) {
				for key := range keys {
					events = append(events, at(fmt.Sprint(key), int64(from+key)))
				}
				return events
			}
			j.send(0, round(0)...)
			j.send(1, round(keys)...)
			for key := range keys { // so every task has loaded
				j.awaitResult(fmt.Sprint(key, "=2"))
				want = append(want, fmt.Sprint(key, "=3"))
			}
			j.onOffset(fake, 2*keys, func() {
				for _, in := range all {
					in.cancel()
				}
			})
			j.send(0, round(2*keys)...)
			for _, in := range all {
				j.must(in.wait())
			}
			j.wantResults(want...)
		})
	}
}

func TestAnEditThatNeedsMoreOfWaitingRowsIsRefused(t *testing.T) {
	j, fake := newFakeJob(t, 1, narrow)
	j.fillTable()
	var fuse atomic.Int32 // 1 lets one more transaction end, and 2 none
	var dying atomic.Bool
	j.onOffset(fake, 1, func() { fuse.CompareAndSwap(0, 1) })
	dying.Store(true)
	fake.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		if !dying.Load() || fuse.Load() == 0 || fuse.CompareAndSwap(1, 2) {
			return nil, nil, false
		}
		refusal := request.ResponseKind().(*kmsg.EndTxnResponse)
		refusal.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
		return refusal, nil, true
	})
	j.send(0, wideEvent)
	j.start().wantFailure("not authorized", "transactional id")
	dying.Store(false)
	j.awaitCommit()
	j.wantValues()

	ends := func() map[string]string {
		all := map[string]string{}
		for _, short := range []string{"out", "meta", letters, "found.shuffle", "found.changelog"} {
			offsets := j.offsets(j.admin.ListEndOffsets, short)
			all[short] = fmt.Sprint(offsets)
			if len(offsets) == 0 {
				t.Fatalf("there is no topic %s", j.topic(short))
			}
		}
		return all
	}
	before := ends()
	j.edit(wider)
	j.start().wantFailure("step found", `without the field "b"`, "run that version once more and stop it with SIGTERM")
	if after := ends(); !maps.Equal(before, after) {
		t.Errorf("the refused start moved the ends of topics from %v to %v", before, after)
	}

	j.edit(narrow)
	old := j.start()
	j.await("the waiting row's result", func() bool { return len(j.values()) > 0 })
	old.stop()
	j.edit(wider)
	j.send(0, wideEvent)
	j.drain()
	j.wantValues(`{"k":"a","v":7,"x":1}`, `{"k":"a","v":7,"x":3}`)
}

func TestFilesShareAGroupOnlyIfTheirShufflesCarryTheSame(t *testing.T) {
	t.Parallel()
	filtered := func(test string) string {
		return strings.Replace(narrow, "  - select:", "  - filter: "+test+"\n  - select:", 1)
	}
	for name, c := range map[string]struct {
		file   string
		shares bool
	}{
		"a field more":                {wider, false},
		"a field less":                {looking("table: true", ""), false},
		"a filter on another field":   {filtered("b > 0"), false},
		"a filter on a carried field": {filtered("a > 0"), true},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 1, narrow)
			j.fillTable()
			j.send(0, wideEvent)
			staying := j.start()
			j.await("the first result", func() bool { return len(j.values()) == 1 })
			j.moveElsewhere()
			j.edit(c.file)
			if second := j.start(); c.shares {
				j.await("both to see each other", func() bool { return seeEachOther(staying, second) })
				staying.stop()
				staying = second
				j.send(0, `{"k":"a","a":0}`)
			} else {
				second.wantFailure("with other stateful steps or shuffles", "stop every instance")
			}
			j.send(0, wideEvent)
			j.await("the second result", func() bool { return len(j.values()) >= 2 })
			staying.stop()
			j.wantValues(times(2, `{"k":"a","v":7,"x":1}`)...)
		})
	}
}
