package aggregate_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
)

func start(t testing.TB, options string) *steptest.Harness {
	t.Helper()
	return steptest.New(t, "{id: a, aggregate: {"+options+"}}")
}

func parse(options string) (*topology.Plan, error) {
	return topology.Parse("job.yaml", steptest.File("{id: a, aggregate: {"+options+"}}"))
}

// Each value's event time is its place in the list. Neither the order of arrival nor the cuts between rows may show.
func TestFunctions(t *testing.T) {
	const most, least = "9223372036854775807", "-9223372036854775808"
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range [][3]string{
		{"[count(), count(v), count_if(v > 1)]", "1 null 2", "[3,2,1]"},
		{"[count(v), count_distinct(v), collect(v), sum(v), avg(v), min(v), last(v)]", "null", "[0,0,[],null,null,null,null]"},
		{"sum(v)", most + " " + most + " " + least + " 1", most},
		{"sum(v)", least + " -1 1", least},
		{"sum(v)", most + " 1", "eval: r: overflow"},
		{"sum(v)", least + " -1", "eval: r: overflow"},
		{"sum(v)", "1e308 1e308", "eval: r: overflow"},
		{"sum(v)", "1 0.5 0.25", "1.75"},
		{"[sum(v), avg(v)]", "0.1 0.2 0.3", "[0.6,0.2]"},
		{"sum(v)", "1e16 0.1 -1e16 12345678901234567.89", "12345678901234567.99"},
		{"sum(v / 10)", "1 2", "0.3"},
		{"sum(v)", "1e999999999", "eval: sum: cannot add a number with more than 1000 digits"},
		{"sum(v)", `"a"`, "eval: sum: needs a number"},
		{"avg(v) > 9e18", most + " " + most, "true"},
		{"sum(decimal(v))", "0.1 0.2 0.30", "0.60"},
		{"sum(v)", "100000000000000000000 " + most + " " + most, "118446744073709551614"},
		{"avg(decimal(v))", "0 0 1", "0." + strings.Repeat("3", 34)},
		{"sum(v) / count()", "1 2", "1.5"},
		{"[min(v), max(v)]", "2 -1.50 10 null", "[-1.50,10]"},
		{"[min(v), max(v)]", "4.0 4 4.00", "[4,4]"},
		{"[min(v), max(v)]", `"b" "\u00e9" "a"`, `["a","é"]`},
		{"min(v)", `1 "a" 0`, "eval: r: cannot compare values of different types"},
		{"min(v)", `[1]`, "eval: min: needs a number, text or boolean"},
		{"[first(v), last(v), collect(v)]", `null "x" {"a":1} 7 null`, `["x",7,["x",{"a":1},7]]`},
		{"[min_by(v, len(v)), max_by(v, len(v))]", `"bb" "c" "aa" "a"`, `["c","bb"]`},
		{"count_distinct(v)", fmt.Sprintf(`7 7.0 "7" "%0100d" "%0100d" "%0100d"`, 1, 1, 2), "3"},
	} {
		call, values, want := c[0], strings.Fields(c[1]), c[2]
		if !strings.HasPrefix(want, "eval") {
			want = `{"window_start":0,"window_end":1000,"r":` + want + "}"
		}
		for range 4 {
			j := start(t, "window: {tumbling: 1s}, fields: {r: '"+call+"'}")
			got := ""
			for _, i := range random.Perm(len(values)) {
				j.Add(int64(i), `{"v":`+values[i]+"}")
				if random.IntN(2) == 0 {
					got += j.EndBatch(record.NoTime)
				}
			}
			got += j.EndBatch(1000)
			if !strings.HasPrefix(got, want) {
				t.Errorf("%s of %s: got %s, want %s", call, values, got, want)
				break
			}
			j.WantNothingKept()
		}
	}
}

func TestWindowsAreHalfOpenAndCloseForGood(t *testing.T) {
	j := start(t, "window: {tumbling: 10ms}, fields: {n: count()}")
	for _, time := range []int64{-10, -1, 0, 9} {
		j.Add(time, "{}")
	}
	j.Want(-1, "")
	j.Want(9, `{"window_start":-10,"window_end":0,"n":2}`)
	j.Want(10, `{"window_start":0,"window_end":10,"n":2}`)
	if err := j.Receiver.Receive(j.Key, j.Row); !errors.Is(err, step.ErrLate) {
		t.Errorf("a row for a closed window gives %v", err)
	}
	j.WantNothingKept()
}

func TestTTL(t *testing.T) {
	j := start(t, "ttl: 10ms, fields: {n: count(), vs: collect(v)}")
	j.Add(0, `{"v":1}`)
	j.Want(0, `{"n":1,"vs":[1]}`)
	j.Add(9, `{"v":2}`)
	j.Want(18, `{"n":2,"vs":[1,2]}`)
	j.Want(19, "gone")
	j.WantNothingKept()

	j.Add(20, `{"v":3}`)
	j.Add(30, `{"v":4}`) // the key has lapsed within one batch, before any watermark says so
	j.Want(40, `{"n":1,"vs":[4]} gone`)
	j.WantNothingKept()
}

func TestChangedFieldsStartEmptyAndOthersGoOn(t *testing.T) {
	j := start(t, "fields: {}")
	for _, c := range [][2]string{
		{"n: count(), x: max(v), d: count_distinct(v)", `{"n":1,"x":5,"d":1}`},
		{"added: sum(v), d: count_distinct(v), x: sum(v), n: count()", `{"added":5,"d":1,"x":5,"n":2}`},
		{"n: count() * 10, added: sum( v )", `{"n":30,"added":10}`},
	} {
		plan, err := parse("fields: {" + c[0] + "}")
		if err != nil {
			t.Fatal(err)
		}
		j.Restart(plan)
		j.Add(0, `{"v":5}`)
		j.Want(0, c[1])
	}
}

func TestFileErrors(t *testing.T) {
	for options, want := range map[string]string{
		"window: {}":                           "has no kind",
		"window: {session: 1s, tumbling: 1s}":  "of one kind",
		"window: {sliding: 1s, count: 2}":      "of one kind",
		"window: {count: 0}":                   "from 1 to 1000000",
		"window: {count: 1000001}":             "from 1 to 1000000",
		"window: {session: 0s}":                "at least 1ms",
		"window: {session: 1s, zone: UTC}":     "`zone` is for tumbling and hopping",
		"window: {sliding: 1s, every: 1s}":     "`every` is for hopping",
		"window: {hopping: 1d, every: 1s}":     "the limit is 10000",
		"window: {session: 1s}, emit: updates": "only tumbling and hopping",
		"window: {count: 2}, ttl: 1s":          "is for running aggregates",
	} {
		if _, err := parse(options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one error with %q", options, err, want)
		}
	}
}

func TestLocalDaysHop(t *testing.T) {
	const hour, midnight = 3600_000, 1711839600000 // in Berlin, before a day of 23 hours
	j := start(t, "window: {hopping: 2d, every: 1d, zone: Europe/Berlin}, fields: {hours: (window_end - window_start) / 3600000, n: count()}")
	j.Format = func(r *record.Record) string { return string(r.AppendJSON(nil))[57:] }
	j.Add(midnight+23*hour-1, "{}")
	j.Add(midnight+23*hour, "{}")
	if got, want := j.Close(), `"hours":47.0,"n":1} "hours":47.0,"n":2} "hours":48.0,"n":1}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	j.WantNothingKept()
}

func TestCountWindowsOfOneTimeKeepTheirOrderAndTheRemainder(t *testing.T) {
	j := start(t, "window: {count: 2}, fields: {vs: collect(v)}")
	var last string
	j.Format = func(r *record.Record) string {
		if order := string(r.AppendOrder(nil)); order > last {
			last = order
			return string(r.AppendJSON(nil))
		}
		return "out of order"
	}
	for v := range 5 {
		j.Add(3, fmt.Sprintf(`{"v":%d}`, v))
	}
	if got := j.Close(); got != `{"window_start":3,"window_end":3,"vs":[0,1]} {"window_start":3,"window_end":3,"vs":[2,3]}` {
		t.Errorf("got %s", got)
	}
	j.Add(9, `{"v":5}`)
	j.Want(9, "")
	j.Want(10, `{"window_start":3,"window_end":9,"vs":[4,5]}`)
	j.WantNothingKept()
}
