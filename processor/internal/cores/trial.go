package cores

import "time"

const (
	// leastGain is how much faster than one stage a pipeline must be, since it takes more CPU for the same work.
	leastGain = 1.1
	// trialTime is for how much work a pipeline is watched before it is judged.
	trialTime = time.Second
	firstRest = 15 * time.Second
	maxRest   = 10 * time.Minute
)

// Work is the input that a segment's tasks got through, and the time that their turns took.
type Work struct {
	Bytes int64
	Time  time.Duration
}

// Add adds other to w.
func (w *Work) Add(other Work) {
	w.Bytes = w.Bytes + other.Bytes
	w.Time = w.Time + other.Time
}

func (w Work) rate() float64 { return float64(w.Bytes) / float64(w.Time) }

// Trial finds out whether a segment is faster as a pipeline. Costs do not tell: where reading the input or writing the
// output is most of the work, handing records from core to core only adds to it.
type Trial struct {
	fused, piped Work
	rest         time.Duration
	until        time.Time
}

// Note takes the work of a stretch of time in which the tasks were busy.
func (t *Trial) Note(w Work, piped bool, now time.Time) {
	if !piped {
		t.fused.Bytes = t.fused.Bytes / 2
		t.fused.Time = t.fused.Time / 2 // the latest counts most
		t.fused.Add(w)
		t.piped = Work{}
		return
	}
	t.piped.Add(w)
	if t.piped.Time < trialTime {
		return
	}
	if t.piped.rate() < leastGain*t.fused.rate() {
		t.rest = min(max(2*t.rest, firstRest), maxRest)
		t.until = now.Add(t.rest)
	} else {
		t.rest = 0
	}
	t.piped = Work{}
}

// Allows reports whether a pipeline may be tried or kept.
func (t *Trial) Allows(now time.Time) bool { return !now.Before(t.until) }
