package topology_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/topology"
)

func parse(t testing.TB, text string) *topology.Plan {
	t.Helper()
	plan, err := topology.Parse("t.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func open(t *testing.T, text string) *graph.Graph {
	t.Helper()
	return graph.Sealed(*parse(t, text)).Open()
}

func withSources(sources string, steps ...string) string {
	return strings.Replace(withSteps(steps...), "{in: {}}", sources, 1)
}

// windowed returns a keyed step whose results may feed another.
func windowed(id, by string, more ...string) string {
	return fmt.Sprintf("{id: %s, %saggregate: {by: %s, window: {tumbling: 1m}, fields: {n: count()}}}", id, strings.Join(more, ""), by)
}

func ids(nodes []*graph.Node) string {
	var all []string
	for _, n := range nodes {
		all = append(all, n.ID)
	}
	return strings.Join(all, " ")
}

func TestSettings(t *testing.T) {
	t.Setenv("WEIR_TEST_STAGE", "prod")
	t.Setenv("WEIR_TEST_EMPTY", "")
	g := open(t, strings.ReplaceAll("\ufeff"+`name: app-${WEIR_TEST_STAGE}
shards: 1024
on_error: Skip
sources:
  plain:
  a: &tuned
    topic: ${WEIR_TEST_EMPTY:-raw}.${WEIR_TEST_STAGE:-dev}
    format: TEXT
    key_format: json
    start: 1970-01-01 00:00:02
    grace: 1h30m
    idle_after: never
  b: {<<: *tuned, topic: b, start: latest, idle_after: 1s, when_idle: advance}
sinks:
  - {topic: out, from: [plain, a, b], key: [x, y]}`, "\n", "\r\n"))
	plain := g.Sources[0]
	a := g.Sources[1]
	b := g.Sources[2]
	got := fmt.Sprintln(g.Name, g.Shards, g.OnError, g.Sinks[0].Key,
		plain.Topic, plain.Values.Codec, plain.Keys.Codec, plain.Start, plain.Grace, plain.IdleAfter, plain.MaxFuture, plain.Advance,
		a.Topic, a.Values.Codec, a.Keys.Codec, a.Start, a.IdleAfter, b.Start, b.Grace, b.Advance, b.Readers[0].Merge)
	want := fmt.Sprintln("app-prod", 1024, graph.Skip, "[x, y]",
		"plain", format.JSON, format.Text, graph.Earliest, 5*time.Second, 10*time.Second, time.Minute, false,
		"raw.prod", format.Text, format.JSON, 2000, "0s", graph.Latest, 90*time.Minute, true, 3)
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestShuffles(t *testing.T) {
	const plain, byK, byKey = "{in: {}}", "{in: {keyed_by: k}}", "{in: {keyed_by: $key}}"
	x := windowed("x", "k")
	for _, c := range []struct {
		name, sources string
		steps         []string
		want          string
	}{
		{"no promise", plain, []string{x}, "x"},
		{"keyed", byK, []string{"filter: a", "set: {b: k}", "explode: {e: es}", x}, ""},
		{"wider key", byK, []string{windowed("x", "[j, k]")}, ""},
		{"narrower key", "{in: {keyed_by: [j, k]}}", []string{x}, "x"},
		{"one group", byK, []string{windowed("x", "[]")}, "x"},
		{"computed key", byK, []string{windowed("x", "{k: k % 2}")}, "x"},
		{"overwritten", byK, []string{"set: {k: j}", x}, "x"},
		{"exploded over", byK, []string{"explode: {k: k}", x}, "x"},
		{"swapped twice", byK, []string{"set: {k: j, j: k}", "select: {k: j}", x}, ""},
		{"renamed", byK, []string{"set: {j: k}", "drop_fields: k", windowed("x", "j")}, ""},
		{"Kafka key", byKey, []string{"select: [a]", windowed("x", "{k: $key}")}, ""},
		{"Kafka key copied", byKey, []string{"set: {k: $key}", x}, ""},
		{"Kafka key replaced", byKey, []string{windowed("x", "{k: $key, j: j}"), windowed("y", "{k: $key}")}, "y"},
		{"path", "{in: {keyed_by: user.id}}", []string{windowed("x", "{k: user.id}")}, ""},
		{"root of a path changed", "{in: {keyed_by: user.id}}", []string{"set: {user: u}", windowed("x", "{k: user.id}")}, "x"},
		{"promise outlives a step", byK, []string{windowed("x", "[j, k]"), windowed("y", "k")}, ""},
		{"promise ends at a shuffle", byK, []string{windowed("x", "{k: j}"), windowed("y", "{k: k, m: n}")}, "x y"},
		{"same key", plain, []string{windowed("x", "{k: a.b, j: j}"), windowed("y", "[k, j]"), windowed("z", "[k, j]")}, "x"},
		{"other order", plain, []string{windowed("x", "[k, j]"), windowed("y", "[j, k]")}, "x y"},
		{"one group twice", plain, []string{windowed("x", "[]"), windowed("y", "[]")}, "x"},
		{"two sources", "{a: {keyed_by: k}, b: {keyed_by: k}}", []string{windowed("x", "k", "from: [a, b],")}, "x"},
		{"diamond", byK, []string{"{id: a, set: {j: k}}", windowed("x", "k", "from: [in, a],")}, ""},
		{"diamond with a change", byK, []string{"{id: a, set: {k: j}}", windowed("x", "k", "from: [in, a],")}, "x"},
		{"two shuffles meet", plain, []string{x, windowed("y", "k", "from: in,"), windowed("z", "k", "from: [x, y],")}, "x y z"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var shuffled []*graph.Node
			for _, n := range open(t, withSources(c.sources, c.steps...)).Nodes {
				if n.Shuffled {
					shuffled = append(shuffled, n)
				}
			}
			if got := ids(shuffled); got != c.want {
				t.Errorf("shuffled %q, want %q", got, c.want)
			}
		})
	}
}

func TestSourcesDecodeOnlyWhatIsRead(t *testing.T) {
	g := open(t, `
name: app
sources: {a: {time: t}, b: {}}
steps:
  - {id: made, from: a, set: {own: input}}
  - {id: narrow, from: [made, b], select: {late: own, x: p.q}}
  - filter: late > x
sinks:
  - {topic: out, key: late}
  - {topic: copy, from: b, key: k, timestamp: at, headers: {h: v}}`)
	for i, want := range []string{"t input p", "own p k at v"} {
		var got []string
		for _, f := range g.Sources[i].Reads {
			got = append(got, f.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s reads %v, want %s", g.Sources[i].Name, got, want)
		}
	}
}

func TestSegments(t *testing.T) {
	g := open(t, withSources("{a: {}, b: {}, c: {}}",
		"{id: last, from: w, filter: n > 1}",
		"{id: both, from: [a, b], filter: k > 1}",
		windowed("w", "k"),
		"{id: r, from: c, aggregate: {by: k, fields: {n: count()}}}",
		"{id: end, from: [last, r], filter: true}"))
	var got []string
	for _, s := range g.Segments {
		got = append(got, fmt.Sprintf("%s: %s / %s / %s / %d %v", s.Name, ids(s.Nodes), ids(s.Stores), ids(s.Feeds), len(s.Upstream), s.Timed))
	}
	const want = `a: both /  / w / 0 true
b: both /  / w / 0 true
c:  /  / r / 0 false
w: w last end / w /  / 2 true
r: r end / r /  / 1 false`
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestSinksOfUpdatingStreamsAreCompacted(t *testing.T) {
	g := open(t, `
name: app
sources: {in: {}}
steps:
  - `+running+`
  - {id: kept, filter: n > 1}
  - {id: each-of, explode: {e: 1..n}}
  - {id: other, from: in, aggregate: {by: k, fields: {m: max(v)}}}
  - {id: total, from: in, aggregate: {fields: {n: count()}}}
  - `+windowed("w", "k", "from: in,")+`
sinks:
  - {topic: compact, from: kept}
  - {topic: rekeyed, from: kept, key: n}
  - {topic: mixed, from: [kept, in]}
  - {topic: shared, from: kept}
  - {topic: shared, from: in}
  - {topic: exploded, from: each-of}
  - {topic: merged, from: [kept, other]}
  - {topic: twice, from: kept}
  - {topic: twice, from: other}
  - {topic: total, from: total}
  - {topic: windows, from: w}
  - {topic: windows-rekeyed, from: w, key: window_start}`)
	for _, s := range g.Sinks {
		hasEvents := slices.Contains([]string{"mixed", "shared", "windows", "windows-rekeyed"}, s.Topic) // which compaction would lose
		if s.Compact == hasEvents {
			t.Errorf("%s: Compact %v", s.Topic, s.Compact)
		}
	}
}

// ladder returns n steps with exponentially many paths through them, each of which adds an alias of the key.
func ladder(n int) string {
	steps := []string{"{id: s0, filter: a}", "{id: s1, filter: a}"}
	for i := 2; i < n-1; i++ {
		steps = append(steps, fmt.Sprintf("{id: s%d, from: [s%d, s%d], set: {f%[1]d: k}}", i, i-1, i-2))
	}
	return withSources("{in: {keyed_by: k}}", append(steps, windowed("x", "k"))...)
}

func TestPlanningWalksNoPaths(t *testing.T) {
	if g := open(t, ladder(1000)); len(g.Segments) != 1 || len(g.Segments[0].Nodes) != 1000 {
		t.Errorf("got %d segments", len(g.Segments))
	}
}

// diamonds returns n steps that split and meet again every four.
func diamonds(n int) string {
	var steps []string
	for i := range n / 4 {
		steps = append(steps, fmt.Sprintf("{id: s%d, route: {a: x > %[1]d, b: true}}", i), fmt.Sprintf("{id: a%d, from: s%[1]d.a, set: {y: x}}", i),
			fmt.Sprintf("{id: b%d, from: s%[1]d.b, explode: {y: ys}}", i), fmt.Sprintf("{from: [a%d, b%[1]d], filter: y > 0}", i))
	}
	return withSteps(steps...)
}

func BenchmarkPlan1000Steps(b *testing.B) {
	// The aggregate is so costly that the ratio allows most merges.
	chain := withSources("{in: {keyed_by: k}}", append(slices.Repeat([]string{"filter: a > 1", "set: {b: a + 1}", "drop_fields: b"}, 333), windowed("x", "k"))...)
	for _, shape := range [][2]string{{"chain", chain}, {"splits", diamonds(1000)}, {"ladder", ladder(1000)}} {
		for _, cores := range []int{1, 4, 64} {
			b.Run(fmt.Sprintf("%s/cores=%d", shape[0], cores), func(b *testing.B) {
				for b.Loop() {
					if err := parse(b, shape[1]).Render(io.Discard, topology.RenderOptions{Cores: cores}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
