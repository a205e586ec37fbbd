package topology_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weirstream/weir/topology"
)

// withSteps returns a file whose steps start on line 4, in column 3.
func withSteps(steps ...string) string {
	return "name: app\nsources: {in: {}}\nsteps:\n- " + strings.Join(steps, "\n- ") + "\nsinks: [{topic: out}]\n"
}

// withEnds returns a file with its sources on line 2 and its sinks on line 3.
func withEnds(sources, sinks string) string {
	return "name: app\nsources: " + sources + "\nsinks: " + sinks + "\n"
}

const (
	out     = "[{topic: out}]"
	running = "{id: each, aggregate: {by: k, fields: {n: count()}}}"
)

// wrongFiles has a pattern for every error that a file must get, so a follow-on error fails the test.
var wrongFiles = []struct {
	name, text string
	want       []string
}{
	{"no mapping", "hello", []string{`1:1: the file is "hello"`}},
	{"no-break space", "name:\u00a0app\nsources: {}", []string{`no-break space`}},
	{"nothing in it", "{}", []string{`"name"`, `"sources"`, `"sinks"`}},
	{"settings", withEnds("{in: }", out) + "shards: 1025\non_error: retry\nversion: 2\nwindows: []",
		[]string{`4:9: .*1 to 1024`, `5:11: .*dead_letter, skip or stop`, `6:10: .*write 1`, `7:1: unknown key "windows".*use version, name`}},
	{"misspelt sources", "name: app\nsource: {in: {}}\nsinks: [{topic: out, from: in}]", []string{`2:1: .*"sources"\?`}},
	{"misspelt steps", "name: app\nsources: {a: {}, b: {}}\nstep: []\nsinks: [{topic: out, from: x}]", []string{`3:1: .*"steps"\?`}},
	{"steps without dashes", "name: app\nsources: {in: {}}\nsteps: {filter: a}\nsinks: " + out, []string{`3:8: .*dash`}},
	{"empty ends", withEnds("{}", "[]"), []string{`2:10: sources is empty`, `3:8: sinks is empty`}},
	{"name", "name: my.app\nsources: {in: {}}\nsinks: " + out, []string{`1:7: .*ASCII letters`}},
	{"long name", "name: " + strings.Repeat("n", 240) + "\nsources: {in: {}}\nsinks: " + out, []string{`1:7: .*249`}},
	{"long id", withSteps("{id: " + strings.Repeat("n", 240) + ", aggregate: {fields: {n: count()}}}"), []string{`4:8: .*249`}},
	{"id of an added step", "name: app\nsources: {in: {table: true}}\nsteps:\n- {id: in_rows, aggregate: {fields: {n: count()}}}\nsinks: " + out,
		[]string{`4:8: .*step in_rows would collide .* in\.rows.*another id`}},
	{"id of a later version", withSteps("{id: a, state_version: 2, dedupe: {by: k, within: 1m}}", "{id: a_v2, dedupe: {by: j, within: 1m}}"),
		[]string{`5:8: .*step a_v2 would collide .* a\.v2`}},
	{"variables", withEnds("{in: {topic: '${WEIR_TEST_UNSET}'}}", "[{topic: 'a${b'}]"), []string{`WEIR_TEST_UNSET is not set`, `3:17: .*no variable`}},
	{"source name", withEnds("{a.b: {}}", "[{topic: out, from: a.b}]"), []string{`2:11: .*topic: "a.b"`}},
	{"topics", withEnds("{in: {topic: a b}}", "[{topic: ..}]"), []string{`2:23: Kafka`, `3:17: Kafka`}},
	{"one topic twice", withEnds("{a: {}, b: {topic: a}}", "[{topic: out, from: [a, b]}]"), []string{`2:29: source "a" already reads`}},
	{"feedback", withEnds("{in: {}}", "[{topic: in}]"), []string{`3:17: .*loop`}},
	{"internal topics", withEnds("{in: {topic: app.dead-letters}}", "[{topic: app.meta}, {topic: app.x.shuffle}]"),
		[]string{`own dead letters`, `"app.meta" is an internal`, `"app.x.shuffle" is an internal`}},
	{"source options", withEnds("{in: {grace: 5, start: soon, format: xml, idle_after: 0s, keyed_by: a + b}}", out),
		[]string{`write 5s`, `earliest, latest`, `json, text or avro`, `at least 1ms`, `cannot compute`}},
	{"never idle", withEnds("{in: {idle_after: never, when_idle: advance}}", out), []string{`cannot advance`}},
	{"table", withEnds("{in: {key: id}, t: {table: true, start: latest}}", "[{topic: o, from: [in, t]}]"),
		[]string{`2:16: .*add table: true`, `not read from its start.*partial: true`}},
	{"several sources", withEnds("{a: {}, b: {}}", out), []string{`3:9: .*a or b`}},
	{"sink", withEnds("{in: {}}", "[out, {key: k}, {topic: o, key: []}]"), []string{`3:9: a sink is "out"`, `lacks the key "topic"`, `at least one`}},

	{"typos", withSteps("fliter: a > 1", "{from: nowhere, filter: a}"), []string{`4:3: .*"fliter".*"filter"`, `5:10: .*"nowhere"`}},
	{"typo in from", withSteps("{id: first, filter: a}", "{from: frist, filter: a}"), []string{`5:10: .*"first"\?`}},
	{"typo in id", withSteps("{ID: x, filter: a}", "{from: x, filter: a}"), []string{`4:4: .*letter case`}},
	{"unknown kind", withSteps("{id: j, pivot: {}}", "{from: j.left, filter: a}"), []string{`4:11: unknown key "pivot".*filter, select`}},
	{"no kind and two", withSteps("id: x", "{filter: a, set: {a: 1}}"), []string{`4:3: .*does nothing`, `5:3: .*filter and set`}},
	{"empty steps", withSteps("set: {}", "select: []", "drop_fields:", "explode: {}", "route: {}"),
		[]string{`set is empty`, `select is empty`, `drop_fields is empty`, `explode is empty`, `route is empty`}},
	{"two lists", withSteps("explode: {a: as, b: bs}"), []string{`4:20: .*one list`}},
	{"nested drop", withSteps("drop_fields: [user.password]"), []string{`4:17: .*top-level`}},
	{"YAML traps", withSteps("filter: ! bot", `set: {day: "2024-01-15"}`, "select: {kind: 'big'}"),
		[]string{`4:11: .*tag`, `5:14: .*2024-01-15`, `6:18: .*'"big"'`}},
	{"expression", withSteps("filter: a > 1 and nosuch(b)"), []string{`4:21: .*nosuch`}},
	{"error under an alias", withSteps("&s {filter: nosuch(b)}", "*s"), []string{`4:15: .*nosuch`}},
	{"id twice", withSteps("{id: in, filter: a}"), []string{`4:8: .*line 2`}},
	{"no id", withSteps("aggregate: {fields: {n: count()}}"), []string{`4:3: .*add id`}},
	{"from twice", withSteps("{from: [in, in], filter: a}"), []string{`4:15: .*twice`}},
	{"cycle", withSteps("{id: a, from: [in, b], filter: x}", "{id: b, filter: x}"), []string{`4:22: .*"a" and step "b".*cycle`}},
	{"cycle through with", withSteps("{id: j, join: {with: b, key: k, within: 1m, as: o}}", "{id: b, filter: x}"), []string{`4:24: .*"j" and step "b".*cycle`}},
	{"own with", withSteps("{id: j, join: {with: j, key: k, within: 1m, as: o}}"), []string{`4:24: .*reads itself`}},
	{"cycle through a loop", withSteps("{id: a, from: [in, l], filter: x}", "{id: l, loop: {while: x, steps: [set: {x: y}]}}"), []string{`4:22: .*cycle`}},
	{"own input", withSteps("{id: a, from: [in, a], filter: x}"), []string{`4:22: .*reads itself`}},
	{"branches", withSteps("{id: r, route: {big: a}}", "filter: a", "{from: [r, r.bgi, in.x], filter: a}"),
		[]string{`5:3: .*from: r.big`, `6:11: .*write r.big`, `6:14: .*"big"\?`, `6:21: .*no branches`}},

	{"updates", withSteps(running, "filter: n > 1", "{id: all, dedupe: {by: n, within: 1s}}"), []string{`6:13: .*updating.*"each"`}},
	{"after select", withSteps("select: [total]", "filter: 1 < totl"), []string{`5:15: .*"totl" cannot exist.*line 4.*"total"\?`}},
	{"after drop", withSteps("drop_fields: [a]", "select: [b, a]", "drop_fields: [b, c]"), []string{`5:15: .*drops it`, `6:20: .*"c" cannot.*off this list`}},
	{"after aggregate", withSteps(running, "set: {m: n + v}"), []string{`5:16: .*"v" cannot exist`}},
	{"in aggregate", withSteps("select: [a]", "{id: x, aggregate: {by: k, fields: {n: 1 + sum(v)}}}"), []string{`5:27: .*"k"`, `5:50: .*"v"`}},
	{"on text", withEnds("{in: {format: text, time: t}}", "[{topic: out, key: [$value, k], headers: {h: v}}]"),
		[]string{`2:36: .*read \$value`, `3:36: .*"k"`, `3:53: .*"v"`}},
	{"after a broken select", withSteps("select: {a: 1 +}", "filter: a > b"), []string{`4:`}},
	{"too many steps", withSteps(strings.Repeat("filter: a\n- ", 5000) + "filter: a"), []string{`5004:3: .*limit of 5000`}},
}

func TestWrongFiles(t *testing.T) {
	for _, c := range wrongFiles {
		t.Run(c.name, func(t *testing.T) {
			_, err := topology.Parse("t.yaml", []byte(c.text))
			if all, ok := errors.AsType[topology.Diagnostics](err); !ok || len(all) != len(c.want) {
				t.Fatalf("want %d errors, got:\n%v", len(c.want), err)
			}
			for i, line := range strings.Split(err.Error(), "\n") {
				if !regexp.MustCompile(`^t\.yaml:.*` + c.want[i]).MatchString(line) {
					t.Errorf("got %s\nwant %s", line, c.want[i])
				}
			}
		})
	}
}

func TestWhatNobodyReadsIsOnlyWarnedOf(t *testing.T) {
	const joined = "{id: j, from: in, join: {with: b, key: k, within: 1m, as: o}}"
	for text, want := range map[string]string{
		withSteps("{id: b, filter: a}", joined):                          `^$`,
		withSteps("{id: b, filter: a}", joined, "{from: in, filter: c}"): `^t.yaml:5:3: nothing reads step "j".*$`,
		withSteps("filter: a"):                                           `^$`,
		withEnds("{a: {}, b: {}}", "[{topic: out, from: a}]"):            `^t.yaml:2:18: nothing reads source "b".*$`,
		withSteps("filter: a", running, "{from: in, filter: b}"):         `^t.yaml:5:3: nothing reads step "each".*$`,
		withSteps("filter: a", "{from: in, filter: b}"):                  `^t.yaml:4:3: nothing reads this step.*$`,
	} {
		plan, err := topology.Parse("t.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(plan.Warnings(), "\n"); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("got %s\nwant %s", got, want)
		}
		for _, format := range formats {
			if err := plan.Render(io.Discard, topology.RenderOptions{Format: format}); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestLoadNamesAMissingFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gone.yaml")
	if _, err := topology.Load(path); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range wrongFiles {
		if len(c.text) < 1000 {
			f.Add([]byte(c.text))
		}
	}
	paths, _ := filepath.Glob("testdata/*.yaml")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		plan, err := topology.Parse("t.yaml", text)
		if err == nil {
			for _, format := range formats {
				if err := plan.Render(io.Discard, topology.RenderOptions{Format: format}); err != nil {
					t.Fatal(err)
				}
			}
			return
		}
		all, _ := errors.AsType[topology.Diagnostics](err)
		if len(all) == 0 || strings.Count(err.Error(), "\n") != len(all)-1 {
			t.Fatalf("not one line for each error: %q", err)
		}
		for _, d := range all {
			if d.Line < 1 || d.Column < 1 || strings.Contains(d.Message, "%!") && !strings.Contains(string(text), "%") {
				t.Fatalf("malformed: %+v", d)
			}
		}
	})
}
