package top_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
)

func start(t testing.TB, options string, args ...any) *steptest.Harness {
	t.Helper()
	return steptest.New(t, "{id: best, top: {"+fmt.Sprintf(options, args...)+"}}")
}

func TestOrderOfValues(t *testing.T) {
	r := start(t, "window: {tumbling: 10ms}, n: 6, highest: [v, -w]")
	for i, value := range []string{`{"rank":9,"v":2,"w":2}`, `{}`, `{"v":10}`, `{"v":"1"}`, `{"v":2.0,"w":1}`, `{"v":2,"w":1}`, `{"v":null}`} {
		r.Add(int64(i), value)
	}
	r.Want(9, "")
	r.Want(10, `{"v":"1","rank":1} {"v":10,"rank":2} {"v":2.0,"w":1,"rank":3} {"v":2,"w":1,"rank":4} {"rank":5,"v":2,"w":2} {"rank":6}`)
	r.WantNothingKept()
}

func TestResultsKeepTheirMeta(t *testing.T) {
	r := start(t, "window: {tumbling: 1d, zone: '+01:00'}, n: 1, highest: v")
	r.Format = func(k *record.Record) string {
		return fmt.Sprintf("%s %s %s %s %d %v", k.RawKey, k.Headers, k.Topic, k.Origin, k.Time, k.Result)
	}
	r.AddMessage("in", 5, &record.Message{Key: []byte("a"), Value: []byte(`{}`), Headers: []record.Header{{Name: "h", Value: []byte("v")}}})
	r.AddMessage("in", 5, &record.Message{})
	if got := r.Close(); got != "a [{h v}] in best 82799999 true" || r.Skipped != 1 {
		t.Errorf("got %s, with %d skipped", got, r.Skipped)
	}
}

type given struct{ id, key, value, time, watermark int }

// ranked works each window out by itself.
func ranked(records []given, length, every, n int) (results []string) {
	slices.SortFunc(records, func(a, b given) int { return cmp.Or(b.value-a.value, a.time-b.time, a.id-b.id) })
	for from := -100 * every; from < 1000; from += every {
		counts := map[int]int{}
		for _, g := range records {
			if end := from + length; from <= g.time && g.time < end && g.watermark < end && counts[g.key] < n {
				counts[g.key]++
				results = append(results, fmt.Sprintf(`%d{"id":%d,"k":%d,"v":%d,"rank":%d}`, end-1, g.id, g.key, g.value, counts[g.key]))
			}
		}
	}
	return results
}

func TestAgainstRankingEachWindow(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		every := 1 + random.IntN(12)
		n := 1 + random.IntN(9)
		length := every + random.IntN(4)*random.IntN(20)
		r := start(t, "by: k, window: {hopping: %dms, every: %dms}, n: %d, highest: v", length, every, n)
		places := map[string]bool{}
		r.Format = func(result *record.Record) string {
			places[string(result.AppendOrder(nil))] = true
			return fmt.Sprintf("%d%s", result.Time, result.AppendJSON(nil))
		}
		var records []given
		var out string
		now := 0
		reached := -1000
		for id := range 400 {
			now += random.IntN(2) + 40*(random.IntN(150)/149)
			g := given{id, random.IntN(2), random.IntN(30), now - random.IntN(40), now - 15}
			if random.IntN(20) == 0 { // as from a partition that was idle
				g.watermark -= 30
			}
			r.Carried = int64(g.watermark)
			r.SenderFloor = int64(reached)
			r.Add(int64(g.time), fmt.Sprintf(`{"id":%d,"k":%d,"v":%d}`, id, g.key, g.value))
			g.watermark = max(g.watermark, reached)
			records = append(records, g)
			if random.IntN(25) == 0 {
				reached = now - 15
				out += " " + r.EndBatch(int64(reached))
				r.Restart(nil)
			}
		}
		out += " " + r.Close()
		got := slices.DeleteFunc(strings.Fields(out), func(s string) bool { return !strings.Contains(s, "{") })
		want := ranked(records, length, every, n)
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) || len(places) != len(want) {
			t.Fatalf("seed %d: %d results in %d places, want %d:\n%v\n%v", seed, len(got), len(places), len(want), got, want)
		}
		r.WantNothingKept()
	}
}

func TestEveryLateRowIsADeadLetter(t *testing.T) {
	r := start(t, "window: {hopping: 20ms, every: 10ms}, n: 1, highest: v")
	r.Want(20, "")
	r.SenderFloor = 20
	r.Add(9, `{"v":2}`)
	r.Add(9, `{"v":1}`)
	r.Carried = 20
	r.Add(9, `{"v":0}`)
	if got := r.Close(); strings.Count(got, "late: ") != 3 || strings.Contains(got, "rank") {
		t.Errorf("got %s", got)
	}
}

func TestTheSenderSendsOnlyTheBest(t *testing.T) {
	r := start(t, "window: {tumbling: 1s}, n: 2, highest: v")
	for v := range 1000 {
		r.Add(0, fmt.Sprintf(`{"v":%d}`, v))
	}
	r.Want(0, "")
	if r.Work > 20 {
		t.Errorf("%d operations on state", r.Work)
	}
	r.Want(1000, `{"v":999,"rank":1} {"v":998,"rank":2}`)
}

func TestMoreGroupsThanTheSenderHolds(t *testing.T) {
	r := start(t, "by: k, window: {tumbling: 1s}, n: 1, highest: v")
	for i := range 10_000 {
		r.Add(0, fmt.Sprintf(`{"k":%d,"v":%d}`, i%5000, i/5000))
	}
	if got := r.Close(); strings.Count(got, `"v":1,`) != 5000 || strings.Contains(got, `"v":0`) {
		t.Errorf("got %.100s", got)
	}
}

func TestWorkGrowsNoFasterThanALogarithm(t *testing.T) {
	const records = 4000
	work := func(step int64, options string) int {
		r := start(t, "%s, highest: v", options)
		r.SenderFloor = 1 << 40 // so that every row is sent
		for v := range int64(records) {
			r.Add(v*step, fmt.Sprintf(`{"v":%d}`, v))
		}
		r.Close()
		if r.Scans > 0 {
			t.Errorf("%s: %d scans", options, r.Scans)
		}
		return r.Work
	}
	if few, many := work(1, "window: {hopping: 30ms, every: 1ms}, n: 3"), work(1, "window: {hopping: 900ms, every: 1ms}, n: 3"); many > 2*few {
		t.Errorf("30 hops take %d operations, and 900 take %d", few, many)
	}
	if few, many := work(0, "window: {tumbling: 1s}, n: 30"), work(0, "window: {tumbling: 1s}, n: 900"); many > 2*few {
		t.Errorf("the best 30 take %d operations, and the best 900 take %d", few, many)
	}
}

func TestLargeRows(t *testing.T) {
	for _, window := range []string{"tumbling: 20ms", "hopping: 20ms, every: 10ms"} {
		r := start(t, "window: {%s}, n: 3, highest: v", window)
		r.Format = func(result *record.Record) string { return fmt.Sprint(result.Offset) }
		for v := range 3 {
			r.Add(0, fmt.Sprintf(`{"v":%d,"pad":"%s"}`, v, strings.Repeat("x", 1<<20)))
		}
		r.Add(0, `{"pad":"`+strings.Repeat("x", 4<<20)+`"}`)
		r.Add(0, `{"v":"`+strings.Repeat("x", 64<<10)+`"}`)
		if got := r.EndBatch(0); strings.Count(got, "too_large: ") != 2 {
			t.Errorf("%s: got %s", window, got)
		}
		if got, want := r.Close(), strings.Repeat(" 2 1 0", 1+strings.Count(window, "every")); " "+got != want {
			t.Errorf("%s: got %s", window, got)
		}
		r.WantNothingKept()
	}
}

func TestFileErrors(t *testing.T) {
	for options, want := range map[string]string{
		"highest: v":                                   `lacks the key "n"`,
		"window: {}, n: 1, highest: v":                 "has no length",
		"window: {session: 1s}, n: 1, highest: v":      "session",
		"window: {tumbling: 1s}, n: 1001, highest: v":  "1000",
		"window: {tumbling: 1s}, n: 0, highest: v":     "1000",
		"window: {tumbling: 1s}, n: 1, highest: []":    "empty list",
		"window: {hopping: 1s}, n: 1, highest: [v, w]": "every",
	} {
		steptest.WantOneError(t, steptest.File("{id: best, top: {"+options+"}}"), want)
	}
}

func FuzzDamage(f *testing.F) {
	r := start(f, "by: k, window: {hopping: 2d, every: 1d, zone: Europe/Paris}, n: 2, highest: v")
	r.Add(1, `{"k":1}`)
	r.EndBatch(0)
	var keys [][]byte
	r.Scan(nil, nil, func(key, value []byte) bool {
		f.Add(r.Row, append(slices.Clone(r.Key), 2, 0, 2, 0, 0), slices.Clone(value), uint(len(keys)))
		keys = append(keys, slices.Clone(key))
		return true
	})
	f.Fuzz(func(t *testing.T, row, timer, value []byte, which uint) {
		r.Out = nil
		r.Put(keys[which%uint(len(keys))], value)
		if err := r.Receiver.Receive(r.Key, row); err != nil && len(r.Out) > 0 {
			t.Errorf("%v came with %v", err, r.Out)
		}
		if err := r.Receiver.Fire(0, timer); err == nil && len(timer) < 8 {
			t.Errorf("the timer %q is taken", timer)
		}
	})
}

func BenchmarkHops(b *testing.B) {
	for _, hops := range []int{1, 10, 100, 1000} {
		b.Run(fmt.Sprint(hops), func(b *testing.B) {
			r := start(b, "window: {hopping: %ds, every: 1s}, n: 3, highest: v", hops)
			random := rand.New(rand.NewPCG(1, 1))
			var messages [4099]record.Message
			for i := range messages {
				messages[i].Value = fmt.Appendf(nil, `{"v":%d}`, random.Int())
			}
			for i := int64(0); b.Loop(); i++ {
				r.AddMessage("in", i, &messages[i%int64(len(messages))])
				if i%10_000 == 0 {
					r.EndBatch(i)
				}
			}
		})
	}
}
