package processor_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

// editWith is edit for a file that uses operators.
func (j *job) editWith(file string, operators ...operator.Definition) {
	j.Helper()
	var err error
	j.plan, err = topology.Parse("job.yaml", []byte(strings.ReplaceAll("name: NAME\n"+file, "NAME", j.name)), operators...)
	j.must(err)
	j.allowSmallTimes()
}

// silence emits a group 10 s after its last record.
type silence struct{}

func (silence) Process(c operator.Context, r operator.Record) error {
	c.SetTimer("silent", r.Time().Add(10*time.Second))
	return nil
}

func (silence) Timer(c operator.Context, _ string, r operator.Record) error {
	c.Emit(r)
	return nil
}

// newKeyedJob runs one step, whose changelog is the harness's. It may join with sides.replies. A record without a key
// only moves time.
func newKeyedJob(t *testing.T, step string) *job {
	j := newJob(t, 1, copying)
	j.editWith(`
shards: 2
sources:
  in: {topic: NAME.in, time: t, grace: 0s}
steps:
  - {id: sides, route: {replies: reply != null, rest: k != null}}
  - {id: counts, from: sides.rest, `+step+`}
sinks:
  - topic: NAME.out
`, operator.Define("silence", func(struct{}) (operator.Operator, error) { return silence{}, nil }))
	return j
}

func joining(kind string) string {
	return "join: {with: sides.replies, key: k, within: 10s, as: other, type: " + kind + "}"
}

func reply(key string, second int64) string {
	return fmt.Sprintf(`{"k":%q,"t":%d,"reply":1}`, key, second*1000)
}

func tick(ms int64) string { return fmt.Sprintf(`{"t":%d}`, ms) }

// sendElsewhere has an instance with an empty disk process some events.
func (j *job) sendElsewhere(events ...string) {
	j.Helper()
	j.moveElsewhere()
	j.send(0, events...)
	j.drain()
}

// The match comes at the very end of the bound, after the watermark has got there, and to another instance.
func TestNoOuterResultWhileAMatchCanCome(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"left", "outer"} {
		t.Run(kind, func(t *testing.T) {
			j := newKeyedJob(t, joining(kind))
			j.sendElsewhere(at("a", 1), reply("b", 1), tick(11_000))
			j.wantValues()
			j.sendElsewhere(reply("a", 11), at("b", 11))
			j.moveElsewhere()
			j.finish()
			j.wantSortedValues(`{"k":"a","t":1000,"other":`+reply("a", 11)+`}`, `{"k":"b","t":11000,"other":`+reply("b", 1)+`}`)
			j.wantLetters()
		})
	}
}

func TestTimersOfEveryStepFireOnceAfterARestore(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		step, want string
		due        int64
	}{
		"session":  {"aggregate: {by: k, window: {session: 10s}, fields: {n: count()}}", `{"k":"a","window_start":1000,"window_end":11000,"n":1}`, 11_000},
		"sliding":  {"aggregate: {by: k, window: {sliding: 10s}, fields: {n: count()}}", `{"k":"a","window_start":-9000,"window_end":1000,"n":1}`, 1001},
		"top":      {"top: {by: k, window: {tumbling: 10s}, n: 1, highest: t}", `{"k":"a","t":1000,"rank":1}`, 10_000},
		"join":     {joining("left"), `{"k":"a","t":1000,"other":null}`, 11_001},
		"match":    {"match: {by: k, within: 10s, sequence: [{as: seen, when: true}, {absent: true}]}", `{"k":"a","seen":{"k":"a","t":1000}}`, 11_000},
		"operator": {"use: silence, by: k", `{"k":"a"}`, 11_000},
	} {
		t.Run(name, func(t *testing.T) {
			j := newKeyedJob(t, c.step)
			j.sendElsewhere(at("a", 1), tick(c.due-1))
			j.wantValues()
			j.sendElsewhere(tick(c.due))
			j.wantValues(c.want)
			j.sendElsewhere(tick(100_000))
			j.wantValues(c.want)
			j.wantLetters()
		})
	}
}

// restorable returns which of some groups have an entry or a timer that a restore would bring back.
func (j *job) restorable(groups ...string) []string {
	live := map[string]bool{}
	for _, r := range j.read(changelog) {
		live[string(r.Key)] = r.Value != nil
	}
	return slices.DeleteFunc(groups, func(group string) bool {
		for key, kept := range live {
			if kept && strings.Contains(key, group) {
				return false
			}
		}
		return true
	})
}

// The state is freed by an instance that knows it only from the changelog.
func TestExpiredStateIsGoneFromARestore(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]string{
		"join":    joining("inner"),
		"dedupe":  "dedupe: {by: k, within: 10s}",
		"match":   "match: {by: k, within: 10s, sequence: [{as: one, when: true}, {as: two, when: t < 0}]}",
		"session": "aggregate: {by: k, window: {session: 10s}, fields: {n: count_distinct(t)}}",
		"hopping": "aggregate: {by: k, window: {hopping: 10s, every: 2s}, fields: {n: count_distinct(t)}}",
		"sliding": "aggregate: {by: k, window: {sliding: 10s}, fields: {n: count_distinct(t)}}",
	} {
		t.Run(name, func(t *testing.T) {
			j := newKeyedJob(t, step)
			j.sendElsewhere(slices.Concat(times(20, at("lapsing", 1)), times(20, at("lapsing", 2)))...)
			if got := j.restorable("lapsing", "staying"); !slices.Equal(got, []string{"lapsing"}) {
				t.Fatalf("at first the changelog holds %q", got)
			}
			j.sendElsewhere(at("staying", 30))
			if got := j.restorable("lapsing", "staying"); !slices.Equal(got, []string{"staying"}) {
				t.Errorf("in the end the changelog holds %q", got)
			}
			j.wantLetters()
		})
	}
}
