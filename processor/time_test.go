package processor_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestLastWindowClosesByTheClock(t *testing.T) {
	j := newJob(t, 1, counting("idle_after: 100ms, when_idle: advance", windows))
	j.send(0, at("a", 1), at("a", 9))
	in := j.start()
	j.awaitResult("a@0=2")
	in.stop()
	j.finish()
	j.wantResults("a@0=2")
	j.wantLogged("results wait", 0)
}

func TestLastWindowWaitsAndSaysWhy(t *testing.T) {
	j := newJob(t, 1, counting("idle_after: 100ms", windows))
	j.send(0, at("a", 1), at("a", 2))
	in := j.start()
	j.awaitIdleness()
	j.wantResults()
	j.send(0, at("a", 3), at("a", 10))
	j.awaitResult("a@0=3")
	in.stop()
	j.wantLogged("when_idle", 1)
}

func TestQuietPartitionStopsHoldingTimeBack(t *testing.T) {
	j := newJob(t, 2, counting("idle_after: 100ms", windows))
	j.send(0, at("a", 1), at("a", 15))
	in := j.start()
	j.awaitResult("a@0=1")
	in.stop()
	j.wantResults("a@0=1")
}

func TestQuietPartitionIsWaitedForUnderNever(t *testing.T) {
	j := newJob(t, 2, counting("idle_after: never", windows))
	j.send(0, at("a", 1), at("a", 15))
	j.drain()
	j.wantResults()
	j.send(1, at("a", 2), at("a", 10))
	j.drain()
	j.wantResults("a@0=2")
}

// Partition 1 is at its end, and idle, long before partition 0 has been read, which takes many fetches and batches.
func TestReplayGivesTheWindowsOfALiveRun(t *testing.T) {
	j := newJob(t, 2, counting("idle_after: 1ms", windows))
	j.config.Memory = 1 << 20
	j.config.BatchInterval = time.Millisecond
	var want []string
	for window := range int64(40) {
		start := time.Now().AddDate(-1, 0, 0).Unix()/86400*86400 + 10*window
		j.send(0, times(1000, at("a", start+5))...)
		j.send(1, at("a", start))
		want = append(want, fmt.Sprintf("a@%d=1001", start))
	}
	j.finish()
	j.wantResults(want...)
	j.wantLetters()
}

func TestClosedWindowNeverReopens(t *testing.T) {
	j := newJob(t, 2, counting("idle_after: 1s", windows))
	j.send(0, at("a", 1), at("a", 15))
	in := j.start()
	j.awaitResult("a@0=1")

	const original = `{ "t": 3000, "unread": [1.50], "k": "a" }`
	j.produce(j.client, &kgo.Record{
		Topic: j.topic("in"), Partition: 1, Key: []byte("key"), Value: []byte(original),
		Headers: []kgo.RecordHeader{{Key: "origin", Value: []byte("shop")}},
	})
	j.await("a dead letter", func() bool { return len(j.read(letters)) > 0 })
	letter := j.read(letters)[0]
	got := []string{string(letter.Key)}
	for _, name := range []string{"origin", "weir-step", "weir-topic", "weir-partition", "weir-offset"} {
		got = append(got, header(letter, name))
	}
	if want := []string{"key", "shop", "counts", j.topic("in"), "1", "0"}; !slices.Equal(got, want) {
		t.Errorf("the letter's key and headers are %q, want %q", got, want)
	}

	// Only a row that is sent alone carries its record, and with it a field that no step reads.
	probes := 0
	j.await("rows to be combined again", func() bool {
		probes++
		key := fmt.Sprintf("probe-%d-", probes)
		unread := fmt.Sprintf("unread-%d-", probes)
		j.send(1, fmt.Sprintf(`{"k":%q,"t":15000,"x":%q}`, key, unread))
		j.awaitCommit()
		return slices.ContainsFunc(j.read(shuffle), func(r *kgo.Record) bool {
			return bytes.Contains(r.Value, []byte(key)) && !bytes.Contains(r.Value, []byte(unread))
		})
	})
	j.send(1, at("a", 4))
	j.awaitCommit()
	in.stop()
	j.drain()
	j.wantResults("a@0=1")
	j.wantLetters("late "+original, "late "+at("a", 4))
}

func TestWindowClosedByARunStaysClosed(t *testing.T) {
	j := newJob(t, 1, counting("", windows))
	j.send(0, at("a", 1))
	j.finish()
	j.send(0, at("a", 2), at("a", 12))
	j.moveElsewhere()
	j.finish()
	j.wantResults("a@0=1", "a@10=1")
	j.wantLetters("late " + at("a", 2))
}

func TestFutureRecordMovesNoWatermark(t *testing.T) {
	j := newJob(t, 1, counting("", windows))
	future := at("b", time.Now().AddDate(70, 0, 0).Unix())
	j.send(0, at("a", 1), future, at("a", 2))
	j.drain()
	j.wantResults()
	j.send(0, at("a", 3), at("a", 11))
	j.drain()
	j.wantResults("a@0=3")
	j.wantLetters("future " + future)
}

func TestTimersAndWatermarksSurviveARestore(t *testing.T) {
	j := newJob(t, 1, counting("", windows))
	for _, event := range []string{at("a", 1), at("b", 20), at("c", 19)} {
		j.moveElsewhere()
		j.send(0, event)
		j.drain()
	}
	j.wantResults("a@0=1")
	j.wantLetters("late " + at("c", 19))
}

func TestTTLForgetsAKeyEverywhere(t *testing.T) {
	j := newJob(t, 1, counting("", "ttl: 10s"))
	j.send(0, at("lapsing", 0))
	j.drain()
	j.send(0, at("staying", 20))
	j.drain()
	j.wantResults("lapsing=gone", "staying=1")

	compacted := map[string]bool{}
	for _, r := range j.read(changelog) {
		compacted[string(r.Key)] = r.Value != nil
	}
	left := map[string]bool{}
	for key, live := range compacted {
		for _, name := range []string{"lapsing", "staying"} {
			left[name] = left[name] || live && bytes.Contains([]byte(key), []byte(name))
		}
	}
	if left["lapsing"] || !left["staying"] {
		t.Errorf("the keys that compaction would leave are %v", left)
	}

	j.moveElsewhere()
	j.send(0, at("lapsing", 1), at("staying", 21)) // so early that it would add to an entry that had been restored
	j.drain()
	if got := j.results(); !slices.Contains(got, "staying=2") {
		t.Errorf("the results are %q", got)
	}
	for _, r := range j.read("out") {
		if string(r.Value) == `{"k":"lapsing","n":2}` {
			t.Error("the forgotten count came back")
		}
	}
}

func TestLikelyMistakesAreWarnedOfOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		event  string
		absent int
	}{
		"none":         {`{"k":null,"t":1700000000000}`, 0},
		"absent field": {`{"other":"a","t":1700000000000}`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 2, counting("", windows))
			j.send(0, times(3, c.event)...)
			j.send(1, times(3, c.event)...)
			j.drain()
			j.wantLogged("no sampled record has", c.absent)
			j.wantLogged("field=k", c.absent)
		})
	}
}

// The second source has run all along, but the windows never waited for it.
func TestSourceMergedInLaterKeepsItsLateRecords(t *testing.T) {
	const file = `
sources:
  in: {topic: NAME.in, time: t, grace: 0s}
  more: {topic: NAME.more, time: t, grace: 0s}
steps:
  - {id: counts, from: [in], aggregate: {by: k, window: {tumbling: 10s}, fields: {n: count()}}}
sinks: [{topic: NAME.out}, {topic: NAME.copy, from: more}]
`
	j := newJob(t, 1, file)
	j.create("more", 1, nil)
	j.send(0, at("a", 1), at("a", 15))
	j.drain()
	j.edit(strings.Replace(file, "[in]", "[in, more]", 1))
	for _, event := range []string{at("a", 2), at("a", 3)} {
		j.produce(j.client, &kgo.Record{Topic: j.topic("more"), Value: []byte(event)})
	}
	j.drain()
	j.wantResults("a@0=1")
	j.wantLetters("late "+at("a", 2), "late "+at("a", 3))
}

func TestClosingShutsTheSameWindowsOnEveryShard(t *testing.T) {
	j := newJob(t, 1, counting("", windows))
	j.send(0, at("a", 5))
	j.finish()
	var want []string
	for key := range 8 {
		j.send(0, at(fmt.Sprint(key), 6))
		want = append(want, "late "+at(fmt.Sprint(key), 6))
	}
	j.send(0, at("a", 10))
	j.finish()
	j.wantResults("a@0=1", "a@10=1")
	var got []string
	for _, r := range j.read(letters) {
		got = append(got, header(r, "weir-reason")+" "+string(r.Value))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("the dead letters are %q, want %q", got, want)
	}
}
