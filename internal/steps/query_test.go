package steps_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

// feed gives a harness batches of records out of order, some late, and returns all that came out.
func feed(r *steptest.Harness, seed uint64, between func()) (out string) {
	random := rand.New(rand.NewPCG(seed, 1))
	watermark := int64(-60)
	for range 1 + random.IntN(8) {
		for range random.IntN(12) {
			r.Carried = watermark
			r.Add(watermark-3+random.Int64N(70), fmt.Sprintf(`{"k":%q,"v":%d}`, "ab"[random.IntN(2):][:1], random.IntN(9)))
		}
		watermark += random.Int64N(25)
		out += r.EndBatch(watermark) + "\n"
		between()
	}
	return out
}

var windowMembers = regexp.MustCompile(`,"\$window_start":-?\d+,"\$window_end":-?\d+`)

func TestQueryShowsWhatClosingEmitsAndChangesNothing(t *testing.T) {
	const fields = "fields: {n: count(), s: sum(v), d: count_distinct(v), c: collect(v), l: last(v)}"
	aggregate := func(window string) string { return "aggregate: {by: k, " + fields + ", window: " + window + "}" }
	for _, c := range []struct {
		step, reference string // the reference emits at the close what the step holds
		extra           bool   // the answer may end with a row that closing does not emit
	}{
		{step: aggregate("{tumbling: 10ms}")},
		{step: aggregate("{tumbling: 10ms}, emit: updates"), reference: aggregate("{tumbling: 10ms}")},
		{step: aggregate("{hopping: 33ms, every: 5ms}")},
		{step: aggregate("{hopping: 33ms, every: 5ms}, emit: updates"), reference: aggregate("{hopping: 33ms, every: 5ms}")},
		{step: aggregate("{session: 9ms}")},
		{step: aggregate("{sliding: 20ms}"), extra: true},
		{step: aggregate("{count: 3}"), extra: true},
		{step: "top: {by: k, n: 3, highest: v, window: {tumbling: 20ms}}"},
		{step: "top: {by: k, n: 3, highest: v, window: {hopping: 33ms, every: 5ms}}"},
	} {
		t.Run(c.step, func(t *testing.T) {
			rows := 0
			for seed := range uint64(20) {
				asked := steptest.New(t, "{id: s, "+c.step+"}")
				quiet := steptest.New(t, "{id: s, "+c.step+"}")
				if got, want := feed(asked, seed, func() { asked.Held("a") }), feed(quiet, seed, func() {}); got != want {
					t.Fatalf("seed %d: with queries it emits\n%s\nand without\n%s", seed, got, want)
				}
				if c.reference != "" {
					quiet = steptest.New(t, "{id: s, "+c.reference+"}")
					feed(quiet, seed, func() {})
				}
				got := strings.Fields(windowMembers.ReplaceAllString(asked.Held("a"), ""))
				want := slices.DeleteFunc(strings.Fields(quiet.Close()), func(row string) bool { return !strings.Contains(row, `"k":"a"`) })
				rows += len(want)
				if c.extra && len(got) == len(want)+1 {
					got = got[:len(want)]
				}
				if !slices.Equal(got, want) {
					t.Fatalf("seed %d: the query shows\n%s\nand closing emits\n%s", seed, got, want)
				}
			}
			if rows < 20 {
				t.Errorf("only %d rows were compared", rows)
			}
		})
	}
}

func TestQueryOfARunningAggregate(t *testing.T) {
	r := steptest.New(t, "{id: s, aggregate: {by: k, ttl: 10ms, fields: {c: collect(v), m: max(v)}}}")
	r.Add(0, `{"k":"a","v":1.50}`)
	r.Add(1, `{"k":"a","v":12345678901234567890}`)
	r.WantHeld("a", r.EndBatch(1))
	r.WantHeld("b", "")
	r.Add(2, `{"k":"a","v":"x"}`)
	r.EndBatch(10)
	r.WantHeld("a", `{"k":"a","c":[1.50,12345678901234567890,"x"],"$error":"m: cannot compare values of different types, such as text and numbers; convert them to one"}`)
	r.Want(12, "gone")
	r.WantHeld("a", "")
}

func TestQueryOfWindowsThatCloseWithoutAResult(t *testing.T) {
	r := steptest.New(t, "{id: s, aggregate: {window: {count: 3}, fields: {n: count()}}}")
	r.Add(1, `{}`)
	r.Add(7, `{}`)
	r.Want(5, "")
	r.WantHeld("", `{"window_start":1,"window_end":7,"n":2}`)

	r = steptest.New(t, "{id: s, aggregate: {window: {sliding: 10ms}, fields: {n: count()}}}")
	r.Add(1, `{}`)
	r.EndBatch(2)
	r.Add(7, `{}`)
	r.WantHeld("", r.EndBatch(16))
	r.Want(17, "")
	r.WantHeld("", "")
}

func TestQueryOfTheOtherKinds(t *testing.T) {
	r := steptest.New(t, "{id: s, lookup: {table: t, key: k, as: row}}", "t: {table: true}")
	r.AddMessage("t", 0, &record.Message{Key: []byte(`["x",7]`), Value: []byte(`{"id":"x", "n":7, "price":1.50}`)})
	r.WantHeld(`["x",7]`, `{"id":"x", "n":7, "price":1.50}`)
	r.WantHeld(`["x",8]`, "")

	r = steptest.New(t, "{id: s, dedupe: {by: k, within: 10ms}}")
	r.Add(3, `{"k":7}`)
	r.WantHeld("7", `{"k":7,"$last_kept":3}`)
	r.EndBatch(23)
	r.WantHeld("7", "")

	r = steptest.New(t, "{id: s, top: {by: k, n: 1, highest: v, window: {tumbling: 10ms}}}")
	r.Add(13, `{"k":7,"v":1}`)
	r.EndBatch(0)
	r.WantHeld("7", `{"k":7,"v":1,"rank":1,"$window_start":10,"$window_end":20}`)

	r = steptest.New(t, "{id: s, from: in, join: {with: other, key: k, within: 10ms, as: o}}", "other: {}")
	r.AddTo("other", 1, `{"k":"7"}`)
	r.Add(5, `{"k":7}`)
	r.WantHeld("7", `{"from":{"k":7},"time":5} {"with":{"k":"7"},"time":1}`)
	r.EndBatch(12)
	r.WantHeld("7", `{"from":{"k":7},"time":5}`)

	r = steptest.New(t, "{id: s, match: {by: k, within: 100ms, sequence: [{as: a, when: v == 1}, {as: b, when: v == 2}]}}")
	r.Add(1, `{"k":7,"v":1}`)
	r.Add(9, `{"k":7,"v":2}`)
	r.Want(5, "")
	r.WantHeld("7", `{"attempt":{"k":7,"a":{"k":7,"v":1},"b":null},"deadline":101} {"waiting":{"k":7,"v":2},"time":9}`)
	for range 20 {
		r.Add(10, `{"k":7,"v":2}`)
	}
	r.EndBatch(5)
	if len(r.Ask([]byte("7")).Rows) != 22 {
		t.Errorf("want an attempt and 21 records, got %s", r.Held("7"))
	}
}

type notes struct{}

func (notes) Process(c operator.Context, r operator.Record) error {
	c.Put("name", []byte("é"))
	c.Put("raw", []byte{0xff})
	c.SetTimer("soon", r.Time().Add(5e6))
	return nil
}

func (notes) Timer(operator.Context, string, operator.Record) error { return nil }

func TestQueryOfAnOperator(t *testing.T) {
	definition := operator.Define("op", func(struct{}) (operator.Operator, error) { return notes{}, nil })
	plan, err := topology.Parse("t.yaml", steptest.File("{id: s, use: op, by: k}"), definition)
	if err != nil {
		t.Fatal(err)
	}
	r := steptest.Of(t, plan)
	r.Add(1, `{"k":"a"}`)
	r.WantHeld("a", `{"timer":"soon","deadline":6} {"entry":"name","text":"é"} {"entry":"raw","base64":"/w=="}`)
}

func TestLongAnswersAreCutBetweenRightRows(t *testing.T) {
	for _, window := range []string{"tumbling: 1ms", "hopping: 4ms, every: 1ms", "session: 1ms", "sliding: 5ms", "count: 1"} {
		r := steptest.New(t, "{id: s, aggregate: {window: {"+window+"}, fields: {n: count()}}}")
		for i := range int64(step.MaxAnswerRows + 200) {
			r.Add(2*i, `{}`)
		}
		r.EndBatch(-10)
		answer := r.Ask(nil)
		held := r.Held("")
		if !answer.Truncated || len(answer.Rows) != step.MaxAnswerRows || !strings.HasPrefix(r.Close(), held) {
			t.Errorf("%s: got %d rows, truncated %t; want the first %d results", window, len(answer.Rows), answer.Truncated, step.MaxAnswerRows)
		}
	}
}

func TestASinksKeyFindsItsGroup(t *testing.T) {
	values := []string{
		`7`, `"7"`, `7.0`, `"7.0"`, `-0.0`, `true`, `"true"`, `null`, `"null"`, `""`, `" 7"`, `"\"7\""`, `0.1`, `1e300`, `1e-300`, `9007199254740993`,
		`123456789012345678901234567890`, `0.12345678901234567890123`, `"0.12345678901234567890123"`, `{"b":1.50,"a":["\\",2e0,"3"]}`, `[]`, `"[]"`, `"é\n"`,
	}
	for _, by := range []string{"k", "[k, j]", `{k: "[k, decimal(j)]"}`, `{k: decimal(j)}`} {
		r := steptest.New(t, "{id: s, aggregate: {by: "+by+", fields: {n: count()}}}")
		for i, v := range values {
			r.Add(0, fmt.Sprintf(`{"k":%s,"j":"0.1234567890123456789012%d"}`, v, i%2))
		}
		var results [][2][]byte
		r.Format = func(result *record.Record) string {
			key := slices.Clone(result.RawKey)
			if step.ResemblesNullKey(string(key)) { // as a sink writes it
				key = fmt.Appendf(nil, `"%s"`, key)
			}
			results = append(results, [2][]byte{key, result.AppendJSON(nil)})
			return ""
		}
		if out := r.EndBatch(0); len(results) < 2 {
			t.Fatalf("by %s: %s", by, out)
		}
		for _, result := range results {
			var want []string
			for _, other := range results {
				if (other[0] == nil) == (result[0] == nil) && slices.Equal(other[0], result[0]) {
					want = append(want, string(other[1]))
				}
			}
			var got []string
			for _, row := range r.Ask(result[0]).Rows {
				got = append(got, string(row))
			}
			slices.Sort(got)
			if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("by %s, the key %q finds %s, want %s", by, result[0], got, want)
			}
		}
	}
}

func FuzzReadings(f *testing.F) {
	for _, seed := range []string{`7`, ` 1e999999999 `, `["ABE",7]`, `[{"a":-1.5e3},"\\"]`, `[`, "\x01"} {
		f.Add([]byte(seed), uint8(1), false)
		f.Add([]byte(seed), uint8(2), false)
		f.Add([]byte(seed), uint8(1), true)
	}
	f.Fuzz(func(t *testing.T, key []byte, parts uint8, byText bool) {
		readings, err := step.Readings(step.Traits{Key: make([]*expr.Expr, parts%4), ByText: byText, Updates: parts&4 != 0}, parts&8 != 0, key)
		if (err == nil) == (len(readings) == 0) {
			t.Fatalf("%d readings and the error %v", len(readings), err)
		}
		for _, reading := range readings {
			group := make(step.Group, parts%4)
			if rest, err := group.Read(append([]byte{0, 0}, reading.Key...)); !byText && (err != nil || len(rest) > 0) {
				t.Fatalf("%q is no group's key: %v", reading.Key, err)
			}
			for _, v := range group {
				if !byText && !json.Valid(v.AppendJSON(nil)) {
					t.Fatalf("%q is no JSON", v.AppendJSON(nil))
				}
			}
		}
	})
}
