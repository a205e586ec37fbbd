package match_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
)

const (
	rising = "sequence: [{as: a, when: v > 0}, {as: b, when: v > a.v}]"
	unmet  = "sequence: [{as: a, when: v > 0}, {absent: v == -a.v}]"
)

func match(options string) string { return "{id: m, match: {by: k, " + options + "}}" }

// newHarness describes a result as the v of each of its records, and its time.
func newHarness(t testing.TB, options string) *steptest.Harness {
	r := steptest.New(t, match(options))
	r.Format = func(out *record.Record) string {
		var vs []string
		for _, name := range []string{"a", "b", "c"} {
			if v := out.Value().Member(name, out.Arena).Member("v", out.Arena); !v.IsNull() {
				vs = append(vs, v.Text())
			}
		}
		return fmt.Sprintf("%s@%d", strings.Join(vs, ","), out.Time)
	}
	return r
}

func add(r *steptest.Harness, time, v int) { r.Add(int64(time), fmt.Sprintf(`{"k":1,"v":%d}`, v)) }

func TestSequences(t *testing.T) {
	for _, c := range []struct {
		options string
		input   [][2]int // time and v
		want    string
	}{
		{rising, [][2]int{{3, 5}, {1, 2}, {2, 1}, {4, 6}}, "2,5@3 1,5@3 5,6@4"},
		{rising + ", overlap: false", [][2]int{{3, 5}, {1, 2}, {2, 1}, {4, 6}}, "2,5@3"},
		{rising, [][2]int{{0, 2}, {1, 1}, {10, 3}}, "1,3@10"},
		{unmet, [][2]int{{0, 1}, {1, 2}, {10, -1}, {10, -2}}, "1@9"},
		{unmet + ", overlap: false", [][2]int{{0, 1}, {1, 2}, {10, 3}}, "1@9 3@19"},
		{"sequence: [{as: a, when: v > 0}]", [][2]int{{0, 1}, {0, 0}, {0, 2}}, "1@0 2@0"},
		{"sequence: [{as: a, when: v < 3}, {as: b, when: v == 5}, {as: c, when: v == a.v + b.v}]",
			[][2]int{{0, 1}, {1, 2}, {2, 5}, {3, 7}, {4, 6}}, "2,5,7@3 1,5,6@4"},
	} {
		r := newHarness(t, "within: 10ms, "+c.options)
		for _, in := range c.input {
			add(r, in[0], in[1])
		}
		r.Want(100, c.want)
		r.WantNothingKept()
	}
}

func TestWhenItFiresAndWhatIsLate(t *testing.T) {
	r := newHarness(t, "within: 10ms, "+rising)
	add(r, 1, 1)
	add(r, 2, 2)
	r.Want(2, "")
	r.Want(3, "1,2@2")
	add(r, 2, 9) // the receiver's watermark is past it
	r.Carried = 5
	add(r, 4, 9)
	add(r, 5, 3)
	if got := r.Close(); strings.Count(got, "late: ") != 2 || !strings.HasSuffix(got, " 2,3@5") {
		t.Error(got)
	}
	r = newHarness(t, "within: 10ms, "+unmet)
	add(r, 0, 1)
	r.Want(9, "")
	r.Want(10, "1@9")
}

func TestResultAndNames(t *testing.T) {
	r := steptest.New(t, match("within: 1s, sequence: [{as: a, when: a == 1}, {as: b, when: a.a == 1 and len($value) == 2}]"))
	for _, value := range []string{`{"k":"x","a":1}`, `{"a":1}`, `{"a":2,"z":0}`, `{"k":"x","z":1.50}`} {
		r.Add(0, value)
	}
	r.Want(1, `{"k":"x","a":{"k":"x","a":1},"b":{"k":"x","z":1.50}}`)
}

func TestFailedRecordTakesNoPart(t *testing.T) {
	r := newHarness(t, "within: 1s, sequence: [{as: a, when: v > 0}, {as: b, when: v / (a.v - 2) > 0}]")
	r.Add(0, `{"k":1,"v":"text"}`)
	add(r, 1, 2)
	add(r, 2, 3) // would start an attempt that the next completes
	add(r, 1001, 4)
	got := r.Close()
	if !strings.HasPrefix(got, `eval: element "a"`) || strings.Count(got, `eval: element "b"`) != 1 || strings.Contains(got, "@") {
		t.Error(got)
	}
	r.WantNothingKept()
}

func TestLateRecordIsLateEvenIfItsKeyFails(t *testing.T) {
	r := steptest.New(t, "{id: m, match: {by: {k: 1 / v}, within: 10ms, "+rising+"}}")
	r.Carried = 5
	add(r, 4, 0)
	if got := r.Close(); !strings.HasPrefix(got, "late: ") {
		t.Error(got)
	}
}

func TestUnwantedRecordsAreNotSent(t *testing.T) {
	r := newHarness(t, "within: 1s, sequence: [{as: a, when: v == 1}, {as: b, when: v == 2}]")
	add(r, 0, 3)
	r.WantNothingKept()
	r.SenderFloor = 5
	r.Want(5, "")
	add(r, 0, 3)
	if !strings.HasPrefix(r.Close(), "late: ") {
		t.Error("a late record went unreported")
	}
}

func TestLimitOnAttempts(t *testing.T) {
	r := newHarness(t, "within: 1s, sequence: [{as: a, when: v > 0}, {as: b, when: v == 2}]")
	for range 1002 {
		add(r, 0, 1)
	}
	add(r, 1, 2) // makes room for its own
	add(r, 2, 2)
	got := r.Close()
	if strings.Count(got, "too_large: ") != 2 || strings.Count(got, "1,2@1") != 1000 || !strings.HasSuffix(got, "2,2@2") {
		t.Errorf("%.400s", got)
	}
	r.WantNothingKept()
}

func TestBatchesAndRestartsChangeNothing(t *testing.T) {
	for _, options := range []string{rising, unmet, rising + ", overlap: false", unmet + ", overlap: false"} {
		var results []string
		for _, batch := range []int{3, 40, 5000} {
			r := newHarness(t, "within: 30ms, "+options)
			random := rand.New(rand.NewPCG(1, 2))
			var out []string
			for i := range 1500 {
				add(r, i+random.IntN(12), random.IntN(13)-6)
				if i%batch == 0 {
					out = append(out, strings.Fields(r.EndBatch(int64(i)))...)
					r.Restart(nil)
				}
			}
			results = append(results, strings.Join(append(out, strings.Fields(r.Close())...), " "))
			r.WantNothingKept()
		}
		if len(slices.Compact(results)) != 1 || len(results[0]) < 100 {
			t.Errorf("%s: %.200q", options, results)
		}
	}
}

func TestHotKeyIsLinear(t *testing.T) {
	for _, rows := range []int{3000, 30_000} {
		r := newHarness(t, "within: 1d, "+rising)
		for i := rows; i > 0; i-- {
			add(r, i, i)
		}
		if got := strings.Count(r.EndBatch(1<<40), "@"); got != rows-1 || r.Work > 15*rows || r.MostWork > 5000 {
			t.Errorf("%d rows: %d results, work %d, and %d at once", rows, got, r.Work, r.MostWork)
		}
		r.WantNothingKept()
	}
}

func TestQuietKeysNeedNoScan(t *testing.T) {
	r := newHarness(t, "within: 1s, "+rising)
	add(r, 0, 1)
	add(r, 1, 2)
	r.Want(5000, "1,2@1")
	if r.Scans != 0 {
		t.Errorf("%d scans", r.Scans)
	}
}

func TestFileErrors(t *testing.T) {
	const a = "{as: a, when: x}, "
	for sequence, want := range map[string]string{
		"":                           "sequence is empty",
		"{absent: x}":                "cannot start with",
		a + "{absent: x}, " + a:      "only the last",
		a + "{as: b, absent: x}":     "has no `as`",
		a + a:                        `named "a" too`,
		"{as: k, when: x}":           "from `by`",
		"{as: a}":                    "needs both",
		strings.Repeat(a, 17):        "the limit is 16",
		a + "{as: b, when: 'a.x >'}": "t.yaml:1:",
	} {
		_, err := topology.Parse("t.yaml", steptest.File(match("within: 1s, sequence: ["+sequence+"]")))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", sequence, err, want)
		}
	}
}

// FuzzDamage puts other bytes in the place of a row and of one entry. That may give an error, but no panic.
func FuzzDamage(f *testing.F) {
	for which := range uint8(5) {
		f.Add(which, []byte{1, 2, 1, 0, 3})
	}
	fields := &record.Fields{} // only their number matters
	for _, name := range []string{"k", "v", "a", "b"} {
		fields.Named(name)
	}
	f.Fuzz(func(t *testing.T, which uint8, damaged []byte) {
		r := newHarness(t, "within: 10ms, "+rising)
		add(r, 0, 1)
		r.Want(1, "")
		for i := range 9 {
			add(r, 1, i)
		}
		if err := r.Receiver.Receive(r.Key, damaged); err == nil && len(damaged) < 2 {
			t.Error("a row that is cut short was taken")
		}
		var keys [][]byte
		r.Scan(nil, nil, func(key, _ []byte) bool {
			keys = append(keys, slices.Clone(key))
			return true
		})
		r.Put(keys[int(which)%len(keys)], append([]byte{}, damaged...))
		env := step.Env{
			Fields: fields, Outputs: []step.Emit{func(*record.Record) {}}, Fail: func(*record.Record, step.Reason, error) {},
		}
		_ = r.Node.Step.(step.Keyed).Receiver(env, ahead{r.State}).Fire(2, r.Key)
	})
}

// ahead is a state whose watermark has passed everything.
type ahead struct{ step.State }

func (ahead) Watermark() int64 { return 100 }
