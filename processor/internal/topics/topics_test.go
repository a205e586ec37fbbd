package topics

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/topology"
)

const file = `name: job
sources: {in: {grace: 1s}}
steps:
  - {id: counts, aggregate: {by: k, fields: {n: count()}}}
sinks: [{topic: out}]`

// edited plans file with pairs of old and new text swapped.
func edited(t *testing.T, edits ...string) *graph.Graph {
	plan, err := topology.Parse("job.yaml", []byte(strings.NewReplacer(edits...).Replace(file)))
	if err != nil {
		t.Fatal(err)
	}
	return graph.Sealed(*plan).Open()
}

func source(partitions int32) map[string]cluster.Topic {
	return map[string]cluster.Topic{"in": {Name: "in", Partitions: partitions}}
}

func says(err error, want string) bool {
	return err == nil && want == "" || err != nil && want != "" && strings.Contains(err.Error(), want)
}

func TestFirstManifest(t *testing.T) {
	for partitions, want := range map[int32]int32{1: 4, 6: 6, 5000: 1024} {
		if e, err := extend(Manifest{}, edited(t), source(partitions)); err != nil || e.next.Shards != want {
			t.Errorf("%d partitions give %d shards, want %d: %v", partitions, e.next.Shards, want, err)
		}
	}
	e, _ := extend(Manifest{}, edited(t, "name: job", "name: job\nshards: 2"), source(6))
	const golden = `{"version":2,"shards":2,"plan":"09a901657ec0fbd4","sources":{"in":6},` +
		`"stores":{"counts":{"name":"counts","state_version":1,"kind":"aggregate","definition":"by [k]","key_encoding":2,` +
		`"input":"job.counts.shuffle","partitions":2,"parts":{"n: count()":0},"revision":0,"carries":null,"topics":null,"founders":{"in":6}}},` +
		`"sinks":{"out":{"feeds":[{"origin":"counts","rows":"fc36509d26f52f73","upserts":true,"key":"43fbc513fe10bd1f",` +
		`"path":["2f0461033f08d408"],"filter":"2f0461033f08d408"}]}}}`
	if got, _ := json.Marshal(e.next); string(got) != golden {
		t.Errorf("the stored manifest has become %s", got)
	}
}

func TestExtend(t *testing.T) {
	keyedBy := []string{"grace: 1s", "keyed_by: k"}
	window := []string{"by: k", "by: k, window: {tumbling: 1s}"}
	for name, c := range map[string]struct {
		before, after []string
		partitions    int32
		refusal       string
		rolls         bool // old and new instances may run together
	}{
		"a filter":         {nil, []string{"steps:", "steps:\n  - filter: k != null"}, 6, "", true},
		"respelled":        {nil, []string{"by: k", "by: {key: (k)}"}, 6, "", true},
		"more partitions":  {nil, nil, 9, "", true},
		"the same shards":  {nil, []string{"name: job", "name: job\nshards: 6"}, 6, "", true},
		"a new field":      {nil, []string{"n: count()", "n: count(), m: max(v)"}, 6, "`from_now: [m]`", false},
		"a listed field":   {nil, []string{"n: count()", "n: count(), m: max(v)", "by: k", "by: k, from_now: [m]"}, 6, "", false},
		"a ttl":            {nil, []string{"by: k", "by: k, ttl: 1h"}, 6, "", false},
		"other shards":     {nil, []string{"name: job", "name: job\nshards: 7"}, 6, "stored in 6 shards", true},
		"renamed":          {nil, []string{"id: counts", "id: tallies"}, 6, "step counts has stored state", false},
		"another by":       {nil, []string{"by: k", "by: j"}, 6, "`aggregate by [j]`", false},
		"a window":         {nil, window, 6, "1000 ms", false},
		"updates":          {window, []string{"by: k", window[1] + ", emit: updates"}, 6, "with updates", false},
		"keyed_by added":   {nil, keyedBy, 6, "laid out by the partitions of job.counts.shuffle", false},
		"keyed_by removed": {keyedBy, nil, 6, "laid out by the partitions of in", false},
		"keyed_by, grown":  {keyedBy, keyedBy, 9, "from 6 to 9 partitions", true},
	} {
		before := edited(t, c.before...)
		after := edited(t, c.after...)
		old, _ := extend(Manifest{}, before, source(6))
		e, err := extend(old.next, after, source(c.partitions))
		next := e.next
		if !says(err, c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
		if err == nil && (next.Shards != 6 || next.Sources["in"] != 6 || next.Stores["counts"].InitialPartitions["in"] != 6) {
			t.Errorf("%s: what the first start fixed has become %+v", name, next)
		}
		if rolls := !e.mustStop(); rolls != c.rolls {
			t.Errorf("%s: that the digests agree is %v", name, rolls)
		}
	}
}

func TestUnreadableManifests(t *testing.T) {
	if err := (Meta{manifestKey: []byte(`{"version":3}`)}).checkVersions("job.meta"); !says(err, "written by a later weir") {
		t.Errorf("a newer one gives %v", err)
	}
	if _, err := (Meta{manifestKey: []byte("{")}).Manifest(); !says(err, "damaged") {
		t.Errorf("a damaged one gives %v", err)
	}
}

func TestNeedCheck(t *testing.T) {
	two := cluster.Topic{Partitions: 2}
	for _, c := range []struct {
		role
		found Topic
		want  string
	}{
		{sinkRole, Topic{Policy: "compact", Expires: true}, ""},
		{changelogRole, Topic{Topic: two, Policy: "compact", MaxBytes: ownMaxBytes, Expires: true}, ""},
		{changelogRole, Topic{Policy: "compact", MaxBytes: ownMaxBytes}, "weir needs 2"},
		{changelogRole, Topic{Topic: two, Policy: "compact,delete", MaxBytes: ownMaxBytes}, "cleanup.policy=compact"},
		{metaRole, Topic{Topic: two, Policy: "compact", MaxBytes: 1 << 20}, "max.message.bytes=8388608"},
		{shuffleRole, Topic{Topic: two, Policy: "delete", MaxBytes: 2 * ownMaxBytes}, ""},
		{shuffleRole, Topic{Topic: two, Policy: "compact", MaxBytes: ownMaxBytes}, "cleanup.policy=delete"},
		{shuffleRole, Topic{Topic: two, Policy: "delete", MaxBytes: ownMaxBytes, Expires: true}, "retention.ms=-1"},
	} {
		if err := (need{c.role, "topic", 2}).check(c.found); !says(err, c.want) {
			t.Errorf("%+v: got %v, want %q", c.found, err, c.want)
		}
	}
}
