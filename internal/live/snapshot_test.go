package live

import (
	"context"
	"math"
	"testing"
	"time"
)

func TestReadiness(t *testing.T) {
	var r Readiness
	for i, step := range []struct {
		Standing
		want Hindrance
	}{
		{Standing{}, Joining},
		{Standing{Member: true, Warming: true}, WarmingUp},
		{Standing{Member: true, Unsettled: true}, Joining},
		{Standing{Member: true, Loading: true}, Restoring},
		{Standing{Member: true, LoadingTable: true}, LoadingTable},
		{Standing{Member: true, Untried: true}, Joining},
		{Standing{Member: true}, ""},
		{Standing{Member: true, Warming: true, Unsettled: true, Untried: true}, ""},
		{Standing{Member: true, Loading: true}, ""},
		{Standing{Member: true, Loading: true}, ""},
		{Standing{Member: true, Loading: true}, Restoring},
		{Standing{Member: true}, ""},
		{Standing{Member: true, Stalled: true}, Stalled},
		{Standing{}, Joining},
		{Standing{Member: true, Warming: true}, WarmingUp},
		{Standing{Member: true, Leaving: true}, Leaving},
	} {
		if got := r.Judge(step.Standing, time.Unix(int64(2*i), 0)); got != step.want {
			t.Errorf("step %d, %+v: got %q, want %q", i, step.Standing, got, step.want)
		}
	}
}

func TestHistoryIsBoundedAndNeverChanges(t *testing.T) {
	var r Recorder
	var early, s *Snapshot
	for second := range int64(2000) {
		s = &Snapshot{Lag: second, Load: Load{Workers: 2}}
		worked := min(second, 1980)
		r.Complete(s, Usage{At: time.Unix(second, 0), TurnSeconds: float64(worked), CommitSeconds: float64(worked) / 4, Read: 100 * worked})
		if second == 700 {
			early = s
		}
	}
	if want := (Load{Busy: 0.75, Turns: 0.5, Workers: 2, InputPerSecond: 100}); early.Load != want || s.Load != (Load{Workers: 2}) {
		t.Errorf("the load is %+v at work, and %+v at rest", early.Load, s.Load)
	}
	if len(s.History) != keptSamples || early.History[0].Lag != 102 || early.History[keptSamples-1].Lag != 700 {
		t.Errorf("%d samples at the end; the earlier ones now run from %v", len(s.History), early.History[0])
	}
}

func TestHistogram(t *testing.T) {
	var h Histogram
	for _, d := range []time.Duration{time.Millisecond, 30 * time.Millisecond, time.Minute} {
		h.Observe(d)
	}
	if b := h.Buckets(); b[0.001] != 1 || b[0.025] != 1 || b[0.05] != 2 || b[10] != 2 || h.Count != 3 || math.Abs(h.Seconds-60.031) > 1e-9 {
		t.Errorf("got %+v, %v", h, b)
	}
}

func TestOnlyStatusAsksForTheGroup(t *testing.T) {
	var b Board
	b.Show(&Snapshot{Live: true, Ready: true})
	if b.Snapshot(); b.Asked() {
		t.Error("Snapshot asked")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if s := b.Status(ctx); !s.Ready || !b.Asked() || b.Asked() {
		t.Error("Status should return what there is, and ask once")
	}
}
