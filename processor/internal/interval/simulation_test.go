package interval

import (
	"math"
	"testing"
	"time"
)

const seeds = 5

func near(got, want time.Duration, share float64) bool {
	return math.Abs(float64(got-want)) <= share*float64(want)
}

// balance solves t = (commit + load * t) * e / rho for the defaults, within their bounds at a commit of 8 ms.
func balance(load float64) time.Duration {
	return min(max(time.Duration(float64(9*ms)/(1-1.125*load)), 10*ms), 80*ms)
}

func TestSettlesWithinTwentyBatchesOfAStep(t *testing.T) {
	loads := []float64{0.6, 0.05, 0.6, 0.85, 0.3, 0.75, 0.01, 0.85, 0.6}
	for seed := range uint64(1 + seeds) {
		noise := 0.15 * float64(min(seed, 1)) // the first run has none
		h := world{length: 45 * sec, load: levels(5*sec, loads...), noise: noise, seed: seed}.run(t, Defaults())
		for i, load := range loads {
			from := time.Duration(i) * 5 * sec
			steps := h.between(from, from+5*sec)[20:]
			if _, median, _ := intervals(steps[:20]); !near(median, balance(load), 0.35) {
				t.Errorf("seed %d, step %d to %v: the median is %v, want about %v", seed, i, load, median, balance(load))
			}
			for _, s := range steps {
				if noise == 0 && (!near(s.under.Interval, balance(load), 0.15) || s.under.Phase != "steady") {
					t.Fatalf("step %d to %v: %+v at %v, want %v", i, load, s.under, s.end, balance(load))
				}
			}
		}
	}
}

func TestFollowsAChangingLoad(t *testing.T) {
	for name, load := range map[string]func(time.Duration) float64{
		"ramp up":   func(at time.Duration) float64 { return 0.01 + 0.035*at.Seconds() },
		"ramp down": func(at time.Duration) float64 { return 0.72 - 0.035*at.Seconds() },
		"slow sine": func(at time.Duration) float64 { return 0.4 + 0.35*math.Sin(at.Seconds()) },
		"fast sine": func(at time.Duration) float64 { return 0.4 + 0.35*math.Sin(10*at.Seconds()) },
		"bursts": func(at time.Duration) float64 {
			if at%(2*sec) < 50*ms {
				return 5
			}
			return 0.05
		},
	} {
		for seed := range uint64(2) {
			w := world{length: 20 * sec, load: load, noise: 0.15, seed: seed}
			auto := w.run(t, Defaults()).p99(0, w.length)
			for _, d := range []time.Duration{10 * ms, 100 * ms, sec} {
				if other := w.run(t, fixed(d)).p99(0, w.length); auto > other*5/4 {
					t.Errorf("%s, seed %d: p99 is %v, and %v at a fixed %v", name, seed, auto, other, d)
				}
			}
		}
	}
}

func TestAutoAgainstFixedIntervals(t *testing.T) {
	const each = 10 * sec
	loads := []float64{0.01, 0.6, 1.3, 0.01, 0.01} // the way back is judged with the backlog, and after it
	for seed := range uint64(seeds) {
		w := world{length: 5 * each, load: levels(each, loads...), noise: 0.15, seed: seed}
		auto := w.run(t, Defaults())
		others := []history{w.run(t, fixed(10*ms)), w.run(t, fixed(100*ms)), w.run(t, fixed(sec))}
		for i, load := range loads {
			from := time.Duration(i) * each
			best := time.Hour
			for _, h := range others {
				best = min(best, h.p99(from, from+each))
			}
			got := auto.p99(from, from+each)
			t.Logf("seed %d, load %v: p99 %v, best fixed %v", seed, load, got, best)
			if got > best*3/2 {
				t.Errorf("seed %d, phase %d: p99 is %v, against %v", seed, i, got, best)
			}
		}
	}
}

func TestThroughputUnderABacklog(t *testing.T) {
	for name, w := range map[string]world{
		"overload":               {load: levels(sec, 1.5)},
		"preloaded":              {load: levels(sec, 0), preload: time.Hour},
		"soon over":              {load: levels(sec, 0), preload: 4 * sec},
		"slow commits":           {load: levels(sec, 0), preload: time.Hour, commit: func(_, _ time.Duration) time.Duration { return 100 * ms }},
		"overload and crowding":  {load: levels(sec, 1.5), crowding: 50 * ms},
		"preloaded and crowding": {load: levels(sec, 0), preload: time.Hour, crowding: 200 * ms},
	} {
		w.length = 30 * sec
		var best, noisy float64
		for _, d := range []time.Duration{10, 20, 35, 50, 70, 100, 200, 500, 1000} {
			best = max(best, throughput(w.run(t, fixed(d*ms)).steps))
		}
		quiet := throughput(w.run(t, Defaults()).steps)
		for w.noise = 0.15; w.seed < 2*seeds; w.seed++ { // thirty batches of a second are too few to average the noise
			noisy += throughput(w.run(t, Defaults()).steps) / (2 * seeds)
		}
		t.Logf("%s: %.3f, with noise %.3f, best fixed %.3f", name, quiet, noisy, best)
		if min(quiet, noisy) < 0.95*best {
			t.Errorf("%s: got %.3f done, and %.3f with noise, against %.3f", name, quiet, noisy, best)
		}
	}
}

func TestComesDownAfterABacklog(t *testing.T) {
	for _, load := range []float64{0.01, 0.6} {
		steps := world{length: 20 * sec, load: levels(5*sec, 1.5, load)}.run(t, Defaults()).between(5*sec, 20*sec)
		gone := 0
		for steps[gone].Backlog > 0 {
			gone++
		}
		for _, s := range steps[gone+2:] {
			if s.under.Phase != "steady" || s.under.Limit > balance(load)*3/2 {
				t.Fatalf("load %v: %+v at %v, though the backlog was gone at %v", load, s.under, s.end, steps[gone].end)
			}
		}
	}
}

func TestFindsTheSmallerOfTwoSolutions(t *testing.T) {
	// p = 8 + 0.3 t + 0.0075 t^2, in milliseconds, equals t at 13 and at 80, and the steady rule's margin puts 13 at 17.
	for _, spike := range []float64{0.3, 0.5, 0.7, 1, 3} {
		for seed := range uint64(seeds) {
			w := world{length: 20 * sec, crowding: 6 * ms, load: levels(300*ms, 0.3, spike, 0.3), noise: 0.15, seed: seed}
			h := w.run(t, Defaults())
			_, median, _ := intervals(h.between(15*sec, w.length))
			if p99 := h.p99(15*sec, w.length); !near(median, 17*ms, 0.2) || p99 > 60*ms {
				t.Errorf("spike to %v, seed %d: the median interval is %v and p99 %v", spike, seed, median, p99)
			}
		}
	}
}

func TestOneSlowCommitPasses(t *testing.T) {
	slow := 2 * sec
	w := world{length: 10 * sec, load: levels(sec, 0.3), commit: func(at, _ time.Duration) (took time.Duration) {
		if at > sec && slow > 0 {
			took = slow
			slow = 0
		}
		return took + 8*ms
	}}
	h := w.run(t, Defaults())
	for i, s := range h.between(3*sec, 10*sec) {
		if s.under.Interval > 80*ms || i > 12 && !near(s.under.Interval, balance(0.3), 0.15) {
			t.Fatalf("%d batches after it: %+v", i, s.under)
		}
	}
}

func TestALongIdleTimeLeavesTheIntervalShort(t *testing.T) {
	h := world{length: 62 * sec, load: func(at time.Duration) float64 {
		if at > sec && at < 61*sec {
			return 0
		}
		return 0.6
	}}.run(t, Defaults())
	if got := h.p99(61*sec, 62*sec); got > 50*ms {
		t.Errorf("p99 after it is %v", got)
	}
}

func TestABrokerThatIsSlowOnCloseCommits(t *testing.T) {
	quirk := func(_, rested time.Duration) time.Duration {
		if rested < 10*ms {
			return 28 * ms
		}
		return 8 * ms
	}
	for _, rest := range []time.Duration{5 * ms, 10 * ms} {
		for _, load := range []float64{0.01, 0.1, 0.2, 0.3, 0.4, 0.6} {
			for _, noise := range []float64{0, 0.15} {
				w := world{length: 10 * sec, load: levels(sec, load), commit: quirk, noise: noise, rest: rest}
				h := w.run(t, Defaults())
				low, _, high := intervals(h.between(sec, w.length))
				got := h.p99(sec, w.length)
				best := min(w.run(t, fixed(10*ms)).p99(sec, w.length), w.run(t, fixed(100*ms)).p99(sec, w.length))
				t.Logf("rest %v, load %v, noise %v: from %v to %v, p99 %v, best fixed %v", rest, load, noise, low, high, got, best)
				if high > 4*low || got > best*3/2 {
					t.Errorf("rest %v, load %v, noise %v: from %v to %v, p99 %v against %v", rest, load, noise, low, high, got, best)
				}
			}
		}
	}
}
