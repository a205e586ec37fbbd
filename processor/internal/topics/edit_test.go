package topics

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/topology"
)

// deploy works out the edit to a file of these steps, whose sources are in and other, from m as it would be read back.
func deploy(t *testing.T, m Manifest, steps string) (*edit, error) {
	t.Helper()
	plan, err := topology.Parse("job.yaml", []byte("name: job\nsources: {in: {}, other: {}}\nsinks: [{topic: out, from: in}]\nsteps: ["+steps+"]"))
	if err != nil {
		t.Fatal(err)
	}
	encoded, _ := json.Marshal(m)
	m, err = (Meta{manifestKey: encoded}).Manifest()
	if err != nil {
		t.Fatal(err)
	}
	return extend(m, graph.Sealed(*plan).Open(), map[string]cluster.Topic{"in": {Partitions: 2}, "other": {Partitions: 2}})
}

func count(keys string) string {
	return "{id: " + keys + ", from: in, aggregate: {by: k, fields: {n: count()}}},"
}

func byJ(step string) string { return strings.Replace(step, "by: k", "by: j", 1) }

func join(from, with string) string {
	return fmt.Sprintf("{id: j, from: %s, join: {with: %s, key: k, within: 1s, as: w}},", from, with)
}

func filter(from string) string {
	return fmt.Sprintf("{id: f, from: %s, filter: k > 0},", from)
}

func selfJoin(from, with string) string {
	return fmt.Sprintf("{id: f, from: in, filter: %s}, {id: g, from: in, filter: %s},", from, with) + join("f", "g")
}

func routedJoin(from, with string) string {
	return fmt.Sprintf("{id: r, from: in, route: {x: %s, y: %s}},", from, with) + join("r.x", "r.y")
}

// namesIn formats each step's stored name, and then those that are retired.
func namesIn(m Manifest) string {
	var words []string
	for _, id := range slices.Sorted(maps.Keys(m.Stores)) {
		words = append(words, id+"="+m.Stores[id].Name)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Retired)) {
		words = append(words, "-"+name)
	}
	return strings.Join(words, " ")
}

func TestHistoriesOfEdits(t *testing.T) {
	const route = "{id: r, from: in, route: {x: k > 0, y: k < 0}},"
	seen := func(keys string) string { return "{id: " + keys + ", from: in, dedupe: {by: k, within: 1s}}," }
	const behind = "{id: c, aggregate: {by: k}},"
	a, b, renamed, swapped := count("a"), count("b"), count("b, was: a"), count("a, was: b")+count("b, was: a")
	for name, c := range map[string]struct {
		files         []string // or "reset ID"
		want, refusal string   // of the last
	}{
		"rename":                         {files: []string{a, renamed}, want: "b=a"},
		"rename twice":                   {files: []string{a, renamed, count("c, was: b")}, want: "c=a"},
		"rename back and forth":          {files: []string{a, renamed, count("a, was: b"), renamed}, want: "b=a"},
		"was removed":                    {files: []string{a, renamed, b}, want: "b=a"},
		"a rename skipped":               {files: []string{a, count("c, was: b")}, refusal: "say `was: a`"},
		"swap":                           {files: []string{a + b, swapped}, want: "a=b b=a"},
		"swap, tidied and untidied":      {files: []string{a + b, swapped, a + b, swapped}, want: "a=b b=a"},
		"swap on a fresh cluster":        {files: []string{swapped}, want: "a=a b=b"},
		"id reused at once":              {files: []string{a, renamed + a}, want: "a=a.2 b=a"},
		"id reused later":                {files: []string{a, renamed, renamed + a}, want: "a=a.2 b=a"},
		"id reused, and heir reset":      {files: []string{a, renamed + a, "reset b", renamed + a}, want: "a=a.2 b=b -a"},
		"was of nothing":                 {files: []string{renamed}, want: "b=b"},
		"was over own state":             {files: []string{a + b, renamed}, refusal: "`weir reset --step b`"},
		"rename and redefine":            {files: []string{a, byJ(renamed)}, refusal: "`state_version: 2`"},
		"rename, redefine and raise":     {files: []string{a, byJ(count("b, was: a, state_version: 2"))}, want: "b=b.v2 -a"},
		"raised":                         {files: []string{a, count("a, state_version: 3")}, want: "a=a.v3 -a"},
		"the default written out":        {files: []string{a, count("a, state_version: 1")}, want: "a=a"},
		"lowered":                        {files: []string{count("a, state_version: 3"), a}, refusal: "write 3 to keep"},
		"removed":                        {files: []string{a + b, a}, refusal: "`weir reset --step b`"},
		"reset and removed":              {files: []string{a + b, "reset b", a}, want: "a=a -b"},
		"reset and redefined":            {files: []string{a, "reset a", byJ(a)}, want: "a=a.2 -a"},
		"shared shuffle, raised":         {files: []string{seen("s") + behind, seen("s, state_version: 2") + behind}, want: "c=c s=s.v2 -s"},
		"shared shuffle, reset":          {files: []string{seen("s") + behind, "reset s", seen("s") + behind}, want: "c=c s=s.2 -s"},
		"shared shuffle, given up":       {files: []string{seen("s") + behind, byJ(seen("s, state_version: 2")) + behind}, want: "c=c s=s.v2 -s"},
		"sources swapped":                {files: []string{join("in", "other"), join("other", "in")}, refusal: "swaps the sides"},
		"branches swapped":               {files: []string{route + join("r.x", "r.y"), route + join("r.y", "r.x")}, refusal: "swaps the sides"},
		"a filtered side swapped":        {files: []string{filter("in") + join("in", "f"), filter("in") + join("f", "in")}, refusal: "swaps the sides"},
		"conditions exchanged":           {files: []string{selfJoin("k > 0", "k < 9"), selfJoin("k < 9", "k > 0")}, refusal: "swaps the sides"},
		"a condition edited":             {files: []string{selfJoin("k > 0", "k < 9"), selfJoin("k > 1", "k < 9")}, want: "j=j"},
		"one condition on both sides":    {files: []string{selfJoin("k > 0", "k > 0")}, want: "j=j"},
		"a route's conditions exchanged": {files: []string{routedJoin("k > 0", "k < 0"), routedJoin("k < 0", "k > 0")}, refusal: "swaps the sides"},
		"a filter changes sides":         {files: []string{filter("in") + join("f", "other"), filter("other") + join("in", "f")}, want: "j=j"},
	} {
		t.Run(name, func(t *testing.T) {
			var m Manifest
			for i, file := range c.files {
				if id, reset := strings.CutPrefix(file, "reset "); reset {
					m = m.without(id)
					continue
				}
				e, err := deploy(t, m, file)
				if i == len(c.files)-1 && c.refusal != "" {
					if !says(err, c.refusal) {
						t.Fatalf("got %v, want %q", err, c.refusal)
					}
					return
				}
				if err != nil {
					t.Fatalf("file %d: %v", i, err)
				}
				m = e.next
				if again, err := deploy(t, m, file); err != nil || !reflect.DeepEqual(again.old, again.next) {
					t.Fatalf("a second start of file %d gives %v, and makes %+v of %+v", i, err, again.next, again.old)
				}
			}
			if got := namesIn(m); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAShuffleNameIsNeverUsedTwice(t *testing.T) {
	const seen, c = "{id: s, from: in, dedupe: {by: k, within: 1s}},", "{id: c, aggregate: {by: k}},"
	shared := seen + c
	apart := seen + "{set: {k: j}}," + c
	var m Manifest
	for i, step := range []struct {
		file, input, retired string
		moves                int
	}{
		{shared, "s", "", 0},
		{apart, "c", "", 1},
		{shared, "s", "c", 2},
		{apart, "c.2", "c", 3},
		{shared, "s", "c c.2", 4},
		{apart, "c.3", "c c.2", 5},
		{"reset", "c.4", "c c.2 c.3", 0},
	} {
		if step.file == "reset" {
			m = m.without("c")
			step.file = apart
		}
		e, err := deploy(t, m, step.file)
		if err != nil {
			t.Fatalf("file %d: %v", i, err)
		}
		m = e.next
		store := m.Stores["c"]
		if store.Input != "job."+step.input+".shuffle" || store.Moves != step.moves || strings.Join(m.RetiredShuffles, " ") != step.retired {
			t.Fatalf("file %d gives %+v, and retires %q", i, store, m.RetiredShuffles)
		}
		if step.moves > 0 && (!e.mustStop() || store.InitialPartitions["job.s.shuffle"] != 0) {
			t.Errorf("file %d rolls, or gives kept state the initial partitions %v", i, store.InitialPartitions)
		}
		if again, err := deploy(t, m, step.file); err != nil || !reflect.DeepEqual(again.old, again.next) {
			t.Fatalf("a second start of file %d gives %v, and makes %+v of %+v", i, err, again.next, again.old)
		}
	}
}

func TestWhatRolls(t *testing.T) {
	for _, c := range []struct {
		before, after string
		rolls         bool
	}{
		{count("b, was: a"), count("b"), true},
		{join("in", "other"), filter("in") + join("f", "other"), true},
		{count("a"), count("b, was: a"), false},
		{count("a"), count("a, state_version: 2"), false},
	} {
		first, _ := deploy(t, Manifest{}, c.before)
		if e, err := deploy(t, first.next, c.after); err != nil || e.mustStop() == c.rolls {
			t.Errorf("from %s to %s: got %v, and must stop is %v", c.before, c.after, err, e.mustStop())
		}
	}
}

func TestEffects(t *testing.T) {
	first, _ := deploy(t, Manifest{}, count("a")+count("b")+count("c")+count("d"))
	e, _ := deploy(t, first.next, strings.Replace(count("z, was: a"), "n: count()}", "m: max(v)}, from_now: m", 1)+count("b, state_version: 2")+byJ(count("c"))+count("e"))
	want := []string{
		"source in: keeps its offsets in in",
		"source other: keeps its offsets in other",
		"step z: keeps the state of a; adds `m: max(v)`, counting from now on; loses `n: count()`",
		"step b: loses its state and starts empty, since state_version goes from 1 to 2",
		"step c: refused, since it cannot use its state",
		"step e: is new, and starts empty",
		"step d: refused, since its state would be orphaned",
	}
	if got := e.effects(); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestUnfinishedWorkBindsLaterStarts(t *testing.T) {
	reserved := Manifest{Version: manifestVersion, Sharding: reshard.Sharding{Shards: 9}, Reserved: true}
	if e, err := extend(reserved, edited(t), source(1)); err != nil || e.next.Shards != 9 || e.next.Reserved {
		t.Errorf("a reserved count gives %+v, %v", e.next, err)
	}
	if _, err := extend(reserved, edited(t, "name: job", "name: job\nshards: 2"), source(1)); !says(err, "stored in 9 shards") {
		t.Errorf("another count gives %v", err)
	}
	if _, err := extend(Manifest{Version: manifestVersion, Resetting: true}, edited(t), source(1)); !says(err, "run `weir reset` again") {
		t.Errorf("an unfinished reset gives %v", err)
	}
}
