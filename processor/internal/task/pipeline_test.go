package task

import (
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/statestore"
	"github.com/weirstream/weir/topology"
)

// bench is a source task, and all that it has written, by topic and partition.
type bench struct {
	*Task
	names   []string
	written map[string][]string
}

func newBench(t *testing.T, file string) *bench {
	plan, err := topology.Parse("job.yaml", []byte("name: job\n"+file))
	if err != nil {
		t.Fatal(err)
	}
	g := graph.Sealed(*plan).Open().WithSmallTimes()
	log := slog.New(slog.DiscardHandler)
	b := &bench{names: []string{g.DeadLetterTopic(), "out", "other"}, written: map[string][]string{}}
	var shards []*statestore.Shard
	for _, node := range g.Segments[0].Feeds {
		b.names = append(b.names, g.ShuffleTopic(node))
	}
	for _, node := range g.Segments[0].Stores {
		b.names, shards = append(b.names, g.ChangelogTopic(node)), append(shards, openShard(t, log))
	}
	setup := &Setup{Graph: g, Sharding: reshard.Sharding{Shards: 2}, Optimize: true, Warnings: NewWarnings(g, log), Topics: map[string]Topic{}}
	for i, name := range b.names {
		setup.Topics[name] = Topic{Index: i, MaxBytes: 1 << 20, Before: math.MaxInt32 << 16, After: math.MaxInt32 << 16}
	}
	b.Task, err = New(setup, g.Segments[0], 0, shards, Unstarted)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func openShard(t *testing.T, log *slog.Logger) *statestore.Shard {
	db, err := statestore.Open("", 32<<20, log)
	if err != nil {
		t.Fatal(err)
	}
	shard, err := db.Shard(statestore.ID{Step: "step"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		shard.Close()
		_ = db.Close()
	})
	return shard
}

func (*bench) Place(_ int, key []byte, _ int32) int32 { return int32(len(key) % 2) }

func (b *bench) Write(topic int, partition int32, m *record.Message) {
	at := fmt.Sprint(b.names[topic], "/", partition)
	b.written[at] = append(b.written[at], fmt.Sprintf("%q=%q %q at %d, nil %t %t", m.Key, m.Value, m.Headers, m.Timestamp, m.Key == nil, m.Value == nil))
}

// cut makes so many stages. The costs decide where they part, and how long chunks are.
func (b *bench) cut(stages int, cost func(*graph.Node) int) {
	b.Restage(fuse.Plan([]fuse.Load{{Segment: b.segment, Tasks: 1}}, cost, fuse.Limits{Cores: 1, Ratio: 1, Least: stages})[0])
}

func (b *bench) begin() { b.Begin(b, time.UnixMilli(1800000000000)) }

// shuffleWriter hands over messages in one buffer, as a worker does.
func (b *bench) shuffleWriter(offset int, values []string) error {
	var buffer []byte
	for i, value := range values {
		buffer = fmt.Appendf(buffer[:0], "%04d%s", offset+i, value)
		m := record.Message{Offset: int64(offset + i), Key: buffer[i%3 : 4], Value: buffer[4:], Headers: []record.Header{{Name: "h", Value: buffer[2:4]}}}
		if value == "" {
			m.Value = nil
		}
		if err := b.Process(&m); err != nil {
			return err
		}
		clear(buffer)
	}
	return nil
}

func mixedInput(n int) (values []string) {
	rng := rand.New(rand.NewPCG(1, 2))
	of := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
	for i := range n {
		value := fmt.Sprintf(`{ "t": %d, "k":"k%d", "a": %s, "xs":%s, "pad":"%s" }`, 1700000000000+10*i-3000*(rng.IntN(40)/39), rng.IntN(9),
			of("1", "2.50", "7", "40", "null", `"text"`), of("[]", "[1, 2,3]", `[4,"five"]`, "[6]", "7"), strings.Repeat("p", rng.IntN(400)))
		if rng.IntN(30) == 0 {
			value = of("", "{broken")
		}
		values = append(values, value)
	}
	return values
}

var pipelines = map[string]string{
	"explode": `
steps:
  - set: {name: upper(k)}
  - explode: {x: xs}
  - drop_fields: [pad]
  - set: {y: x * 2, a: a + 1}
  - filter: y != 4
sinks: [{topic: out}]`,
	"route and merge": `
steps:
  - {id: sorter, route: {big: a > 5, rest: true}}
  - {id: left, from: sorter.big, explode: {x: xs}}
  - {id: right, from: sorter.rest, set: {x: a}}
  - {id: both, from: [left, right, in], set: {y: x + 1}}
  - {id: once, dedupe: {by: y, within: 1s}}
  - {id: few, from: both, select: [k, y]}
sinks: [{topic: out, from: [few, right]}, {topic: other, from: once}]`,
	"state and timers": `
steps:
  - {id: kept, filter: t > 0}
  - {id: once, dedupe: {by: [k, a], within: 100ms}}
  - {id: sums, aggregate: {by: k, window: {tumbling: 500ms}, fields: {n: count(), total: sum(a), all: collect(xs)}}}
  - {id: means, set: {mean: total / n}}
  - {id: sittings, aggregate: {by: k, window: {session: 600ms}, fields: {most: max(mean)}}}
sinks: [{topic: out, from: [means, once]}, {topic: other, from: sittings}]`,
}

func TestAPipelineWritesWhatOneStageDoes(t *testing.T) {
	input := mixedInput(1500)
	for name, steps := range pipelines {
		t.Run(name, func(t *testing.T) {
			run := func(restage func(*bench)) *bench {
				b := newBench(t, "sources: {in: {time: t, grace: 0s, keyed_by: k}}"+steps)
				for offset := 0; offset < len(input); offset += 500 {
					restage(b)
					for i, end := range []func() error{b.Advance, b.EndBatch} {
						b.begin()
						if err := b.shuffleWriter(offset+250*i, input[offset+250*i:][:250]); err != nil {
							t.Fatal(err)
						}
						if err := end(); err != nil {
							t.Fatal(err)
						}
					}
				}
				return b
			}
			want := run(func(*bench) {})
			if original := `="{ \"t\": `; len(want.written["out/0"]) == 0 || !strings.Contains(fmt.Sprint(want.written["job.dead-letters/0"]), original) {
				t.Fatal("one stage wrote no results, or no dead letter with the bytes of its message")
			}
			for seed := range uint64(8) {
				rng := rand.New(rand.NewPCG(seed, 3))
				got := run(func(b *bench) {
					most := 1 << (8 + rng.IntN(11))
					b.cut(2+rng.IntN(4), func(*graph.Node) int { return 1 + rng.IntN(most) })
				})
				if got.Chunks.Load() == 0 || got.Position() != want.Position() || len(got.written) != len(want.written) {
					t.Fatalf("seed %d: after %d chunks it is at %+v with %d partitions written, want %+v and %d",
						seed, got.Chunks.Load(), got.Position(), len(got.written), want.Position(), len(want.written))
				}
				for at, messages := range want.written {
					if i := firstDifference(got.written[at], messages); i >= 0 {
						t.Fatalf("seed %d: from message %d, %s has\n%.900s\nwant\n%.900s", seed, i, at, fmt.Sprint(got.written[at][i:]), fmt.Sprint(messages[i:]))
					}
				}
			}
		})
	}
}

func firstDifference(a, b []string) (i int) {
	if slices.Equal(a, b) {
		return -1
	}
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return i
}

func TestAFailureInALaterStageEndsTheTurn(t *testing.T) {
	const records = 5000
	for _, bad := range []int{0, 100, records - 1} {
		running := goleak.IgnoreCurrent()
		b := newBench(t, `
on_error: stop
sources: {in: {}}
steps: [{set: {b: a}}, {set: {c: b}}, {id: doubled, set: {d: c * 2}}, {filter: d > 0}]
sinks: [{topic: out}]`)
		b.cut(4, func(*graph.Node) int { return 20_000 })
		input := slices.Repeat([]string{`{"a":1}`}, records)
		input[bad] = `{"a":"text"}`
		b.begin()
		err := b.shuffleWriter(0, input)
		if err == nil && bad == records-1 { // earlier ones must stop the input, since few chunks can wait
			err = b.Advance()
		}
		if want := fmt.Sprintf("doubled failed on offset %d ", bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the turn ended with %v, want %q", err, want)
		}
		if n := len(b.written["out/0"]) + len(b.written["out/1"]); n > bad || b.Chunks.Load() == 0 {
			t.Errorf("%d records were written before offset %d failed, in %d chunks", n, bad, b.Chunks.Load())
		}
		goleak.VerifyNone(t, running)
	}
}

// A stage's written adds up what its Freezer has copied, which is itself reset with every chunk.
func TestAnExplodedListIsNotCopiedForEachElement(t *testing.T) {
	const elements, perElement = 4000, 100
	for name, list := range map[string]string{"read": "xs", "computed": "'concat(xs, [0])'"} {
		b := newBench(t, `
sources: {in: {}}
steps: [{set: {ys: `+list+`}}, {explode: {y: ys}}, {set: {z: y + 1}}, {filter: z > 0}, {select: {z: z, n: len(ys)}}]
sinks: [{topic: out}]`)
		b.cut(5, func(n *graph.Node) int { return n.Traits.Cost })
		b.begin()
		err := b.shuffleWriter(0, []string{`{"xs":[` + strings.Repeat("12345,", elements-1) + `1]}`})
		if err != nil || b.EndBatch() != nil || len(b.written["out/0"]) < elements {
			t.Fatalf("%s: %d results, %v", name, len(b.written["out/0"]), err)
		}
		for _, s := range b.stages {
			if s.written > elements*perElement || s.index == 1 && s.written == 0 {
				t.Errorf("%s: stage %d copied %d bytes for %d elements", name, s.index, s.written, elements)
			}
		}
	}
}
