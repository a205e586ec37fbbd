package aggregate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

// mostWork is what one call may ask of state: a read and a write in two sets for each item of a full row.
const mostWork = 8500

// workFor runs one record a millisecond of a single key.
func workFor(t *testing.T, window string, records int64) int {
	j := start(t, "window: "+window+", fields: {m: max(v), d: count_distinct(v)}")
	j.Format = func(*record.Record) string { return "" }
	for i := range records {
		j.Add(i, fmt.Sprintf(`{"v":%d}`, i%7000))
		if i%500 == 0 {
			j.EndBatch(i)
		}
	}
	j.Close()
	j.WantNothingKept()
	if j.MostWork > mostWork {
		t.Errorf("%s: one call did %d", window, j.MostWork)
	}
	return j.Work
}

func TestWorkDoesNotGrowWithTheWindow(t *testing.T) {
	for _, c := range [][2]string{
		{"{hopping: 500ms, every: 50ms}", "{hopping: 5s, every: 50ms}"},
		{"{session: 500ms}", "{session: 5s}"},
		{"{sliding: 500ms}", "{sliding: 5s}"},
		{"{count: 500}", "{count: 5000}"},
	} {
		if short, long := workFor(t, c[0], 10_000), workFor(t, c[1], 10_000); 2*long > 3*short {
			t.Errorf("%s takes %d, and %s %d", c[0], short, c[1], long)
		}
	}
}

func TestRowsTouchOneEntryAndGapsCostNothing(t *testing.T) {
	const year = 365 * 24 * 3600_000
	for window, results := range map[string]int{"{hopping: 1s, every: 1ms}": 3000, "{session: 1s}": 3} {
		j := start(t, "window: "+window+", fields: {n: count()}")
		for _, time := range []int64{2 * year, 0, year} {
			j.Add(time, "{}")
		}
		j.EndBatch(record.NoTime)
		if j.Work > 3*3 {
			t.Errorf("%s: three rows took %d", window, j.Work)
		}
		if got := strings.Count(j.Close(), `"n":1}`); got != results || j.Work > 20*results || j.Scans > 0 {
			t.Errorf("%s: %d results took %d, with %d scans", window, got, j.Work, j.Scans)
		}
		j.WantNothingKept()
	}
}

// The session's two halves are apart until its last record comes.
func TestHugeWindowsAreMergedAndDeletedInParts(t *testing.T) {
	const values = 12_000
	for options, results := range map[string]int{
		"window: {tumbling: 1s}": 1, "window: {hopping: 2s, every: 1s}": 2, "window: {session: 100ms}": 1,
		"window: {sliding: 1s}": 1, "window: {count: 12001}": 1, "ttl: 1s": 1,
	} {
		j := start(t, options+", fields: {d: count_distinct(v)}")
		for v := range values {
			j.Add(int64(v%2*150), fmt.Sprintf(`{"v":%d}`, v))
		}
		j.Add(75, `{"v":1}`)
		if got := j.EndBatch(5000); strings.Count(got, `"d":12000}`) != results || j.MostWork > mostWork {
			t.Errorf("%s: got %s, and one call did %d", options, got, j.MostWork)
		}
		j.WantNothingKept()
	}
}

func TestKeyComesAgainWhileItsItemsAreSwept(t *testing.T) {
	j := start(t, "ttl: 10ms, fields: {d: count_distinct(v), l: len(collect(v))}")
	for v := range 3000 {
		j.Add(0, fmt.Sprintf(`{"v":%d}`, v))
	}
	j.Want(0, `{"d":3000,"l":3000}`)
	j.Add(10, `{"v":2999}`) // it lapses here, and no timer fires before the next two
	j.Add(10, `{"v":2998}`)
	j.Want(10, `{"d":2,"l":2}`)
	j.Want(20, "gone")
	j.WantNothingKept()
}

// Each entry is more than a call's whole allowance.
func TestLargeValuesDoNotStallTimers(t *testing.T) {
	for window, results := range map[string]int{"{sliding: 4ms}": 8, "{count: 4}": 2, "{session: 2ms}": 1} {
		j := start(t, "window: "+window+", fields: {l: len(last(s)), d: count_distinct(v)}")
		for i := range int64(8) {
			j.Add(i, fmt.Sprintf(`{"v":%d,"s":"%s"}`, i, strings.Repeat("x", 1_200_000)))
		}
		if got := j.Close(); strings.Count(got, `"l":1200000`) != results {
			t.Errorf("%s: got %s", window, got)
		}
		j.WantNothingKept()
	}
}

func TestVeryManyUpdatesAreLeftToTimers(t *testing.T) {
	const keys, hops = 11, 10_000
	j := start(t, "by: k, window: {hopping: 10s, every: 1ms}, emit: updates")
	updates := 0
	j.Format = func(*record.Record) string {
		updates++
		return ""
	}
	for k := range keys {
		j.Add(0, fmt.Sprintf(`{"k":%d}`, k))
	}
	j.EndBatch(0)
	if updates != keys*hops || j.MostWork > mostWork || j.MostWork < 500 {
		t.Errorf("%d updates, and one call did %d", updates, j.MostWork)
	}
}
