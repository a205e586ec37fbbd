package cores

import (
	"testing"
	"time"
)

func TestFree(t *testing.T) {
	for _, c := range []struct {
		allowed, quota     int
		others, own, share float64
		want               int
	}{
		{4, 4, 0, 4, 0.5, 4}, // the process's own work takes none
		{4, 4, 0.4, 1, 0.5, 4},
		{4, 4, 0.6, 1, 0.5, 3},
		{4, 4, 0.6, 1, 0.8, 4},
		{4, 4, 2.4, 1, 0.5, 2},
		{64, 2, 30, 1, 0.5, 2},
		{2, 2, 2, 0, 0.5, 1},
	} {
		seconds := func(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }
		to := Sample{At: time.Unix(1, 0), Allowed: c.allowed, Quota: c.quota, All: seconds(c.others + c.own), Own: seconds(c.own)}
		if got := Free(Sample{At: time.Unix(0, 0)}, to, c.share); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

func TestTakeSeesThisProcess(t *testing.T) {
	if s, err := Take(); err != nil || s.Allowed < 1 || s.Quota < 1 || s.At.IsZero() {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestAPipelineThatGainsNothingRestsEverLonger(t *testing.T) {
	var trial Trial
	now := time.Unix(0, 0)
	try := func(bytes int64) {
		trial.Note(Work{100, time.Second}, false, now)
		trial.Note(Work{bytes / 2, trialTime / 2}, true, now)
		if !trial.Allows(now) {
			t.Fatal("judged too soon")
		}
		trial.Note(Work{bytes / 2, trialTime / 2}, true, now)
	}
	try(180)
	if !trial.Allows(now) {
		t.Fatal("a faster pipeline was refused")
	}
	for _, rest := range []time.Duration{firstRest, 2 * firstRest} {
		try(104)
		if trial.Allows(now.Add(rest-1)) || !trial.Allows(now.Add(rest)) {
			t.Fatalf("it did not rest for %v", rest)
		}
		now = now.Add(rest)
	}
}
