package join_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
)

func start(t testing.TB, kind string) *steptest.Harness {
	t.Helper()
	return steptest.New(t, "{id: both, from: in, join: {with: other, key: k, within: 10ms, as: o, type: "+kind+"}}", "other: {}")
}

func TestPairsComeAtOnceAndTheUnmatchedWait(t *testing.T) {
	r := start(t, "outer")
	r.Format = func(k *record.Record) string { return fmt.Sprintf("%s@%d%s", k.RawKey, k.Time, k.AppendJSON(nil)) }
	add := func(source, key string, time int64, value string) {
		r.AddMessage(source, time, &record.Message{Key: []byte(key), Value: []byte(value)})
	}
	add("in", "a", 0, `{"k":7}`)
	add("in", "b", 1, `{"o":1}`)
	add("other", "c", 2, `{"k":null}`)
	r.AddMessage("other", 2, &record.Message{})
	r.Want(10, "")
	add("other", "d", 10, `{"k":"7"}`)
	add("other", "e", 11, `{"k":7}`)
	r.Want(11, `a@0{"k":7,"o":{"k":"7"}}`)
	r.Want(12, `b@1{"o":null}`)
	r.Want(21, `c@2{"o":{"k":null}}`)
	if got := r.Close(); got != `e@11{"o":{"k":7}}` || r.Skipped != 1 || r.Scans > 0 {
		t.Errorf("got %s, with %d skipped and %d scans", got, r.Skipped, r.Scans)
	}
	r.WantNothingKept()
}

type given struct {
	source, key string
	time        int64
	json        string
}

// paired compares every record with every other.
func paired(records []given, kind string) (results []string) {
	for _, a := range records {
		matched := false
		for _, b := range records {
			if a.source != b.source && a.key == b.key && a.key != "null" && max(a.time-b.time, b.time-a.time) <= 10 {
				matched = true
				if a.source == "in" {
					results = append(results, strings.TrimSuffix(a.json, "}")+`,"o":`+b.json+"}")
				}
			}
		}
		switch {
		case !matched && a.source == "in" && kind != "inner":
			results = append(results, strings.TrimSuffix(a.json, "}")+`,"o":null}`)
		case !matched && kind == "outer":
			results = append(results, `{"o":`+a.json+"}")
		}
	}
	return results
}

func TestAgainstComparingAll(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 1))
		kind := []string{"inner", "left", "outer"}[seed%3]
		r := start(t, kind)
		places := map[string]bool{}
		passed := int64(-1000)
		r.Format = func(result *record.Record) string {
			places[string(result.AppendOrder(nil))] = true
			if result.Time < passed || !result.Result {
				t.Errorf("seed %d: a result at %d is late for %d", seed, result.Time, passed)
			}
			return string(result.AppendJSON(nil))
		}
		var records []given
		var got []string
		now := int64(-50)
		keys := 1 + random.IntN(12)
		for id := range 300 {
			now += random.Int64N(2) + 30*(random.Int64N(60)/59)
			g := given{source: []string{"in", "other"}[random.IntN(2)], key: fmt.Sprint(random.IntN(keys + 1)), time: now + random.Int64N(25)}
			if g.key == "0" {
				g.key = "null"
			}
			g.json = fmt.Sprintf(`{"id":%d,"k":%s}`, id, g.key)
			r.AddTo(g.source, g.time, g.json)
			records = append(records, g)
			if random.IntN(20) == 0 {
				got = append(got, strings.Fields(r.EndBatch(now))...)
				passed = now - r.Node.Traits.Lag
				r.Restart(nil)
			}
		}
		got = append(got, strings.Fields(r.EndBatch(now+100))...)
		want := paired(records, kind)
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) || len(places) != len(want) {
			t.Fatalf("seed %d: %d results in %d places, want %d:\n%v\n%v", seed, len(got), len(places), len(want), got, want)
		}
		r.WantNothingKept()
	}
}

func TestWhereAndEveryTypeWithin(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 4))
		kind := kinds[seed%5]
		options := kind
		near := equalKeys
		if seed >= 5 {
			options += condition
			near = passes
		}
		r := start(t, options)
		var rows [2][]row
		for id := range 150 {
			side := random.IntN(2)
			g := row{id, random.IntN(4), 1 + random.IntN(5), int64(id + random.IntN(20))}
			rows[side] = append(rows[side], g)
			r.AddTo([]string{"in", "other"}[side], g.time, g.json())
		}
		got := map[string]int{}
		for _, result := range strings.Fields(r.EndBatch(1000)) {
			got[result]++
		}
		want := batchJoin(rows, kind, func(f, w row) bool { return near(f, w) && max(f.time-w.time, w.time-f.time) <= 10 })
		if !maps.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", options, got, want)
		}
		r.WantNothingKept()
	}
}

func TestAMatchThatAResumedProbeFindsCounts(t *testing.T) {
	for kind, want := range map[string]string{"anti": "", "semi": `{"k":1,"v":2}`, "left": `{"k":1,"v":2,"o":{"k":1,"v":1}}`} {
		r := start(t, kind+condition)
		for range 600 {
			r.AddTo("other", 0, `{"k":1,"v":3}`)
		}
		r.AddTo("other", 1, `{"k":1,"v":1}`)
		r.Add(1, `{"k":1,"v":2}`)
		r.Want(100, want)
	}
}

func TestTheDefinitionOfAReleasedJoinStays(t *testing.T) {
	if got := start(t, "left").Node.Traits.Definition; got != "left join of k with k within 10 ms" {
		t.Errorf("got %s", got)
	}
}

func TestAKeyMayReadTheFieldThatAsReplaces(t *testing.T) {
	r := steptest.New(t, "{id: both, from: in, join: {with: other, key: o, with_key: k, within: 1s, as: o, where: o.k > 0}}", "other: {}")
	r.Add(0, `{"o":1}`)
	r.AddTo("other", 0, `{"k":1}`)
	r.Want(0, `{"o":{"k":1}}`)
}

func TestAFanOutResumesWhileRowsArrive(t *testing.T) {
	r := start(t, "outer")
	counts := map[string]int{}
	r.Format = func(result *record.Record) string {
		counts[string(result.AppendJSON(nil))]++
		return ""
	}
	const early, rounds = 3000, 6
	for i := range early {
		r.AddTo("other", int64(i%7), fmt.Sprintf(`{"k":1,"id":%d}`, i))
	}
	for i := range rounds {
		r.Add(3, fmt.Sprintf(`{"k":1,"id":%d}`, i))
		r.AddTo("other", int64(i), fmt.Sprintf(`{"k":1,"id":%d}`, early+i))
		r.Fire()
		r.Restart(nil)
	}
	r.EndBatch(1000)
	if most := slices.Max(slices.Collect(maps.Values(counts))); len(counts) != rounds*(early+rounds) || most != 1 {
		t.Errorf("%d results, one of them %d times", len(counts), most)
	}
	if r.MostWork > 1100 || r.Work > 10*early+2*len(counts) {
		t.Errorf("%d operations, and %d in one call", r.Work, r.MostWork)
	}
	r.WantNothingKept()
}

func TestAProbeReadsOnlyItsRange(t *testing.T) {
	r := start(t, "inner")
	for i := range int64(5000) {
		r.AddTo("other", 10*i, `{"k":1}`)
	}
	before := r.Work
	r.Add(25_000, `{"k":1}`)
	if len(r.Out) != 3 || r.Work-before > 10 {
		t.Errorf("%d pairs took %d operations", len(r.Out), r.Work-before)
	}
}

func TestSelfJoin(t *testing.T) {
	r := steptest.New(t, "{id: both, join: {with: in, key: [k, j], with_key: [j, k], within: 0s, as: o}}")
	r.Add(0, `{"k":1,"j":2}`)
	r.Add(0, `{"k":3,"j":3}`)
	r.Add(1, `{"k":2,"j":1}`)
	r.Want(2, `{"k":3,"j":3,"o":{"k":3,"j":3}}`)
	r.WantNothingKept()
}

func TestDeadLetters(t *testing.T) {
	r := start(t, "left")
	r.Want(5, "")
	r.Add(4, `{"k":1}`)
	r.Carried = 7
	r.AddTo("other", 6, `{"k":1}`)
	if got := r.EndBatch(5); strings.Count(got, "late: ") != 2 {
		t.Errorf("got %s", got)
	}
	r.WantNothingKept()

	half := `{"k":1,"pad":"` + strings.Repeat("x", record.MaxBytes/2) + `"}`
	r.Add(7, half)
	r.AddTo("other", 7, half)
	if got := r.Close(); !strings.HasPrefix(got, "too_large: the joined record") || strings.Contains(got, "pad") {
		t.Errorf("got %.200s", got)
	}
}

func TestFileErrors(t *testing.T) {
	for options, want := range map[string]string{
		"key: k, within: 1s, as: o":                                     "with",
		"with: nothing, key: k, within: 1s, as: o":                      "nothing",
		"with: [in], key: k, within: 1s, as: o":                         "with",
		"with: in, key: k, within: 1s, ttl: 1s, as: o":                  "remove one",
		"with: in, key: k, type: left":                                  "as",
		"with: in, key: k, within: 1s":                                  "as",
		"with: in, key: k, within: 1s, as: o, type: right":              "outer",
		"with: in, key: [a, b], with_key: [a, b, c], within: 1s, as: o": "same number",
	} {
		steptest.WantOneError(t, steptest.File("{id: both, join: {"+options+"}}"), want)
	}
}

func FuzzDamage(f *testing.F) {
	r := start(f, "outer")
	r.Add(1, `{"k":1}`)
	r.AddTo("other", 1, `{"k":1}`)
	var keys [][]byte
	r.Scan(nil, nil, func(key, value []byte) bool {
		f.Add(r.Row, append(slices.Clone(key), 'e'), slices.Clone(value), uint(len(keys)))
		keys = append(keys, slices.Clone(key))
		return true
	})
	f.Fuzz(func(t *testing.T, row, timer, value []byte, which uint) {
		r.Out = nil
		r.Put(keys[which%uint(len(keys))], value)
		if err := r.Receiver.Receive(r.Key, row); err == nil && len(row) < 9 {
			t.Errorf("the row %q is taken", row)
		}
		if err := r.Receiver.Fire(0, timer); err == nil && len(timer) < 18 {
			t.Errorf("the timer %q is taken", timer)
		}
	})
}

// Each record pairs with one of the rows that its key has stored.
func BenchmarkStoredRows(b *testing.B) {
	for _, rows := range []int64{10_000, 100_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			r := start(b, "inner")
			for i := range rows {
				r.AddTo("other", 100*i, `{"k":1}`)
			}
			r.EndBatch(0)
			for i := int64(0); b.Loop(); i++ {
				r.Add(i*7919%rows*100, `{"k":1}`)
				if i%1000 == 0 {
					r.EndBatch(0)
				}
			}
		})
	}
}
