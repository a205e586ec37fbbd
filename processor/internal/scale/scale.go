// Package scale decides how many instances and shards a group needs, from readings of its commits. It is pure, and
// imports only the standard library.
//
// It estimates the work that the input takes, which does not depend on how many instances share it. So the answer does
// not feed back on itself, as one that multiplies the present count by a utilisation would, and it is as good when
// nobody acts on it. All that must outlive a Controller is the Request: a new one only waits longer.
package scale

import (
	"slices"
	"time"
)

const (
	// risingSpans is how many spans between readings must agree on more instances. A short outage can spoil two: one
	// with a blocked turn, and one with the input that was held back.
	risingSpans = 3
	// reshardSpans is the same for more shards.
	reshardSpans = 6
	// longestSpan, in periods, is the most that readings may be apart and still count towards a cool-down.
	longestSpan = 3
)

// Request is what the group asks for.
type Request struct {
	// Instances is zero before the first decision.
	Instances int
	// Shards is zero while those that there are will do.
	Shards int
}

// span is the verdict on the time between two readings.
type span struct {
	end time.Time
	// With fewer instances than least, there should be want. keep is what there should be at least.
	least, want, keep int
	shards            int
}

// Controller is not safe for concurrent use.
type Controller struct {
	period, cooldown time.Duration

	last  Reading
	costs loads     // seconds per offset, as last seen
	spans []span    // of the last cool-down, since the last disturbance
	calm  time.Time // the last disturbance or change
}

// New returns a Controller that expects a reading every period, and lowers a count only after a cool-down in which
// it was never needed. It also plans to clear any lag within a cool-down.
func New(period, cooldown time.Duration) *Controller {
	return &Controller{period: period, cooldown: cooldown}
}

// Observe returns the Request that should follow the standing one.
func (c *Controller) Observe(r Reading, standing Request) Request {
	next := standing
	if !r.Resharding {
		next.Instances = min(next.Instances, r.mostInstances())
	}
	if next.Shards <= r.shards() && !r.Resharding || r.shards() == 0 {
		next.Shards = 0
	}
	switch elapsed := r.At.Sub(c.last.At); {
	case elapsed <= 0 || !r.continues(c.last):
		c.last = r
		c.costs = r.zeroLoads()
		c.spans = nil
		c.calm = r.At
		return next
	case r.awaitsCommit(c.last): // a slow batch would pass for idleness, so the span goes on
		return next
	case elapsed > longestSpan*c.period:
		c.calm = r.At
	}
	asked := next.Instances
	if asked == 0 {
		asked = max(min(r.Instances, r.mostInstances()), 1)
	}
	c.note(r, asked)
	if len(c.spans) < risingSpans {
		return next
	}
	next = Request{c.instances(asked), c.shards(next.Shards)}
	if next.Instances != asked {
		c.calm = r.At
	}
	return next
}

func (c *Controller) note(r Reading, asked int) {
	u := c.measure(r)
	total := crowd(r, u.total)
	s := span{end: r.At, keep: total.fewest(aim)}
	rising := total
	if r.Instances < asked { // the lag that grows while instances start would ask for them again
		rising = crowd(r, u.steady)
	}
	if hardAtWork(r, u.busy) {
		s.least = rising.fewest(high)
		s.want = rising.fewest(aim)
		s.shards = shardsFor(r, u)
	}
	if u.blind {
		s.keep = max(s.keep, asked)
	}
	c.last = r
	c.spans = append(c.spans, s)
	for len(c.spans) > reshardSpans && r.At.Sub(c.spans[0].end) > c.cooldown {
		c.spans = c.spans[1:]
	}
}

func (c *Controller) cooled() bool { return c.last.At.Sub(c.calm) >= c.cooldown }

func (c *Controller) instances(asked int) int {
	recent := c.spans[len(c.spans)-risingSpans:]
	if !slices.ContainsFunc(recent, func(s span) bool { return s.least <= asked }) {
		return min(recent[1].want, recent[2].want) // the first may be from before the load rose in full
	}
	if !c.cooled() {
		return asked
	}
	keep := 1
	for i := range c.spans { // what is too short to raise the count does not hold it up, unless it may be just beginning
		run := c.spans[i:min(i+risingSpans, len(c.spans))]
		keep = max(keep, slices.MinFunc(run, func(a, b span) int { return a.keep - b.keep }).keep)
	}
	return min(keep, asked)
}

func (c *Controller) shards(asked int) int {
	if need := c.ShardsNeeded(); need > asked {
		return need
	}
	if c.cooled() && !slices.ContainsFunc(c.spans, func(s span) bool { return s.shards > 0 }) {
		return 0
	}
	return asked
}

// ShardsNeeded returns the higher shard count that the latest readings all call for, or zero.
func (c *Controller) ShardsNeeded() int {
	if len(c.spans) < reshardSpans {
		return 0
	}
	recent := c.spans[len(c.spans)-reshardSpans:]
	return slices.MinFunc(recent, func(a, b span) int { return a.shards - b.shards }).shards
}
