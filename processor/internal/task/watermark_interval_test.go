package task

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/statestore"
)

// relay is source tasks and the one shard that they feed, which takes a turn for each message as soon as it is written.
type relay struct {
	*bench
	t       *testing.T
	sources []*Task
	shard   *Task
	waking  bool
}

func newRelay(t *testing.T, sources int32) *relay {
	b := newBench(t, `sources: {in: {time: t, grace: 0s, idle_after: 1s}}
steps:
  - {id: kept, filter: t > 0}
  - {id: marked, set: {k: upper(k)}}
  - {id: counts, aggregate: {by: k, window: {tumbling: 1s}, fields: {n: count()}}}
  - {id: bare, select: [n]}
sinks: [{topic: out}]`)
	r := &relay{bench: b, t: t}
	segment := b.Graph.Segments[1]
	b.Sharding.Shards, b.names = 1, append(b.names, b.Graph.ChangelogTopic(segment.Head))
	b.Topics[b.names[len(b.names)-1]] = Topic{Index: len(b.names) - 1, MaxBytes: 1 << 20}
	var err error
	r.shard, err = New(b.Setup, segment, 0, []*statestore.Shard{openShard(t, slog.New(slog.DiscardHandler))}, Unstarted)
	r.must(err)
	r.shard.Observe(Context{Tasks: map[string]int32{b.segment.Name: sources}})
	for partition := range sources {
		source, err := New(b.Setup, b.segment, partition, nil, Unstarted)
		r.must(err)
		r.sources = append(r.sources, source)
	}
	return r
}

func (r *relay) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *relay) Write(topic int, partition int32, m *record.Message) {
	if r.names[topic] != r.Graph.ShuffleTopic(r.shard.segment.Head) {
		r.bench.Write(topic, partition, m)
		return
	}
	r.shard.Begin(r.bench, time.UnixMilli(relayClock))
	r.must(r.shard.Process(&record.Message{Value: bytes.Clone(m.Value)}))
	r.must(r.shard.Advance())
}

const relayClock = 1800000000000

// turn gives a source a record for every 10 ms from one time to another.
func (r *relay) turn(source *Task, from, to int) {
	source.Observe(Context{Waking: r.waking})
	source.Begin(r, time.UnixMilli(relayClock))
	for at := from; at < to; at += 10 {
		r.must(source.Process(&record.Message{Value: fmt.Appendf(nil, `{"t":%d,"k":"k","pad":"%0200d"}`, 1700000000000+at, 0)}))
	}
	r.must(source.Advance())
}

// commit sends all reports in one message, as the instance does.
func (r *relay) commit() {
	var message []byte
	for _, source := range r.sources {
		source.Begin(r, time.UnixMilli(relayClock))
		r.must(source.EndBatch())
		if report, news := source.Watermarks.Message(); news {
			message = shuffle.FormatOf(r.shard.segment.Head).AppendWatermark(message, report)
		}
	}
	if message != nil {
		r.Write(r.sources[0].shuffleWriters[0].topic, 0, &record.Message{Value: message})
	}
}

func (r *relay) expect(counts ...int) {
	r.t.Helper()
	out := slices.Concat(r.written["out/0"], r.written["out/1"])
	matches := func(line string, n int) bool { return strings.Contains(line, fmt.Sprintf(`{\"n\":%d}`, n)) }
	if deadLetters := slices.Concat(r.written["job.dead-letters/0"], r.written["job.dead-letters/1"]); !slices.EqualFunc(out, counts, matches) || len(deadLetters) > 0 {
		r.t.Errorf("the results are %s with %d dead letters, want the counts %v and none", out, len(deadLetters), counts)
	}
}

func TestWindowsCloseWithinABatchBehindTheirRows(t *testing.T) {
	for _, stages := range []int{1, 3} {
		r := newRelay(t, 1)
		r.Task = r.sources[0]
		r.cut(stages, func(*graph.Node) int { return 1000 })
		for at := 0; at < 3500; at += 700 {
			r.turn(r.Task, at, at+700)
		}
		r.expect(100, 100, 100)
		if _, news := r.Watermarks.Message(); news {
			t.Error("what was reported early is news again")
		}
	}
}

func TestLittleInputIsNotWorthAnEarlyReport(t *testing.T) {
	r := newRelay(t, 1)
	r.turn(r.sources[0], 0, 10)
	r.turn(r.sources[0], 5000, 5010)
	r.expect()
	r.commit()
	r.expect(1)
}

func TestPartitionsThatWakeInOneBatchAreWaitedFor(t *testing.T) {
	r := newRelay(t, 2)
	for _, source := range r.sources {
		r.turn(source, 0, 10)
		source.Observe(Context{CaughtUp: relayClock + 1000})
	}
	r.commit()
	r.turn(r.sources[0], 1000, 3500)
	r.turn(r.sources[1], 1000, 3500)
	r.commit()
	r.expect(2, 200, 200)
}

func TestAnEarlyReportDoesNotOvertakeAPartitionThatWakes(t *testing.T) {
	r := newRelay(t, 2)
	busy := r.sources[0]
	quiet := r.sources[1]
	r.turn(busy, 0, 10)
	r.turn(quiet, 0, 10)
	quiet.Observe(Context{CaughtUp: relayClock + 1000})
	r.commit()
	r.waking = quiet.Watermarks.MarkedIdle()
	r.turn(quiet, 1000, 1010)
	r.turn(busy, 1000, 2500)
	r.commit()
	if busy.Watermarks.MarkedIdle() || quiet.Watermarks.MarkedIdle() {
		t.Error("a task that has reported is marked idle")
	}
	r.turn(quiet, 2500, 2510)
	r.commit()
	r.expect(2, 101)
}
