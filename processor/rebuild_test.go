package processor_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/processor"
)

// overTable returns a file with some steps between the table NAME.in and the sink NAME.out, which has further options.
func overTable(steps, sink string) string {
	return "shards: 2\nsources: {in: {topic: NAME.in, table: true}}\nsteps: [" + steps + "]\nsinks: [{topic: NAME.out, " + sink + "}]\n"
}

// change writes rows to the table: "a x 3" has the key a, the group x and the amount 3, and "a" deletes that.
func (j *job) change(rows ...string) {
	j.Helper()
	var records []*kgo.Record
	for _, row := range rows {
		words := strings.Fields(row)
		r := &kgo.Record{Topic: j.topic("in"), Partition: int32(words[0][len(words[0])-1] % 2), Key: []byte(words[0])}
		if len(words) > 1 {
			r.Value = fmt.Appendf(nil, `{"g":%q,"n":%s}`, words[1], words[2])
		}
		records = append(records, r)
	}
	j.produce(j.client, records...)
}

// history returns, by key, what a sink has been given, with "gone" for a tombstone.
func (j *job) history(short string) map[string][]string {
	all := map[string][]string{}
	for _, r := range j.read(short) {
		value := "gone"
		if r.Value != nil {
			value = strings.ReplaceAll(string(r.Value), `"`, "")
		}
		all[string(r.Key)] = append(all[string(r.Key)], value)
	}
	return all
}

// wantTable checks a sink's live rows, each as key=value without quotes.
func (j *job) wantTable(short, want string) {
	j.Helper()
	history := j.history(short)
	var live []string
	for _, key := range slices.Sorted(maps.Keys(history)) {
		if last := history[key][len(history[key])-1]; last != "gone" {
			live = append(live, strings.ReplaceAll(key, `"`, "")+"="+last)
		}
	}
	if got := strings.Join(live, " "); got != want {
		j.Fatalf("%s has\n%s, want\n%s", short, got, want)
	}
}

const (
	sumByGroup = "{id: sums, aggregate: {by: g, fields: {s: sum(n)}}},"
	bestOne    = "{id: best, top: {n: 1, highest: s}}, {select: [g]},"
)

// The table is edited while the job is stopped, so a retraction follows each replay at once.
func TestEditsRebuildWhatFollowsThem(t *testing.T) {
	over := func(n int) string { return fmt.Sprintf("{filter: n > %d},", n) }
	const paired = "{id: pairs, from: in, join: {with: in, key: $key, as: w}},"
	const ranked = "{id: best, top: {n: 3, highest: n}},"
	const looked = "{id: found, lookup: {table: in, key: g, as: row}}, {select: [n]}"
	const joined = "{id: small, from: in, filter: n < %d}, {id: pairs, from: in, join: {with: small, key: g, type: semi}}, {select: [n]}"
	for name, c := range map[string]struct{ before, after, sink, want string }{
		"a filter before a sink":       {over(1), "{filter: n < 4}", "", "a={g:x,n:1} b={g:x,n:2} c={g:y,n:3}"},
		"a filter before a sink's key": {over(1), "{filter: n < 2}", "key: g", "x={g:x,n:1}"},
		"a filter before an aggregate": {over(0) + sumByGroup, over(2) + sumByGroup, "", "w={g:w,s:5} y={g:y,s:3}"},
		"a filter before a join":       {fmt.Sprintf(joined, 9), fmt.Sprintf(joined, 2), "", "a={n:1} b={n:2}"},
		"a filter before a top":        {sumByGroup + bestOne, "{filter: n < 3}," + sumByGroup + bestOne, "", "1={g:x}"},
		"a filter after an aggregate":  {sumByGroup, sumByGroup + "{filter: s > 3}", "", "w={g:w,s:5}"},
		"an aggregate's fields":        {sumByGroup, swap(sumByGroup, "s: sum", "c: count(), m: max"), "", "w={g:w,c:1,m:5} x={g:x,c:2,m:2} y={g:y,c:1,m:3}"},
		"a state_version":              {sumByGroup, swap(sumByGroup, "id: sums", "id: sums, state_version: 2"), "", "w={g:w,s:5} x={g:x,s:3} y={g:y,s:3}"},
		"a filter before a lookup":     {over(0) + looked, over(4) + looked, "", "e={n:5}"},
		"a field that a join lacked":   {paired + "{select: [n]}", paired + "{select: {m: w.g}}", "", "a={m:x} b={m:x} c={m:y} e={m:w}"},
		"a field that a top lacked":    {ranked + "{select: [n]}", ranked + `{filter: g == "w"}, {select: [g]}`, "", "1={g:w}"},
		"a top's n":                    {sumByGroup + swap(bestOne, "n: 1", "n: 3"), sumByGroup + bestOne, "", "1={g:w}"},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 2, overTable(c.before, c.sink))
			j.change("a x 1", "b x 2", "c y 3", "d z 4")
			j.drain()
			j.change("d", "e w 5")
			j.edit(overTable(c.after, c.sink))
			j.drain()
			j.wantTable("out", c.want)
			j.change("a", "b", "c", "e")
			j.moveElsewhere()
			j.drain()
			j.wantTable("out", "")
			j.wantLetters()
		})
	}
}

func TestAnAddedAggregateGetsTheCurrentRowsAndOtherSinksDoNot(t *testing.T) {
	file := overTable("", "from: in")
	j := newJob(t, 2, file)
	j.change("a x 1", "b x 2", "a x 3")
	j.drain()
	written := len(j.read("out"))
	j.edit(swap(swap(file, "steps: [", "steps: ["+sumByGroup, "sinks: [", "sinks: [{topic: NAME.sums}, {topic: NAME.copy, from: in},"), "{in:", "{renamed:", "from: in", "from: renamed"))
	j.drain()
	j.wantTable("sums", "x={g:x,s:5}")
	j.wantTable("copy", "a={g:x,n:3} b={g:x,n:2}")
	if now := len(j.read("out")); now != written {
		t.Errorf("the unchanged sink has gone from %d records to %d", written, now)
	}
}

func TestAnEditedFilterShowsNoKeyThatAnEarlierOneHides(t *testing.T) {
	file := overTable(`{filter: g != "secret"}, {filter: n > 0}`, "")
	j := newJob(t, 2, file)
	j.change("a x 1", "b secret 2", "c x 3")
	j.drain()
	j.edit(swap(file, "n > 0", "n > 1"))
	j.drain()
	if got, want := fmt.Sprint(j.history("out")), "map[a:[{g:x,n:1} gone] c:[{g:x,n:3} {g:x,n:3}]]"; got != want {
		t.Errorf("the sink has had %s, want %s", got, want)
	}
}

func TestAFilterAfterACountOfEventsIsAppliedToEveryGroup(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, at("a", 1), at("a", 2), at("b", 3))
	j.drain()
	j.edit(swap(totals, "sinks:", "  - filter: n > 1\nsinks:"))
	j.drain()
	j.wantResults("a=2", "b=gone")
	j.edit(totals)
	j.drain()
	j.wantResults("a=2", "b=1")
}

func TestASinksKeyChangesOnlyWithAnEmptyTopic(t *testing.T) {
	j := newJob(t, 2, overTable("", "key: g"))
	j.change("a x 1", "b y 2")
	j.drain()
	j.edit(overTable("", "key: n"))
	j.start().wantFailure("the `key` of the sink NAME.out", "delete the topic NAME.out")
	_, err := j.admin.DeleteTopic(j.Context(), j.topic("out"))
	j.must(err)
	j.create("out", 1, nil)
	j.drain()
	j.wantTable("out", "1={g:x,n:1} 2={g:y,n:2}")
}

// The replay takes many transactions, and each instance is cut short after its first few.
func TestARebuildSurvivesRestartsAndShowsNoPartialResult(t *testing.T) {
	const rows = 30_000
	const steps = "{filter: n > 0}, {id: all, aggregate: {by: g, fields: {c: count()}}}"
	j := newJob(t, 2, overTable(steps, ""))
	var table []string
	for i := range rows {
		table = append(table, fmt.Sprintf("r%d %s %d", i, []string{"x", "x", "y"}[i%3], []int{2, 2, 1}[i%3]))
	}
	j.change(table...)
	j.drain()
	before := j.history("out")
	j.edit(overTable(swap(steps, "n > 0", "n > 1"), ""))
	j.config.ShutdownTimeout = 0
	j.config.BatchInterval = time.Millisecond
	for range 3 {
		ends := j.offsets(j.admin.ListEndOffsets, "in.rows.changelog")
		in := j.start()
		j.await("a commit", func() bool {
			return !maps.Equal(ends, j.offsets(j.admin.ListEndOffsets, "in.rows.changelog")) || len(j.history("out")["x"]) > len(before["x"])
		})
		in.stop()
	}
	j.drain()
	after := j.history("out")
	if got, want := fmt.Sprint(after["x"][len(before["x"]):], after["y"][len(before["y"]):]), "[{g:x,c:20000}] [gone]"; got != want {
		t.Errorf("the rebuild has written %s, want %s", got, want)
	}
	in := j.start()
	j.must(processor.Reshard(j.Context(), j.plan, j.config, processor.ReshardOptions{Shards: 3}))
	j.change("r0")
	j.awaitCommit()
	in.stop()
	j.drain()
	j.wantTable("out", "x={g:x,c:19999}")
}

func TestAnEditOfAnUpdatingStreamWaitsForTheOtherInstances(t *testing.T) {
	file := overTable("{filter: n > 0}, {select: [g, n]}", "")
	j := newJob(t, 2, file)
	j.change("a x 1", "b x 2")
	running := j.start()
	j.awaitCommit()
	j.moveElsewhere()
	j.edit(swap(file, "n > 0", "n > 1"))
	j.start().wantFailure("stop every instance")
	j.edit(swap(file, "[g, n]", "[n]"))
	rolled := j.start()
	j.await("both instances to be members", func() bool { return seeEachOther(running, rolled) })
	running.stop()
	rolled.stop()
	j.edit(swap(file, "n > 0", "n > 1"))
	j.drain()
	j.wantTable("out", "b={g:x,n:2}")
}
