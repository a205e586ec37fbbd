package rebalance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func randomCluster(t *testing.T, seed uint64) *cluster {
	rng := rand.New(rand.NewPCG(seed, 0))
	var segments []Segment
	for i := range 1 + rng.IntN(4) {
		segments = append(segments, Segment{fmt.Sprint("s", i), 1 + rng.Int32N(2<<rng.IntN(5)), rng.IntN(4) > 0})
	}
	c := newCluster(t, seed, segments, rng.IntN(3))
	c.join(1 + rng.IntN(10))
	c.settle()
	return c
}

// largeCluster has 5,000 tasks in segments of unequal lengths.
func largeCluster(tb testing.TB, segments, instances int) *cluster {
	var list []Segment
	left := int32(5000)
	for i := range segments {
		n := left
		if i < segments-1 {
			n = int32(5000/segments) + int32(i%7*9) - 27
		}
		list = append(list, Segment{fmt.Sprint("s", i), n, i%5 != 4})
		left -= n
	}
	c := newCluster(tb, 1, list, 1)
	c.join(instances)
	return c
}

type score struct {
	tally
	events, longest int
	least           int64
	worst           float64
}

// measure settles a cluster after an event, and compares the cost with the least.
func (s *score) measure(c *cluster) {
	least := c.leastBytes()
	c.tally = tally{}
	c.settle()
	if c.bounces > 0 {
		c.fail("%d tasks went back to the owner that released them", c.bounces)
	}
	if 4*c.moved > 5*least {
		c.fail("moved %d bytes where %d would do", c.moved, least)
	}
	if least > 0 {
		s.worst = max(s.worst, float64(c.moved)/float64(least))
	}
	s.events++
	s.longest = max(s.longest, c.rounds)
	s.least += least
	s.moved += c.moved
	s.promoted += c.promoted
	s.copied += c.copied
	s.handoffs += c.handoffs
}

func (s *score) String() string {
	return fmt.Sprintf("%d events, at most %d rounds, %d handoffs; worst ratio %.3f; MB least %d, moved %d, in promoted standbys %d, copied with standbys %d",
		s.events, s.longest, s.handoffs, s.worst, s.least/1e6, s.moved/1e6, s.promoted/1e6, s.copied/1e6)
}

func TestSmallGroupsSettleCheaply(t *testing.T) {
	var s score
	for seed := range uint64(150) {
		c := randomCluster(t, seed)
		for range 8 {
			c.disturb()
			s.measure(c)
		}
	}
	t.Log(&s)
}

func TestLargeGroupSettlesCheaply(t *testing.T) {
	var s score
	c := largeCluster(t, 10, 198)
	c.settle()
	for _, event := range []func(){
		func() { c.join(2) },
		func() { c.note("one crashes"); c.stop(c.live[7]) },
		func() { c.note("one leaves"); c.live[70].leaving = true },
		func() { c.note("both restart"); c.live, c.down = append(c.live, c.down...), nil },
	} {
		event()
		s.measure(c)
	}
	t.Log(&s)
}

func TestScaleOutSettlesCheaply(t *testing.T) {
	var s score
	for seed := range uint64(10) {
		c := newCluster(t, seed, []Segment{{"a", 100, true}, {"b", 37, true}, {"c", 16, false}}, int(seed%3))
		c.join(1)
		c.settle()
		for _, n := range []int{2, 3, 14} {
			c.join(n)
			s.measure(c)
		}
	}
	t.Log(&s)
}

func TestStormsAreSafeAndEnd(t *testing.T) {
	for seed := range uint64(150) {
		c := randomCluster(t, seed)
		for range 20 {
			for range c.rng.IntN(3) {
				c.disturb()
			}
			c.round()
			c.drift(0.1)
			c.restore(c.rng.Int64N(1e8))
		}
		c.settle()
	}
}

func TestDriftDoesNotBounceTasks(t *testing.T) {
	for seed := range uint64(100) {
		c := randomCluster(t, seed)
		for range 4 {
			c.disturb()
			for again, warm := true, true; again || warm; {
				if again, warm = c.round(); c.bounces > 0 || c.rounds > 1000 {
					c.fail("%d bounces in %d rounds", c.bounces, c.rounds)
				}
				if !again {
					c.drift(0.1)
					c.restore(c.rng.Int64N(1 << (20 + c.rng.IntN(11))))
				}
			}
		}
	}
}

func TestTargetsOutlastDriftAndJoins(t *testing.T) {
	for seed := range uint64(50) {
		c := newCluster(t, seed, []Segment{{"a", 60, true}, {"b", 23, true}}, int(seed%2))
		c.join(4)
		c.settle()
		c.join(1)
		c.round()
		first := c.live[4]
		for step := range 8 {
			before, joined := first.last.Warm, step%3 == 2
			c.drift(0.02)
			c.restore(1e4)
			if joined {
				c.join(1)
			}
			c.round()
			after := first.last.Warm
			kept := slices.Concat(after, first.last.Keep, first.last.Standby)
			// A join shrinks the share, so some restores must stop, but none may start.
			if len(after) == 0 || !subset(after, before) || !subset(before, kept) || !joined && len(after) < len(before) {
				c.fail("%s warmed %v, and now %v", first.name, before, after)
			}
		}
	}
}

func subset(part, whole []Task) bool {
	return !slices.ContainsFunc(part, func(t Task) bool { return !slices.Contains(whole, t) })
}

func TestOrderOfInputDoesNotMatter(t *testing.T) {
	for seed := range uint64(50) {
		c := randomCluster(t, seed)
		for range 6 {
			c.disturb()
			want := Assign(c.segments, c.members(), c.standbys)
			segments, members := slices.Clone(c.segments), c.members()
			slices.Reverse(segments)
			slices.Reverse(members)
			for _, m := range members {
				slices.Reverse(m.Owns)
				slices.Reverse(m.Copies)
			}
			if got := Assign(segments, members, c.standbys); !reflect.DeepEqual(got, want) {
				c.fail("got %v, want %v", got, want)
			}
			c.round()
			c.restore(3e7)
		}
	}
}

// BenchmarkAssign times one round of 5,000 tasks on 200 instances.
func BenchmarkAssign(b *testing.B) {
	for _, segments := range []int{1, 10, 50} {
		for _, event := range []struct {
			name   string
			before int
		}{{"cold", 0}, {"join", 199}, {"double", 100}, {"steady", 200}} {
			b.Run(fmt.Sprintf("%s/segments=%d", event.name, segments), func(b *testing.B) {
				c := largeCluster(b, segments, event.before)
				if event.before > 0 {
					c.round()
					c.restore(math.MaxInt64)
				}
				c.join(200 - event.before)
				members := c.members()
				b.ReportAllocs()
				for b.Loop() {
					Assign(c.segments, members, 1)
				}
			})
		}
	}
}
