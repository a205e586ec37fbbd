package aggregate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// The groups fill several timers. They are asked for, and the receiver is replaced, while a window is half closed.
func TestManyGroupsShareTimers(t *testing.T) {
	const keys, hops, panes = 600, 4, 3
	j := start(t, "by: k, window: {hopping: 4ms, every: 1ms}, fields: {n: count()}")
	has := func(key, pane int) bool { return pane >= 0 && pane < panes && key>>pane&1 == 1 }
	results := func(key, from, through int) (rows []string) {
		for start := from; start <= through; start++ {
			n := 0
			for pane := start; pane < start+hops; pane++ {
				if has(key, pane) {
					n++
				}
			}
			if n > 0 {
				rows = append(rows, fmt.Sprintf(`{"k":%d,"window_start":%d,"window_end":%d,"n":%d}`, key, start, start+hops, n))
			}
		}
		return rows
	}
	var want []string
	for key := range keys {
		for pane := range panes {
			if has(key, pane) {
				j.Add(int64(pane), fmt.Sprintf(`{"k":%d}`, key))
			}
		}
		want = append(want, results(key, 1-hops, panes)...)
	}
	got := strings.Fields(j.EndBatch(2))
	j.Advance(3)
	j.Fire()
	if len(j.Out) < 20 || len(j.Out) > keys/2 {
		t.Fatalf("one timer gave %d results", len(j.Out))
	}
	for key := 0; key < keys; key += 7 {
		held := slices.DeleteFunc(results(key, 3-hops, panes), func(row string) bool { return slices.Contains(j.Out, row) })
		j.WantHeld(fmt.Sprint(key), strings.Join(held, " "))
	}
	j.Restart(nil)
	before := j.Work
	got = append(got, strings.Fields(j.Close())...)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || j.Work-before > keys {
		t.Errorf("got %d results for %d, and closing took %d calls of state", len(got), len(want), j.Work-before)
	}
	j.WantNothingKept()
}
