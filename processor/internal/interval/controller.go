package interval

import (
	"math"
	"slices"
	"time"
)

const (
	// commitsPerInterval stops the lengthening: past it, a longer interval adds latency and gains under a tenth in capacity.
	commitsPerInterval = 10
	// leastGrowth ends a warm-up whose steps, which shrink as Growth^j, would never get there.
	leastGrowth = 0.05
	// clearMiss is the least p / t of an overshoot. Near full load, noise alone makes smaller ones, and to shorten the
	// interval then builds a backlog.
	clearMiss = 1.3
)

// Controller chooses the batches of one instance. It is not safe for concurrent use.
//
// It answers two questions apart. The interval follows the input that arrives, and is about latency. The limit follows the
// input that waits, and is about throughput. One number for both was rejected: a backlog would drive it up, and it would
// still be up when the backlog was gone. A limit costs nothing then, since a batch that has caught up does not use it.
type Controller struct {
	set     Settings
	next    Decision
	commits commitCost
	limits  ladder
	last    sample // the latest batch that was not cut

	steady bool
	steps  int  // of the warm-up's growth so far
	second bool // the batch being gathered is the second of its group
}

// sample is a batch's interval t and its processing time p, in nanoseconds.
type sample struct{ t, p float64 }

func (s sample) keptUp() bool { return s.p <= s.t }

// New returns a Controller for settings that passed Check.
func New(s Settings) *Controller {
	c := &Controller{set: s, limits: newLadder(s.Min, s.Max)}
	c.next = Decision{Interval: s.Min, Limit: s.Min, Phase: "warm-up", Reason: "starting from the least"}
	if s.Min == s.Max {
		c.next.Phase = "fixed"
		c.next.Reason = "as set"
	}
	return c
}

// Decision says how the next batch is to be gathered.
func (c *Controller) Decision() Decision { return c.next }

// Observe takes in a batch that was gathered under the last Decision, and returns the next.
func (c *Controller) Observe(b Batch) Decision {
	if c.next.Phase == "fixed" {
		return c.next
	}
	// Some input always waits, if only what came during the commit. That is under a quarter of an interval that keeps up.
	behind := b.Backlog > c.next.Interval/2
	wasBehind := c.next.Phase == "backlog"
	c.commits.add(b.Commit)
	d := Decision{Interval: c.next.Interval, Phase: "warm-up", Reason: "held: the batch was cut short"}
	if !b.Cut {
		d.Interval, d.Reason = c.interval(b, behind)
	}
	if c.steady {
		d.Phase = "steady"
	}
	d.Limit = d.Interval
	if behind {
		if wasBehind && !b.Cut { // so it ran until its limit
			c.limits.score(b)
		}
		d.Phase = "backlog"
		d.Limit, d.Reason = c.limits.limit(c.commits.fixed(), b.Backlog)
		d.Interval = min(d.Interval, d.Limit)
	}
	c.next = d
	return d
}

// interval applies the rules, and then the bounds.
func (c *Controller) interval(b Batch, behind bool) (time.Duration, string) {
	t := float64(c.next.Interval)
	demand := float64(b.Demand)
	if b.Span > 0 {
		demand *= t / float64(b.Span)
	}
	now := sample{t, float64(b.Commit) + max(demand-float64(b.Overlap), 0)}
	var reason string
	switch {
	case overshot(c.last, now):
		t = (1 - c.set.Backoff) * min(c.last.t, now.t)
		reason = "overshoot: the longer batch fell further behind"
		c.second = false
	case c.steady:
		t, reason = c.group(now)
	default:
		t, reason = c.warmUp(now, behind)
	}
	c.last = now
	if enough := commitsPerInterval * float64(c.commits.fixed()); t > enough {
		t = enough
		reason = "no longer: the commit is a small share"
		c.steady = true
	}
	switch {
	case t <= float64(c.set.Min):
		return c.set.Min, "at the least"
	case t >= float64(c.set.Max):
		c.steady = true
		return c.set.Max, "at the most"
	}
	return time.Duration(t), reason
}

// overshot says that both batches fell behind, and the longer by a greater share: cost grows faster than the batch.
func overshot(a, b sample) bool {
	if a.t > b.t {
		a, b = b, a
	}
	return !a.keptUp() && !b.keptUp() && a.t < b.t && b.p/b.t > max(a.p/a.t, clearMiss)
}

func (c *Controller) warmUp(now sample, behind bool) (float64, string) {
	growth := math.Pow(c.set.Growth, float64(c.steps+1))
	switch {
	case now.p >= 2*now.t:
		return 2 * now.t, "doubled: far from keeping up"
	case now.p >= now.t && growth >= leastGrowth:
		c.steps++
		return (1 + growth) * now.t, "lengthened: not keeping up yet"
	case now.p < now.t && behind:
		return now.t, "held until the backlog is gone"
	}
	c.steady = true
	return c.follow(now.t, now)
}

// group gives the second interval of a group from its first batch, and the first of the next from the mean of both.
func (c *Controller) group(now sample) (float64, string) {
	c.second = !c.second
	if c.second {
		return c.follow(now.p, now)
	}
	return c.follow((c.last.p+now.p)/2, now)
}

// follow gives the interval for an expected processing time.
func (c *Controller) follow(p float64, before sample) (float64, string) {
	if before.keptUp() {
		return p / c.set.Utilization * c.set.Shrink, "following the load: kept up"
	}
	return p / c.set.Utilization, "following the load: fell behind"
}

// commitCost estimates what a commit costs whatever it holds, as the median of the latest few.
type commitCost struct {
	recent [9]time.Duration
	seen   int
}

func (c *commitCost) add(d time.Duration) {
	c.recent[c.seen%len(c.recent)] = d
	c.seen++
}

// fixed needs one commit to have been added.
func (c *commitCost) fixed() time.Duration {
	sorted := c.recent
	n := min(c.seen, len(c.recent))
	slices.Sort(sorted[:n])
	return sorted[(n-1)/2]
}
