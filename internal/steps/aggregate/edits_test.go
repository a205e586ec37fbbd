package aggregate_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
)

func edit(j *steptest.Harness, options string) {
	j.Helper()
	plan, err := parse(options)
	if err != nil {
		j.Fatal(err)
	}
	j.Restart(plan)
}

// Each record has v: 1 and an id of its own, so a whole value of every new field is the window's count. The old field
// says whether the window has a record from before the edit.
func TestNewFieldsAreNullInJustTheWindowsThatHaveEarlierRecords(t *testing.T) {
	const kept = "n: count(), old: count_if(early)"
	const added = "total: sum(v), ids: count_distinct(id), list: len(collect(v)), derived: 'coalesce(total, -1)', twice: derived"
	for _, window := range []string{"{tumbling: 10ms}", "{tumbling: 10ms}, emit: updates", "{hopping: 12ms, every: 2ms}",
		"{hopping: 12ms, every: 2ms}, emit: updates", "{session: 4ms}", "{sliding: 9ms}", "{count: 3}"} {
		nulls := 0
		wholes := 0
		for seed := range uint64(12) {
			random := rand.New(rand.NewPCG(seed, 1))
			j := start(t, "by: k, window: "+window+", fields: {"+kept+", total: sum(id)}")
			var results string
			for id := range 80 {
				if id == 30 {
					j.EndBatch(record.NoTime)
					edit(j, "by: k, window: "+window+", fields: {"+kept+", "+added+"}")
					results = ""
				}
				j.Add(int64(id+random.IntN(6)), fmt.Sprintf(`{"k":%d,"v":1,"id":%d,"early":%v}`, random.IntN(3), id, id < 30))
				if random.IntN(3) == 0 {
					results += j.EndBatch(int64(id))
				}
			}
			for in := json.NewDecoder(strings.NewReader(results + j.Close())); in.More(); {
				var r map[string]any
				if err := in.Decode(&r); err != nil {
					t.Fatal(err)
				}
				want := r["n"]
				if r["old"] == 0.0 {
					wholes++
				} else {
					want = nil
					nulls++
				}
				for _, name := range []string{"total", "ids", "list", "derived", "twice"} {
					if got, ok := r[name]; !ok || got != want {
						t.Fatalf("%s, seed %d: %s should be %v in %v", window, seed, name, want, r)
					}
				}
			}
		}
		if nulls == 0 || wholes == 0 {
			t.Errorf("%s: %d results had earlier records, and %d none", window, nulls, wholes)
		}
	}
}

func TestARowFromBeforeAnEditMakesANewFieldNull(t *testing.T) {
	const window = "window: {tumbling: 1s}, "
	earlier := start(t, window+"fields: {n: count()}")
	earlier.Add(1, `{"v":90}`)
	earlier.Want(0, "")

	j := start(t, window+"fields: {n: count(), total: sum(v)}")
	j.Add(2, `{"v":10}`)
	j.Want(0, "")
	if err := j.Receiver.Receive(earlier.Key, earlier.Row); err != nil {
		t.Fatal(err)
	}
	j.Want(1000, `{"window_start":0,"window_end":1000,"n":2,"total":null}`)
}

func TestAFieldThatCountsFromNowDividesANewSumByANewCount(t *testing.T) {
	j := start(t, "fields: {orders: count(), same: orders}")
	j.Add(0, `{"amount":90}`)
	j.Want(0, `{"orders":1,"same":1}`)
	edit(j, "fields: {orders: count(), same: orders, mean: sum(amount) / same, after: orders}, from_now: mean")
	j.Add(0, `{"amount":10}`)
	j.Add(0, `{"amount":20}`)
	j.Want(0, `{"orders":3,"same":3,"mean":15.0,"after":3}`)
}

func TestWhichEditsOfARunningAggregateAreRefused(t *testing.T) {
	stored := map[string]int{"n: count()": 0, "total: sum(v)": 0, "later: max(v)": 1}
	const fields = "n: count(), total: sum(v), later: max(v)"
	advice := regexp.MustCompile("`(from_now: [^`]*)`")
	for _, c := range []struct{ fields, others, want string }{
		{fields: fields},
		{fields: "n: count() * 2"},
		{fields: fields + ", mean: total / n, half: later / 2"},
		{fields: fields + ", least: min(v)", others: "window: {tumbling: 1s}"},
		{fields: fields + ", least: min(v)", want: "[least]"},
		{fields: "n: count(), total: sum(w)", want: "[total]"},
		{fields: fields + ", mean: sum(w) / n, half: mean / 2", want: "[mean]"},
		{fields: fields + ", share: later / total", want: "[share]"},
		{fields: "n: count(v), total: sum(v), mean: total / n", want: "[n, mean]"},
		{fields: "n: count(v), total: sum(v), mean: total / n", others: "from_now: n", want: "[n, mean]"},
		{fields: `"a, b": min(v)`, want: `["a, b"]`},
	} {
		check := func(others string) error {
			return start(t, "fields: {"+c.fields+"}, "+others).Node.Step.(step.PartsChecker).CheckParts(stored)
		}
		err := check(c.others)
		if err == nil {
			if c.want != "" {
				t.Errorf("%s is accepted", c.fields)
			}
			continue
		}
		next := advice.FindStringSubmatch(err.Error())[1]
		if next != "from_now: "+c.want {
			t.Errorf("%s: got %v, want %q", c.fields, err, c.want)
		}
		if err := check(next); err != nil {
			t.Errorf("%s with %s: %v", c.fields, next, err)
		}
	}
}

func TestFromNowErrors(t *testing.T) {
	for options, want := range map[string]string{
		"from_now: m":                     "`fields` has no \"m\"",
		"from_now: n, window: {count: 2}": "is for running aggregates",
	} {
		steptest.WantOneError(t, steptest.File("{id: a, aggregate: {fields: {n: count()}, "+options+"}}"), want)
	}
}
