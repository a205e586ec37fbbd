package interval

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const (
	ms       = time.Millisecond
	sec      = time.Second
	tick     = ms / 2
	capacity = 1e6 // records a second, were commits free
)

// world is what a simulated loop runs in.
type world struct {
	length  time.Duration
	load    func(at time.Duration) float64 // as a share of capacity
	preload time.Duration                  // of work that waits at the start
	noise   float64                        // the standard deviation of each batch's work and of its commit, as a share
	seed    uint64
	// crowding is the work after which a batch's next record costs double. Zero is never.
	crowding time.Duration
	commit   func(at, rested time.Duration) time.Duration // 8 ms if nil
	rest     time.Duration                                // the least between two commits; 5 ms if zero
}

type cohort struct {
	at, latency time.Duration
	records     float64
}

type step struct {
	Batch
	under Decision
	end   time.Duration
}

type history struct {
	steps []step
	done  []cohort
}

// loop models the poll loop: records are processed as they come, and a commit blocks all work.
type loop struct {
	world
	history
	now, gathered, committed time.Duration
	queue                    []cohort
	waiting, arrived         float64
}

func fixed(d time.Duration) Settings {
	s := Defaults()
	s.Min = d
	s.Max = d
	return s
}

// levels holds each load for the same time, and the last for good.
func levels(each time.Duration, loads ...float64) func(time.Duration) float64 {
	return func(at time.Duration) float64 { return loads[min(int(at/each), len(loads)-1)] }
}

// run also checks the bounds of every decision.
func (w world) run(t *testing.T, s Settings) history {
	t.Helper()
	l := loop{world: w}
	c := New(s)
	rng := rand.New(rand.NewPCG(w.seed, 1))
	jitter := func() float64 { return max(1+w.noise*rng.NormFloat64(), 0.3) }
	l.waiting = w.preload.Seconds() * capacity
	if l.waiting > 0 {
		l.queue = []cohort{{records: l.waiting}}
	}
	for l.now < w.length {
		d := c.Decision()
		first := len(l.done)
		if d.Interval < s.Min || d.Limit < d.Interval || d.Limit > s.Max || d.Reason == "" {
			t.Fatalf("at %v: %+v is out of bounds", l.now, d)
		}
		work, records := l.gather(d, jitter())
		if records == 0 {
			break
		}
		b := Batch{Span: l.now - l.gathered, Work: work, Commit: 8 * ms}
		b.Weigh([]Task{{Arrived: int64(l.arrived), Processed: int64(records), Waiting: int64(l.waiting), Turns: work}})
		if w.commit != nil {
			b.Commit = w.commit(l.now, l.now-l.committed)
		}
		b.Commit = time.Duration(float64(b.Commit) * jitter()).Round(tick)
		for l.gathered, l.arrived = l.now, 0; l.now < l.gathered+b.Commit; {
			l.advance()
		}
		l.committed = l.now
		for i := first; i < len(l.done); i++ {
			l.done[i].latency = l.now - l.done[i].at
		}
		l.steps = append(l.steps, step{b, d, l.now})
		c.Observe(b)
	}
	for _, left := range l.queue { // they have waited this long at least
		l.done = append(l.done, cohort{left.at, l.now - left.at, left.records})
	}
	return l.history
}

func (l *loop) advance() {
	if n := math.Round(l.load(l.now) * capacity * tick.Seconds()); n > 0 {
		l.queue = append(l.queue, cohort{at: l.now, records: n})
		l.waiting = l.waiting + n
		l.arrived = l.arrived + n
	}
	l.now += tick
}

func (l *loop) gather(d Decision, slowness float64) (work time.Duration, records float64) {
	for records > 0 || l.now < l.length {
		l.advance()
		cost := slowness
		if l.crowding > 0 {
			cost *= 1 + records/capacity/l.crowding.Seconds()
		}
		n := min(math.Round(capacity*tick.Seconds()/cost), l.waiting)
		work = work + time.Duration(n*cost/capacity*1e9)
		records = records + n
		l.waiting = l.waiting - n
		for n > 0 {
			head := &l.queue[0]
			part := min(n, head.records)
			l.done = append(l.done, cohort{at: head.at, records: part})
			n = n - part
			head.records = head.records - part
			if head.records == 0 {
				l.queue = l.queue[1:]
			}
		}
		span := l.now - l.gathered
		rested := l.now-l.committed >= cmp.Or(l.rest, 5*ms)
		if records > 0 && rested && span >= d.Interval && (l.waiting == 0 || span >= d.Limit) {
			break
		}
	}
	return work, records
}

// between gives the batches that ended in a period.
func (h history) between(from, to time.Duration) []step {
	return slices.DeleteFunc(slices.Clone(h.steps), func(s step) bool { return s.end <= from || s.end > to })
}

// p99 is the latency of the records that arrived in a period.
func (h history) p99(from, to time.Duration) time.Duration {
	var total float64
	var in []cohort
	for _, c := range h.done {
		if c.at >= from && c.at < to {
			in = append(in, c)
			total = total + c.records
		}
	}
	slices.SortFunc(in, func(a, b cohort) int { return cmp.Compare(b.latency, a.latency) })
	i := 0
	for above := in[0].records; above < total/100; above += in[i].records {
		i++
	}
	return in[i].latency
}

// throughput is the share of capacity that the batches got done.
func throughput(steps []step) float64 {
	var records, seconds float64
	for _, s := range steps {
		records, seconds = records+float64(s.Records), seconds+s.Span.Seconds()
	}
	return records / seconds / capacity
}

// intervals gives the 5th, 50th and 95th percentile.
func intervals(steps []step) (low, median, high time.Duration) {
	var all []time.Duration
	for _, s := range steps {
		all = append(all, s.under.Interval)
	}
	slices.Sort(all)
	return all[len(all)/20], all[len(all)/2], all[len(all)*19/20]
}
