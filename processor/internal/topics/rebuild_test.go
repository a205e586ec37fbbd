package topics

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/topology"
)

// tableJob returns a file with the tables a and b, and the stream e.
func tableJob(steps, sinks string) string {
	return "name: job\nsources: {a: {topic: ta, table: true}, b: {topic: tb, table: true}, e: {topic: te}}\nsteps: [" + steps + "]\nsinks: [" + sinks + "]"
}

func deployFile(t *testing.T, m Manifest, file string) (*edit, error) {
	t.Helper()
	plan, err := topology.Parse("job.yaml", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	encoded, _ := json.Marshal(m)
	m, err = (Meta{manifestKey: encoded}).Manifest()
	if err != nil {
		t.Fatal(err)
	}
	return extend(m, graph.Sealed(*plan).Open(), map[string]cluster.Topic{"ta": {Partitions: 2}, "tb": {Partitions: 2}, "te": {Partitions: 2}})
}

// outcome sums up an edit that is accepted.
func outcome(e *edit) string {
	b := e.next.Rebuild
	switch {
	case !e.mustStop():
		return "rolls"
	case !e.rebuilds():
		return fmt.Sprint("restarts, and retires ", e.unneeded)
	}
	return fmt.Sprint("replays ", b.Replay, " into ", b.Fill, " and ", b.Rewritten, ", clearing ", b.Clear)
}

func TestEditsOfUpdatingStreams(t *testing.T) {
	const (
		out     = "{topic: out},"
		keep    = "{from: a, filter: n > 0},"
		sums    = "{id: sums, aggregate: {by: g, fields: {s: sum(n)}}},"
		joined  = "{id: j, join: {with: b, key: k, as: w}},"
		counted = "{id: c, from: e, aggregate: {by: g, fields: {n: count()}}},"
		windows = "{id: c, from: e, aggregate: {by: g, window: {tumbling: 1s}, emit: updates, fields: {n: count()}}}, {filter: n > 0},"
	)
	stricter := []string{"n > 0", "n > 1"}
	for name, c := range map[string]struct {
		steps, sinks  string
		edit          []string // pairs of old and new text
		want, refusal string
	}{
		"layout and stateless ids": {keep + sums, out, []string{"from: a, filter: n > 0", "filter: '(n>0)', id: f, from: a", "by: g, ", "", "s: sum(n)}", "s: sum( n )}, by: g"}, "rolls", ""},
		"plain values":             {keep + "{select: [g, n]}", out, []string{"[g, n]", "{m: n, one: 1}"}, "rolls", ""},
		"values that can fail":     {keep + "{select: [g, n]}", out, []string{"[g, n]", "{m: n * 2}"}, "replays [a.rows] into [] and [out], clearing []", ""},
		"a renamed source":         {keep + sums, out, []string{"{a:", "{z:", "from: a", "from: z"}, "restarts, and retires []", ""},
		"a renamed step":           {keep + sums, out, []string{"id: sums", "id: z, was: sums"}, "restarts, and retires []", ""},
		"before an aggregate":      {keep + sums, out, stricter, "replays [a.rows] into [sums] and [out], clearing [sums]", ""},
		"an outer expression":      {keep + sums, out, []string{"sum(n)", "sum(n) * 2"}, "replays [a.rows] into [sums] and [out], clearing [sums]", ""},
		"before a join":            {keep + joined, out, stricter, "replays [a.rows b.rows] into [j sink.out] and [out], clearing [sink.out]", ""},
		"after a join":             {keep + joined + "{filter: m > 0}", out, []string{"m > 0", "m > 1"}, "replays [j] into [sink.out] and [out], clearing [sink.out]", ""},
		"the same joined fields":   {keep + joined + "{select: [g, n]}", out, []string{"[g, n]", "{m: n, h: g}"}, "replays [j] into [sink.out] and [out], clearing [sink.out]", ""},
		"another joined field":     {keep + joined + "{select: {x: w.g}}", out, []string{"w.g", "w.n"}, "replays [a.rows b.rows] into [j sink.out] and [out], clearing [sink.out]", ""},
		"another ranked field":     {keep + "{id: t, top: {n: 1, highest: n}}, {select: [g]}", out, []string{"[g]", "[h]"}, "replays [a.rows] into [t] and [out], clearing [t]", ""},
		"a field joined to events": {keep + strings.Replace(joined, "with: b", "with: e", 1) + "{select: [g]}", out, []string{"[g]", "[h]"}, "replays [j] into [sink.out] and [out], clearing [sink.out]", ""},
		"a field before changes":   {keep + "{id: t, top: {n: 1, highest: n}}, {select: [g]}, {changes: {}}", out, []string{"[g]", "[h]"}, "rolls", ""},
		"an added sink":            {keep, out, []string{out, out + "{topic: more, key: g}"}, "replays [a.rows] into [sink.more] and [more], clearing []", ""},
		"a removed sink":           {keep, out + "{topic: more, key: g, from: b}", []string{"{topic: more, key: g, from: b}", ""}, "restarts, and retires [b.rows sink.more]", ""},
		"a table that was read":    {keep, out, []string{out, out + "{topic: more, from: b}"}, "replays [] into [b.rows] and [more], clearing []", ""},
		"before a count of events": {"{from: e, filter: n > 0}," + strings.Replace(counted, "from: e, ", "", 1) + "{filter: g > 5}", out, stricter, "rolls", ""},
		"after a count of events":  {counted + "{filter: n > 0}," + sums, out, stricter, "replays [c] into [sums] and [out], clearing [sums]", ""},
		"an emptied count":         {counted + sums, out, []string{"id: c", "id: c, state_version: 2"}, "replays [] into [sums] and [out], clearing [sums]", ""},
		"before changes":           {keep + "{changes: {}}", out, stricter, "rolls", ""},

		"a sink's key":           {keep, out, []string{"topic: out", "topic: out, key: g"}, "", "give the sink a new `topic`"},
		"a stored sink's key":    {keep, "{topic: out, key: g}", []string{"key: g", "key: n"}, "", "the `key` of the sink out"},
		"a key's field":          {keep + "{id: s, aggregate: {by: [g, h]}}, {select: {x: g, y: h}}", "{topic: out, key: [x, y]}", []string{"x: g, y: h", "x: h, y: g"}, "", "the `key` of the sink out"},
		"another table":          {keep, out, []string{"from: a", "from: b"}, "", "no longer reads"},
		"other groups":           {keep + sums, out, []string{"by: g", "by: h"}, "", "which keys the sink out has"},
		"before an explode":      {keep + "{explode: {x: xs}}", out, stricter, "", "their keys"},
		"a source's key":         {keep, out, []string{"topic: ta", "topic: ta, key: id"}, "", "the stored rows of source a"},
		"a join with events":     {keep + strings.Replace(joined, "with: b", "with: e", 1), out, stricter, "", "append-only records"},
		"after windows":          {windows, "{topic: out, key: [g, window_start]}", stricter, "", "`state_version: 2`"},
		"rebuilt before changes": {keep + sums + "{changes: {}}", out, stricter, "", "every current row as new"},
	} {
		t.Run(name, func(t *testing.T) {
			file := tableJob(c.steps, c.sinks)
			first, err := deployFile(t, Manifest{}, file)
			if err != nil || first.rebuilds() {
				t.Fatalf("the first start gives %v, and %+v", err, first.next.Rebuild)
			}
			file = strings.NewReplacer(c.edit...).Replace(file)
			e, err := deployFile(t, first.next, file)
			if c.refusal != "" {
				if !says(err, c.refusal) {
					t.Fatalf("got %v, want %q", err, c.refusal)
				}
				return
			}
			if err != nil || outcome(e) != c.want {
				t.Fatalf("got %v, and it %s; want that it %s", err, outcome(e), c.want)
			}
			if again, err := deployFile(t, e.next, file); err != nil || !reflect.DeepEqual(again.old, again.next) {
				t.Errorf("a second start gives %v, and makes\n%+v of\n%+v", err, again.next, again.old)
			}
			if (GroupDigest(first.graph) == GroupDigest(e.graph)) != (c.want == "rolls") {
				t.Error("the group would admit other instances than the manifest does")
			}
		})
	}
}

func TestEffectsOfARebuild(t *testing.T) {
	file := tableJob("{from: a, filter: n > 0}, {id: sums, aggregate: {by: g, fields: {s: sum(n)}}}", "{topic: out, key: s}")
	first, _ := deployFile(t, Manifest{}, file)
	e, _ := deployFile(t, first.next, strings.Replace(file, "n > 0", "n > 1", 1))
	want := `the stored rows of source a: keeps its state; sends its rows again
step sums: is rebuilt, since the steps before it have changed
the stored rows of sink out: is rebuilt, since a step before it starts empty
sink out: gets the current rows again, and tombstones for the keys that no longer have one`
	if got := strings.Join(e.effects()[3:], "\n"); got != want {
		t.Errorf("got\n%s", got)
	}
}
