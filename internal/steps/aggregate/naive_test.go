package aggregate_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

const everyFunction = `{r: '[count(), count_distinct(v), count_distinct(v % 2), sum(v), min(v), first(v), last(v), max_by(v, v % 3)]',
	l: collect(v), m: collect(-v)}`

// event is a record, and the greater of its own and the step's watermark when it came.
type event struct {
	key, value      int
	time, watermark int64
}

func naiveResult(start, end int64, in []event) string {
	values := []int{}
	negated := []int{}
	seen := map[int]bool{}
	parities := map[int]bool{}
	sum := 0
	for _, e := range in {
		values = append(values, e.value)
		negated = append(negated, -e.value)
		sum = sum + e.value
		seen[e.value] = true
		parities[e.value%2] = true
	}
	best := slices.MaxFunc(values, func(a, b int) int { return a%3 - b%3 })
	lists, _ := json.Marshal(struct {
		R []int `json:"r"`
		L []int `json:"l"`
		M []int `json:"m"`
	}{[]int{len(in), len(seen), len(parities), sum, slices.Min(values), values[0], values[len(in)-1], best}, values, negated})
	return fmt.Sprintf(`{"k":%d,"window_start":%d,"window_end":%d,%s`, in[0].key, start, end, lists[1:])
}

// naive gives the results of one key's events, which are in event-time order, and how many of those are late.
type naive func(events []event) (results []string, late int)

func naiveHopping(length, every int64) naive {
	return func(events []event) (results []string, late int) {
		windows := map[int64][]event{}
		for _, e := range events {
			missed := 1
			for start := e.time - length + 1; start <= e.time; start++ {
				if start%every == 0 && start+length > e.watermark {
					windows[start] = append(windows[start], e)
					missed = 0
				}
			}
			late += missed
		}
		for start, in := range windows {
			results = append(results, naiveResult(start, start+length, in))
		}
		return results, late
	}
}

func onTime(cut func(events []event) []string) naive {
	return func(events []event) ([]string, int) {
		kept := slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.watermark > e.time })
		return cut(kept), len(events) - len(kept)
	}
}

func naiveSessions(gap int64) naive {
	return onTime(func(events []event) (results []string) {
		from := 0
		for i, e := range events {
			if i+1 == len(events) || events[i+1].time-e.time >= gap {
				results = append(results, naiveResult(events[from].time, e.time+gap, events[from:i+1]))
				from = i + 1
			}
		}
		return results
	})
}

func naiveSliding(length int64) naive {
	return onTime(func(events []event) (results []string) {
		for i, e := range events {
			if i+1 == len(events) || events[i+1].time > e.time {
				from := slices.IndexFunc(events, func(f event) bool { return f.time > e.time-length })
				results = append(results, naiveResult(e.time-length, e.time, events[from:i+1]))
			}
		}
		return results
	})
}

func naiveCount(n int) naive {
	return onTime(func(events []event) (results []string) {
		for ; len(events) >= n; events = events[n:] {
			results = append(results, naiveResult(events[0].time, events[n-1].time, events[:n]))
		}
		return results
	})
}

const naiveKeys = 3

// Records come out of order and around zero, with watermarks of their own that are behind or ahead of the step's.
func TestWindowsAgreeWithNaiveOnes(t *testing.T) {
	for options, evaluate := range map[string]naive{
		"{tumbling: 7ms}":                            naiveHopping(7, 7),
		"{tumbling: 7ms}, emit: updates":             naiveHopping(7, 7),
		"{hopping: 10ms, every: 5ms}":                naiveHopping(10, 5),
		"{hopping: 7ms, every: 5ms}":                 naiveHopping(7, 5),
		"{hopping: 23ms, every: 3ms}":                naiveHopping(23, 3),
		"{hopping: 37ms, every: 1ms}":                naiveHopping(37, 1),
		"{hopping: 150ms, every: 1ms}":               naiveHopping(150, 1),
		"{hopping: 23ms, every: 3ms}, emit: updates": naiveHopping(23, 3),
		"{hopping: 16ms, every: 1ms}, emit: updates": naiveHopping(16, 1),
		"{session: 1ms}":                             naiveSessions(1),
		"{session: 6ms}":                             naiveSessions(6),
		"{sliding: 1ms}":                             naiveSliding(1),
		"{sliding: 25ms}":                            naiveSliding(25),
		"{count: 1}":                                 naiveCount(1),
		"{count: 4}":                                 naiveCount(4),
	} {
		for seed := range uint64(5) {
			events, got, late := runRandomly(t, options, seed)
			slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.time, b.time) })
			var want []string
			for key := range naiveKeys {
				results, lateOnes := evaluate(slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.key != key }))
				want = append(want, results...)
				late = late - lateOnes
			}
			slices.Sort(want)
			if !slices.Equal(got, want) || late != 0 {
				t.Fatalf("%s, seed %d: %d too many are late\n got %s\nwant %s", options, seed, late, got, want)
			}
		}
	}
}

// runRandomly returns the results in order, and of updates the last for each window.
func runRandomly(t *testing.T, options string, seed uint64) (events []event, results []string, late int) {
	random := rand.New(rand.NewPCG(seed, 4))
	j := start(t, "by: k, window: "+options+", fields: "+everyFunction)
	latest := map[string]string{}
	inBatch := map[string]bool{}
	now := int64(-200)
	j.Format = func(r *record.Record) string {
		text := string(r.AppendJSON(nil))
		window, _, _ := strings.Cut(text, `"r"`)
		if !j.Node.Traits.Updates {
			results = append(results, text)
		} else if inBatch[window] {
			t.Errorf("%s: two updates in one batch for %s", options, window)
		}
		latest[window] = text
		inBatch[window] = true
		return ""
	}
	for range 300 {
		now += random.Int64N(3)
		if random.IntN(60) == 0 {
			now += 90
		}
		j.Carried = now - random.Int64N(50)
		e := event{random.IntN(naiveKeys), random.IntN(12), now - random.Int64N(30), max(j.Carried, j.Watermark())}
		events = append(events, e)
		j.Add(e.time, fmt.Sprintf(`{"k":%d,"v":%d}`, e.key, e.value))
		if random.IntN(1+int(seed)*5) == 0 {
			late += strings.Count(j.EndBatch(now-15-random.Int64N(60)), "late: ")
			clear(inBatch)
			j.SenderFloor = j.Watermark()
			j.Restart(nil)
		}
	}
	late += strings.Count(j.Close(), "late: ")
	if options != "{count: 4}" {
		j.WantNothingKept()
	}
	if j.Node.Traits.Updates {
		results = slices.Collect(maps.Values(latest))
	}
	slices.Sort(results)
	return events, results, late
}
