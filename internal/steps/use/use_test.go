package use_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

type (
	ctx = operator.Context
	rec = operator.Record
)

func newHarness(t testing.TB, siblings string, op operator.Operator) *steptest.Harness {
	t.Helper()
	definition := operator.Define("op", func(struct{}) (operator.Operator, error) { return op, nil })
	plan, err := topology.Parse("t.yaml", steptest.File("{id: u, use: op, "+siblings+"}"), definition)
	if err != nil {
		t.Fatal(err)
	}
	return steptest.Of(t, plan)
}

// does is an operator that returns no error.
func does(f func(ctx, rec)) operator.Func {
	return func(c ctx, r rec) error {
		f(c, r)
		return nil
	}
}

func TestReadsFields(t *testing.T) {
	var got string
	r := newHarness(t, "", operator.Func(func(_ ctx, r rec) error {
		for _, name := range []string{"big", "whole", "half", "huge", "s", "absent"} {
			got += fmt.Sprintln(r.Int(name))
		}
		got += fmt.Sprintln(r.Float("half")) + fmt.Sprintln(r.Text("s")) + fmt.Sprintln(r.Text("big")) + fmt.Sprintln(r.Bool("b"))
		r.Set("half", 1)
		var all struct{ Huge, Half any }
		err := r.Decode(&all)
		got += fmt.Sprint(all)
		return err
	}))
	r.Add(0, `{"big":9007199254740993,"whole":7.0,"half":7.5,"huge":123456789012345678901,"s":"a\nb","b":true}`)
	const want = "9007199254740993 true\n7 true\n0 false\n0 false\n0 false\n0 false\n7.5 true\na\nb true\n false\ntrue true\n{123456789012345678901 1}"
	r.Want(0, "")
	if got != want {
		t.Errorf("got %q", got)
	}
}

func TestChangesAndMakesRecords(t *testing.T) {
	r := newHarness(t, "", does(func(c ctx, r rec) {
		key, _ := r.Key()
		header, _ := r.Header("h")
		r.Set("b", []string{key + "<" + header})
		r.Set("new", nil)
		r.Drop("a")
		c.Emit(r)
		r.SetKey("other")
		r.SetHeader("h", "2")
		r.SetTime(r.Time().Add(time.Second))
		c.Emit(r)
		c.Emit(c.New(map[string]int{"n": 1}))
		c.Emit(c.New(nil))
	}))
	r.Format = func(out *record.Record) string {
		return fmt.Sprintf("%s/%s/%s/%d/%d", out.AppendJSON(nil), out.RawKey, out.Headers, out.Time, out.Place[3])
	}
	r.AddMessage("in", 5, &record.Message{Key: []byte("k"), Value: []byte(`{"a":1,"b":2,"c":1.50}`), Headers: []record.Header{{Name: "h", Value: []byte("1")}}})
	r.AddMessage("in", 5, &record.Message{})
	const edited = `{"b":["k<1"],"c":1.50,"new":null}`
	r.Want(0, edited+"/k/[{h 1}]/5/0 "+edited+`/other/[{h 2}]/1005/1 {"n":1}/k/[{h 1}]/5/2 {}/k/[{h 1}]/5/3`)
	if r.Skipped != 1 {
		t.Error("the tombstone was not skipped")
	}
}

func TestDecimalsStayDecimal(t *testing.T) {
	op := operator.Define("op", func(struct{}) (operator.Operator, error) {
		return operator.Func(func(c ctx, r rec) error {
			r.Set("done", true)
			c.Emit(r)
			return r.Decode(new(any))
		}), nil
	})
	plan, err := topology.Parse("t.yaml", steptest.File(
		"{loop: {while: done == null, steps: [{set: {d: decimal(d)}}, {use: op}, {set: {d: d * 3}}]}}"), op)
	if err != nil {
		t.Fatal(err)
	}
	r := steptest.Of(t, plan)
	r.Add(0, `{"d":"0.1"}`)
	r.Want(0, `{"d":0.3,"done":true}`)
}

type timed struct {
	operator.Func
	timer func(ctx, string, rec) error
}

func (t timed) Timer(c ctx, name string, r rec) error { return t.timer(c, name, r) }

func TestFailedCallLeavesNoTrace(t *testing.T) {
	repeat := func(n int, f func(ctx, rec, string)) operator.Func {
		return does(func(c ctx, r rec) {
			for i := range n {
				f(c, r, fmt.Sprint(i))
			}
		})
	}
	for want, fail := range map[string]operator.Func{
		"operator op: no luck":      func(ctx, rec) error { return errors.New("no luck") },
		"panic at use_test.go":      does(func(_ ctx, r rec) { _ = r.(fmt.Stringer) }),
		"unsupported value: NaN":    does(func(_ ctx, r rec) { r.Set("x", math.NaN()) }),
		"not of this call":          does(func(c ctx, _ rec) { c.Emit(nil) }),
		"from the record's own":     does(func(_ ctx, r rec) { r.SetTime(r.Time().Add(-time.Second)) }),
		"derive the time":           does(func(c ctx, _ rec) { c.SetTimer("t", time.Time{}) }),
		"split it into several":     does(func(c ctx, _ rec) { c.Put("e", make([]byte, 1<<20)) }),
		"the limit is 256":          does(func(c ctx, _ rec) { c.Get(strings.Repeat("n", 257)) }),
		"limit of 10000 records":    repeat(10_000, func(c ctx, r rec, _ string) { c.Emit(r) }),
		"limit of 16 MiB":           repeat(17, func(c ctx, _ rec, _ string) { c.Emit(c.New(strings.Repeat("x", 1<<20))) }),
		"limit of 1000 changes":     repeat(1000, func(c ctx, _ rec, name string) { c.Put(name, nil) }),
		"limit of 1000 fields":      repeat(1001, func(_ ctx, r rec, name string) { r.Drop(name) }),
		"limit of 64 timers for on": repeat(64, func(c ctx, r rec, name string) { c.SetTimer(name, r.Time()) }),
	} {
		r := newHarness(t, "by: k", timed{Func: func(c ctx, r rec) error {
			c.Put("entry", []byte("x"))
			c.SetTimer("timer", r.Time())
			c.Emit(r)
			return fail(c, r)
		}})
		r.Add(0, `{"k":1}`)
		if len(r.Out) != 1 || !strings.HasPrefix(r.Out[0], "eval: ") || !strings.Contains(r.Out[0], want) {
			t.Errorf("got %.200q, want %s", r.Out, want)
		}
		r.WantNothingKept()
	}
}

func TestMisuse(t *testing.T) {
	op := does(func(c ctx, r rec) { c.SetTimer("t", r.Time()) })
	for siblings, want := range map[string]string{"": "only a step with `by`", "by: []": "need the method Timer"} {
		r := newHarness(t, siblings, op)
		r.Add(0, "{}")
		if !strings.Contains(r.Close(), want) {
			t.Errorf("no %q", want)
		}
	}
}

const count operator.Entry[int] = "count"

// bursts counts records until 10 ms pass without one.
var bursts = timed{
	func(c ctx, r rec) error {
		n, err := count.Get(c)
		c.SetTimer("end", r.Time().Add(10*time.Millisecond))
		return errors.Join(err, count.Put(c, n+1))
	},
	func(c ctx, name string, r rec) error {
		n, err := count.Get(c)
		count.Delete(c)
		key, _ := r.Key()
		r.Set(name, fmt.Sprintf("%s:%d@%d/%d", key, n, r.Time().UnixMilli(), len(c.Get("count"))))
		c.Emit(r)
		return err
	},
}

func TestTimersDoNotDependOnBatches(t *testing.T) {
	for _, batch := range []int{1, 2, 100} {
		r := newHarness(t, "by: k", bursts)
		var out []string
		for i, at := range []int64{0, 5, 20, 21, 22, 40, 41} {
			r.Add(at, fmt.Sprintf(`{"k":%q}`, "aabaaba"[i:i+1]))
			r.Carried = at
			if (i+1)%batch == 0 {
				out = append(out, r.EndBatch(at))
				r.Restart(nil)
			}
		}
		got := strings.Join(strings.Fields(strings.Join(append(out, r.Close()), " ")), " ")
		// b's second record moves its timer, since no watermark before it had reached that.
		const want = `{"k":"a","end":"a:2@15/0"} {"k":"a","end":"a:2@32/0"} {"k":"b","end":"b:2@50/0"} {"k":"a","end":"a:1@51/0"}`
		if got != want {
			t.Errorf("batches of %d: %s", batch, got)
		}
		r.WantNothingKept()
	}
}

func TestTimerBehindTheWatermark(t *testing.T) {
	r := newHarness(t, "by: k", bursts)
	r.Carried = 100
	r.Add(0, `{"k":1}`)
	r.Want(99, "")
	r.Want(100, `{"k":1,"end":"1:1@100/0"}`)
}

func TestTimersThatSetTimers(t *testing.T) {
	ticking := func(period time.Duration) *steptest.Harness {
		r := newHarness(t, "by: k", timed{does(func(c ctx, r rec) { c.SetTimer("tick", r.Time()) }), func(c ctx, name string, r rec) error {
			c.SetTimer(name, r.Time().Add(period))
			c.Emit(c.New(r.Time().UnixMilli()))
			return nil
		}})
		r.Add(0, "{}")
		return r
	}
	r := ticking(10 * time.Millisecond)
	r.Want(25, "0 10 20")
	if r.Close() != "30" {
		t.Error("closing did not fire the last timer once")
	}
	r.WantNothingKept()
	r = ticking(0)
	if !strings.Contains(r.EndBatch(25), "would never end") {
		t.Error("a timer was set to its own deadline")
	}
	r.WantNothingKept()
}

type params struct {
	MaxGap  time.Duration
	UserIDs []uint8
	Rates   map[string]float64
	Pattern *regexp.Regexp
	Inner   struct{ On bool }
	Named   string `yaml:"as"`
	Level   int8
	Odd     chan int
}

func TestParams(t *testing.T) {
	var built []params
	ops := []operator.Definition{
		operator.Define("op", func(p params) (operator.Operator, error) {
			built = append(built, p)
			if p.Level < 0 {
				return nil, errors.New("level is negative")
			}
			return bursts, nil
		}),
		operator.Define("bare", func(struct{}) (operator.Operator, error) { panic("broken") }),
	}
	plan, err := topology.Parse("t.yaml", steptest.File(
		"{use: op, params: {max_gap: 2d, user_ids: [1, 255], rates: {eur: 1.5}, pattern: a+, inner: {on: true}, as: x, level: 3}}"), ops...)
	if err != nil {
		t.Fatal(err)
	}
	steptest.Of(t, plan).Add(0, "{}")
	built[0].Rates["eur"] = 0
	built[0].UserIDs[0] = 0
	want := params{48 * time.Hour, []uint8{1, 255}, map[string]float64{"eur": 1.5}, regexp.MustCompile("a+"), struct{ On bool }{true}, "x", 3, nil}
	if len(built) != 2 || !reflect.DeepEqual(built[1], want) {
		t.Errorf("got %+v", built)
	}

	for step, want := range map[string]string{
		"use: op, params: {max_gab: 1s}":       `:1:\d+: unknown key "max_gab".*max_gap`,
		"use: op, params: {level: 200}":        "from -128 to 127",
		"use: op, params: {user_ids: [256]}":   "from 0 to 255",
		"use: op, params: {rates: {a: x}}":     "write a number",
		"use: op, params: {pattern: (}":        "missing closing",
		"use: op, params: {odd: 1}":            "Go chan int",
		"use: op, params: {level: -1}":         "operator op: level is negative",
		"use: bare, params: {a: 1}":            "takes no parameters",
		"use: bare":                            "panic at use_test.go.*broken",
		"use: other":                           "has op and bare.*cmd.Main",
		"use: op, by: k":                       "add id",
		"filter: a, params: {}":                "goes with use",
		"id: a, aggregate: {fields: }, by: k,": "indent it",
	} {
		if _, err := topology.Parse("t.yaml", steptest.File("{"+step+"}"), ops...); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%s: got %v, want %s", step, err, want)
		}
	}
}

// FuzzDamage puts other bytes in the place of a row, a head and a timer. That may give an error, but no panic.
func FuzzDamage(f *testing.F) {
	f.Add([]byte{1, 1, 0, 1, 'x', 2})
	f.Add([]byte{'h', 0})
	f.Fuzz(func(t *testing.T, damaged []byte) {
		r := newHarness(t, "by: k", bursts)
		r.Add(0, `{"k":1}`)
		if err := r.Receiver.Receive(r.Key, damaged); err == nil && len(damaged) < 2 {
			t.Error("a row that is cut short was taken")
		}
		_ = r.Receiver.Fire(0, damaged)
		r.Put(r.Key, append([]byte{}, damaged...))
		_ = r.Receiver.Receive(r.Key, r.Row)
		_ = r.Receiver.Fire(0, append(r.Key, damaged...))
	})
}
