package interval

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// A move is a batch that ran for its interval and took p, and the interval that must follow, both in milliseconds.
type move struct {
	p, want float64
	phase   string
	backlog time.Duration
	cut     bool
}

func millis(x float64) time.Duration { return time.Duration(x * float64(ms)) }

func TestRules(t *testing.T) {
	const warm, steady = "warm-up", "steady"
	for name, moves := range map[string][]move{
		"A doubles again and again":  {{p: 45, want: 20, phase: warm}, {p: 45, want: 40, phase: warm}},
		"B grows by less each time":  {{p: 19, want: 18, phase: warm}, {p: 20, want: 29.52, phase: warm}},
		"A is tested after B":        {{p: 12, want: 18}, {p: 17, backlog: sec, want: 18}, {p: 40, want: 36}},
		"C holds, and then begins":   {{p: 19, want: 18}, {p: 9, backlog: sec, want: 18}, {p: 9, want: 20.25, phase: steady}},
		"groups of two":              {{p: 9, want: 11.25}, {p: 10, want: 11.25}, {p: 11, want: 11.81}, {p: 9, want: 10.125}},
		"no e after falling behind":  {{p: 9, want: 11.25}, {p: 16, want: 20}, {p: 24, want: 25}},
		"overshoot in the warm-up":   {{p: 30, want: 20}, {p: 30, want: 36}, {p: 60, want: 15}},
		"overshoot when steady":      {{p: 9, want: 11.25}, {p: 24, want: 30}, {p: 36, want: 37.5}, {p: 50, want: 22.5}, {p: 16, want: 18}},
		"overshoot ends a group":     {{p: 9, want: 11.25}, {p: 24, want: 30}, {p: 70, want: 10}, {p: 9.6, want: 10.8}},
		"a narrow miss is noise":     {{p: 11, want: 18}, {p: 22, want: 29.52}},
		"no overshoot if one kept":   {{p: 9, want: 11.25}, {p: 40, want: 50}},
		"no longer than ten commits": {{p: 9, want: 11.25}, {p: 500, want: 80}},
		"which ends the warm-up":     {{p: 99, want: 20}, {p: 99, want: 40}, {p: 99, want: 80}, {p: 99, want: 80, phase: steady}},
		"a cut batch says nothing":   {{p: 19, want: 18}, {p: 900, cut: true, want: 18}, {p: 20, want: 29.52}},
		"but its backlog does":       {{p: 9, cut: true, backlog: sec, want: 10, phase: "backlog"}, {p: 9, cut: true, want: 10, phase: warm}},
		"a little waits at any time": {{p: 9, backlog: 4 * ms, want: 11.25, phase: steady}},
	} {
		c := New(Defaults())
		for i, m := range moves {
			d := c.Observe(Batch{Span: c.Decision().Interval, Commit: 8 * ms, Demand: millis(m.p - 8), Backlog: m.backlog, Cut: m.cut})
			if !near(d.Interval, millis(m.want), 0.001) || m.phase != "" && d.Phase != m.phase || d != c.Decision() {
				t.Errorf("%s, batch %d: got %+v, want %v ms %s", name, i+1, d, m.want, m.phase)
				break
			}
		}
	}
}

func TestWorkDuringACommitCountsOnce(t *testing.T) {
	for overlap, want := range map[time.Duration]time.Duration{0: 18 * ms, 4 * ms: millis(11.25), 8 * ms: millis(11.25)} {
		b := Batch{Span: 10 * ms, Commit: 9 * ms, Overlap: overlap, Demand: 4 * ms}
		if d := New(Defaults()).Observe(b); !near(d.Interval, want, 0.001) {
			t.Errorf("%+v: got %+v, want %v", b, d, want)
		}
	}
}

func TestDemandIsRescaledToTheInterval(t *testing.T) {
	for _, b := range []Batch{{Span: 5 * ms, Demand: 3 * ms}, {Span: sec, Demand: 600 * ms}, {Demand: 6 * ms}} {
		b.Commit = 8 * ms
		if d := New(Defaults()).Observe(b); d.Interval != 18*ms {
			t.Errorf("%+v: got %+v, want one step of growth", b, d)
		}
	}
	if d := New(Defaults()).Observe(Batch{Span: 5 * time.Hour, Demand: sec, Commit: 8 * ms}); d.Phase != "steady" {
		t.Errorf("after hours of idleness: %+v", d)
	}
}

func TestAWarmUpThatStallsEnds(t *testing.T) {
	s := Defaults()
	s.Growth = 0.5
	c := New(s)
	for range 6 {
		span := c.Decision().Interval
		c.Observe(Batch{Span: span, Commit: 8 * ms, Demand: span * 8 / 10})
	}
	if d := c.Decision(); d.Phase != "steady" {
		t.Errorf("got %+v", d)
	}
}

func TestAWarmUpEndsAtTheMost(t *testing.T) {
	s := Defaults()
	s.Max = 15 * ms
	if d := New(s).Observe(Batch{Commit: 50 * ms}); d.Interval != s.Max || d.Phase != "steady" {
		t.Errorf("got %+v", d)
	}
}

func TestOnlyALastingChangeMovesTheCommitCost(t *testing.T) {
	var c commitCost
	for i, took := range []time.Duration{8, 900, 8, 8, 0, 8, 8, 8, 8, 8, 50, 50, 50, 50} {
		c.add(took)
		if c.fixed() != 8 {
			t.Fatalf("after %d commits: %d", i+1, c.fixed())
		}
	}
	c.add(50)
	if c.fixed() != 50 {
		t.Errorf("after five slow commits: %d", c.fixed())
	}
}

func TestLimits(t *testing.T) {
	c := New(Defaults())
	b := Batch{Span: 10 * ms, Work: sec, Commit: 8 * ms, Backlog: time.Hour, Records: 1, Cut: true}
	for range 20 {
		if d := c.Observe(b); d.Limit != sec/16 {
			t.Fatalf("cut batches: got %+v, want the first limit", d)
		}
	}
	b.Cut = false
	for _, best := range []time.Duration{sec, 125 * ms, 500 * ms} { // what was learnt must give way
		chosen := 0
		for i := range 400 {
			limit := c.Decision().Limit
			if i >= 300 && limit == best {
				chosen++
			}
			b.Records = int64(1e6 / (1 + math.Abs(math.Log2(float64(limit)/float64(best)))))
			c.Observe(b)
		}
		if chosen < 75 {
			t.Errorf("%v is best, and was chosen %d times in 100", best, chosen)
		}
	}
}

func TestAShorterLimitMustBeClearlyBetter(t *testing.T) {
	c := New(Defaults())
	b := Batch{Span: 10 * ms, Work: sec, Commit: 8 * ms, Backlog: time.Hour}
	for i := range 1000 {
		limit := c.Decision().Limit
		b.Records = int64(limit)
		if i >= 50 { // once at the top, it meets a gain that noise could explain
			b.Records = int64(float64(sec) * (1.05 - 0.05*limit.Seconds()))
		}
		c.Observe(b)
	}
	if c.limits.best != 0 {
		t.Errorf("the limit has come down to %v", c.limits.rungs[c.limits.best].limit)
	}
}

func TestAShortBacklogKeepsTheLimitShort(t *testing.T) {
	for backlog, want := range map[time.Duration]time.Duration{sec / 2: 250 * ms, 3 * sec: 500 * ms, time.Hour: sec} {
		c := New(Defaults())
		longest := time.Duration(0)
		for range 50 {
			limit := c.Decision().Limit
			longest = max(longest, c.Observe(Batch{Span: limit, Work: limit, Commit: 8 * ms, Backlog: backlog, Records: int64(limit)}).Limit)
		}
		if longest != want {
			t.Errorf("with a backlog of %v the limit reached %v, want %v", backlog, longest, want)
		}
	}
}

func TestAnyBatchLeavesTheDecisionInBounds(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	some := func() time.Duration { return time.Duration(rng.Int64() >> rng.IntN(64)) }
	for i := range 500 {
		s := Defaults()
		s.Min = max(some(), 1)
		s.Max = max(s.Min, some())
		if i == 0 {
			s.Max = math.MaxInt64
		}
		c := New(s)
		for range 100 {
			b := Batch{some(), some(), some(), some(), some(), some(), int64(some()), rng.IntN(5) == 0}
			d := c.Observe(b)
			if d.Interval < s.Min || d.Limit < d.Interval || d.Limit > s.Max || (d.Phase == "fixed") != (s.Min == s.Max) {
				t.Fatalf("%+v, after %+v: %+v", s, b, d)
			}
		}
	}
}

func TestCheck(t *testing.T) {
	for flag, faults := range map[string][]func(*Settings){
		"--batch-min":         {func(s *Settings) { s.Min = 0 }},
		"--batch-max":         {func(s *Settings) { s.Max = ms }},
		"--batch-utilization": {func(s *Settings) { s.Utilization = 0 }, func(s *Settings) { s.Utilization = math.NaN() }},
		"--batch-shrink":      {func(s *Settings) { s.Shrink = s.Utilization }, func(s *Settings) { s.Shrink = 1 }},
		"--batch-growth":      {func(s *Settings) { s.Growth = 0.49 }, func(s *Settings) { s.Growth = 1.01 }, func(s *Settings) { s.Growth = math.NaN() }},
		"--batch-backoff":     {func(s *Settings) { s.Backoff = 0 }, func(s *Settings) { s.Backoff = 1 }},
	} {
		for _, fault := range faults {
			s := Defaults()
			fault(&s)
			if err := s.Check(); err == nil || !strings.HasPrefix(err.Error(), flag+" is ") {
				t.Errorf("%+v: got %v, want an error about %s", s, err, flag)
			}
		}
	}
	for _, s := range []Settings{Defaults(), {ms, ms, 0.1, 0.2, 0.5, 0.9}, {ms, sec, 0.8, 0.9, 1, 0.1}} {
		if err := s.Check(); err != nil {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

func TestWeigh(t *testing.T) {
	const year = 365 * 24 * time.Hour
	for name, c := range map[string]struct {
		tasks           []Task
		demand, backlog time.Duration
		records         int64
	}{
		"no tasks":            {},
		"kept up":             {[]Task{{100, 100, 0, 10 * ms}}, 10 * ms, 0, 100},
		"overload":            {[]Task{{300, 100, 200, 10 * ms}}, 30 * ms, 20 * ms, 100},
		"preloaded":           {[]Task{{0, 100, 1000, 10 * ms}}, 0, 100 * ms, 100},
		"each by its own":     {[]Task{{1000, 1000, 0, 5 * ms}, {2, 1, 4, 5 * ms}}, 15 * ms, 20 * ms, 1001},
		"side by side":        {[]Task{{100, 100, 0, 10 * ms}, {100, 100, 100, 10 * ms}}, 10 * ms, 5 * ms, 200},
		"timers only":         {[]Task{{0, 0, 0, 10 * ms}}, 10 * ms, 0, 0},
		"offsets that shrank": {[]Task{{-5, 100, -5, 10 * ms}}, 0, 0, 100},
		"no overflow":         {[]Task{{math.MaxInt64, 1, math.MaxInt64, 10 * ms}}, year, year, 1},
	} {
		b := Batch{Work: 10 * ms}
		b.Weigh(c.tasks)
		if b.Demand != c.demand || b.Backlog != c.backlog || b.Records != c.records {
			t.Errorf("%s: got %+v", name, b)
		}
	}
}
