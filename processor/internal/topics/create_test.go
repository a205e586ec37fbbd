package topics

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/topology"
)

func planned(t *testing.T, steps, sinks string) *graph.Graph {
	t.Helper()
	file := "name: job\nsources: {in: {}, other: {}}\nsteps: [{id: first, from: in, set: {x: 1}}, " + steps + "]\n" +
		"sinks: [{topic: others, from: other}, {topic: firsts, from: first}, " + sinks + "]"
	plan, err := topology.Parse("job.yaml", []byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return graph.Sealed(*plan).Open()
}

func TestWhatCompactionDoesToASink(t *testing.T) {
	const (
		plain   = "{topic: out, from: last}"
		windows = "aggregate: {by: k, window: {tumbling: 1m}, fields: {n: count()}}"
	)
	for _, c := range []struct {
		steps, sinks     string
		inherits, erases bool
	}{
		{"{id: last, select: [x]}", plain, true, false},
		{"{id: last, drop_fields: y}", "{topic: out, from: last, key: $key}", true, false},
		{"{id: last, select: [x]}", "{topic: out, from: last, key: x}", false, false},
		{"{id: last, select: [x]}", "{topic: out, from: [last, other]}", false, false},
		{"{id: last, select: [x]}", plain + ", {topic: out, from: other}", false, false},
		{"{id: last, from: [first, other], select: [x]}", plain, false, false},
		{"{id: last, filter: x > 0}", plain, false, false},
		{"{id: last, dedupe: {by: k, within: 1h}}", plain, false, false},
		{"{id: last, explode: {e: list}}", plain, false, true},
		{"{id: last, " + windows + "}", plain, false, true},
		{"{id: w, " + windows + "}, {id: last, filter: n > 1}", "{topic: out, from: [other, last]}", false, true},
		{"{id: last, " + windows + "}", "{topic: out, from: last, key: [k, window_start]}", false, false},
		{"{id: last, " + windows + "}", "{topic: out, from: last, key: $key}", false, false},
		{"{id: w, " + windows + "}, {id: last, aggregate: {by: k, fields: {m: max(n)}}}", plain, false, false},
		{"{id: w, " + windows + "}, {id: last, top: {n: 3, highest: n}}", plain, false, false},
		{"{id: last, top: {n: 3, highest: x, window: {tumbling: 1m}}}", plain, false, true},
		{"{id: last, join: {with: other, key: k, within: 1m, as: o}}", plain, false, true},
	} {
		g := planned(t, c.steps, c.sinks)
		inherits := mirroredSource(g, "out") != nil
		erases := compactionFaults(g)["out"] != nil
		if inherits != c.inherits || erases != c.erases {
			t.Errorf("%s to %s: inherits compaction %v, is erased by it %v", c.steps, c.sinks, inherits, erases)
		}
	}
}

func TestInheritedReplication(t *testing.T) {
	for _, c := range []struct {
		replicas, minInSync int
		override            int16
		want                string
	}{
		{3, 2, 0, "3 2"},
		{1, 2, 0, "1 1"},
		{3, 0, 0, "3 0"}, // the source's settings may not be read
		{3, 2, 1, "1 1"},
		{1, 1, 3, "3 0"},
	} {
		h := inheritance{
			replicas: map[string]int16{"in": int16(c.replicas), "other": 1},
			settings: map[string]Topic{"in": {MinInSync: c.minInSync}},
		}
		if got := fmt.Sprint(h.replication(c.override)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestInheritedSettings(t *testing.T) {
	g := planned(t, "{id: last, filter: x > 0}", "{topic: out, from: last}")
	h := inheritance{settings: map[string]Topic{
		"in":    {Policy: "compact,delete", MaxBytes: 10 << 20, Retention: 5000, Tombstones: 70},
		"other": {Policy: "delete", MaxBytes: 1000, Retention: 9000},
	}}
	check := func(r role, name, want string) {
		t.Helper()
		if got := fmt.Sprint(h.configs(g, need{role: r, name: name})); got != "map["+want+"]" {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	check(sinkRole, "firsts", "cleanup.policy:compact,delete delete.retention.ms:70 max.message.bytes:10485760 retention.ms:5000")
	check(sinkRole, "others", "cleanup.policy:delete max.message.bytes:10485760")
	check(sinkRole, "out", "cleanup.policy:delete max.message.bytes:10485760")
	check(lettersRole, "job.dead-letters", "cleanup.policy:delete max.message.bytes:10551296 retention.bytes:-1 retention.ms:9000")

	h.settings["in"] = Topic{Policy: "compact", MaxBytes: 1000, Retention: -1}
	check(sinkRole, "out", "cleanup.policy:delete max.message.bytes:1048588")
	check(lettersRole, "job.dead-letters", "cleanup.policy:delete max.message.bytes:8388608 retention.bytes:-1 retention.ms:-1")
	check(metaRole, "job.meta", "cleanup.policy:compact max.message.bytes:8388608 segment.ms:3600000")
}
