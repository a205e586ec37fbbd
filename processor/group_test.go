package processor_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestSecondInstanceInConflictIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prepare func(*job)
		refusal string
	}{
		"one id":              {(*job).moveElsewhere, `another running instance has the id "first"`},
		"one state directory": {func(j *job) { j.config.Instance = "second" }, "is in use by another instance"},
		"another plan": {func(j *job) {
			j.config.Instance = "second"
			j.moveElsewhere()
			j.edit(strings.Replace(totals, "n: count()", "n: count(), twice: n * 2", 1))
		}, "run this topology with other stateful steps"},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 1, totals)
			j.config.Instance = "first"
			j.send(0, at("a", 1))
			first := j.start()
			j.awaitResult("a=1")
			c.prepare(j)
			j.start().wantFailure(c.refusal)
			j.send(0, at("a", 2))
			j.awaitResult("a=2")
			first.stop()
			j.wantLogged("going on from the last commit", 0)
		})
	}
}

func TestRacingFirstStartsAgree(t *testing.T) {
	j := newJob(t, 3, counting("", windows))
	for partition := range int32(3) {
		j.send(partition, at("a", 1), at("b", 2), at("a", 10))
	}
	var racers []*instance
	for range 3 {
		j.moveElsewhere()
		racers = append(racers, j.startToEnd())
	}
	for _, in := range racers {
		j.must(in.wait())
	}
	j.wantResults("a@0=3", "b@0=3")
}

func TestHandoverUnderLoadCountsEachRecordOnce(t *testing.T) {
	const keys = 8
	j := newJob(t, 2, totals)
	rounds := 0
	feedUntil := func(what string, done func() bool) {
		j.await(what, func() bool {
			var events []string
			for key := range keys {
				events = append(events, at(fmt.Sprint(key), 1))
			}
			j.send(int32(rounds%2), events...)
			rounds++
			return done()
		})
	}
	first := j.start()
	feedUntil("a result", func() bool { return len(j.results()) > 0 })
	j.moveElsewhere()
	second := j.start()
	feedUntil("both to see each other", func() bool { return seeEachOther(first, second) })
	first.cancel()
	feedUntil("the first to leave", func() bool {
		select {
		case <-first.done:
			return true
		default:
			return false
		}
	})
	j.must(first.err)
	for key := range keys {
		j.awaitResult(fmt.Sprintf("%d=%d", key, rounds))
	}
	second.stop()

	counts := map[string]int{}
	for _, r := range j.read("out") {
		var update struct{ N int }
		j.must(json.Unmarshal(r.Value, &update))
		if update.N <= counts[string(r.Key)] || update.N > rounds {
			t.Fatalf("%s follows a count of %d, and %d were sent", r.Value, counts[string(r.Key)], rounds)
		}
		counts[string(r.Key)] = update.N
	}
	if j.logged("handing tasks over") == 0 {
		t.Error("the first instance left without a handover")
	}
	j.wantLogged("stopping before others are ready", 0)
	j.wantLogged("going on from the last commit", 0)
}

// Heartbeats serve as the clock: twenty of them outlast idle_after and every periodic job that writes.
func TestIdleInstanceWritesNothing(t *testing.T) {
	j, fake := newFakeJob(t, 2, counting("idle_after: 100ms", windows))
	var quietBeats atomic.Int32
	fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		switch kmsg.Key(request.Key()) {
		case kmsg.Heartbeat:
			quietBeats.Add(1)
		case kmsg.Produce, kmsg.InitProducerID, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.EndTxn, kmsg.OffsetCommit:
			quietBeats.Store(0)
		}
		return nil, nil, false
	})
	j.send(0, at("a", 1), at("a", 15))
	in := j.start()
	j.awaitResult("a@0=1")
	j.await("the writes to end", func() bool { return quietBeats.Load() >= 20 })
	in.stop()
}
