package rebalance

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// A cluster is a simulated group whose instances obey their assignments, and
// which checks the safety rules in every round.
type cluster struct {
	tb       testing.TB
	rng      *rand.Rand
	segments []Segment
	standbys int
	tasks    []Task
	size     map[Task]int64 // of stateful tasks
	live     []*instance
	down     []*instance
	started  int
	history  []string
	released map[Task]*instance // in the last round
	targets  map[Task]string    // of the last round, if it left any to warm
	tally
}

type tally struct {
	rounds, handoffs, bounces int
	// moved counts the bytes restored by owners and by targets, even by targets
	// that are given up. promoted counts those restored by standbys that went on
	// to run their task before the group settled, and copied counts all.
	moved, promoted, copied int64
}

type instance struct {
	name    string
	leaving bool
	owns    map[Task]bool
	disk    map[Task]*stored
	last    Assignment
}

type stored struct {
	lacks     int64
	asStandby int64 // bytes restored since the group was last steady
	ready     bool
}

func newCluster(tb testing.TB, seed uint64, segments []Segment, standbys int) *cluster {
	c := &cluster{tb: tb, rng: rand.New(rand.NewPCG(seed, 1)), segments: segments, standbys: standbys, size: map[Task]int64{}}
	c.note("seed %d, %d standbys, segments %v", seed, standbys, segments)
	for _, s := range segments {
		for p := range s.Tasks {
			c.tasks = append(c.tasks, Task{s.Name, p})
			if s.Stateful {
				c.size[Task{s.Name, p}] = int64(1e6 * math.Pow(1000, c.rng.Float64()))
			}
		}
	}
	return c
}

func (c *cluster) note(format string, args ...any) {
	c.history = append(c.history, fmt.Sprintf(format, args...))
}

func (c *cluster) fail(format string, args ...any) {
	c.tb.Helper()
	c.tb.Fatalf("%s\n%s", fmt.Sprintf(format, args...), strings.Join(c.history, "\n"))
}

func (c *cluster) join(n int) {
	c.note("%d join %d", n, len(c.live))
	for range n {
		c.started++
		c.live = append(c.live, &instance{name: fmt.Sprint("i", c.started), disk: map[Task]*stored{}})
	}
}

func (c *cluster) staying() []*instance {
	return slices.DeleteFunc(slices.Clone(c.live), func(in *instance) bool { return in.leaving })
}

// disturb makes an instance join, leave, crash or come back with its disk.
func (c *cluster) disturb() {
	staying := c.staying()
	in := staying[c.rng.IntN(len(staying))]
	switch kind := c.rng.IntN(5); {
	case kind == 0 && len(staying) > 1:
		c.note("%s leaves", in.name)
		in.leaving = true
	case kind == 1 && len(staying) > 1:
		c.note("%s crashes", in.name)
		c.stop(in)
	case kind <= 3 && len(c.down) > 0:
		in, c.down = c.down[0], c.down[1:]
		c.note("%s restarts", in.name)
		c.live = append(c.live, in)
	default:
		c.join(1)
	}
}

func (c *cluster) stop(in *instance) {
	c.live = slices.DeleteFunc(c.live, func(other *instance) bool { return other == in })
	c.down = append(c.down, in)
	in.leaving, in.owns, in.last = false, nil, Assignment{}
	staleness := c.rng.Float64()
	for t, s := range in.disk {
		s.ready, s.lacks = false, max(s.lacks, int64(staleness*staleness*float64(c.size[t])))
	}
}

func (c *cluster) members() []Member {
	var members []Member
	for _, in := range c.live {
		m := Member{Instance: in.name, Leaving: in.leaving, Owns: slices.Collect(maps.Keys(in.owns))}
		for t, s := range in.disk {
			m.Copies = append(m.Copies, Copy{t, max(0, c.size[t]-s.lacks), s.lacks, s.ready})
		}
		members = append(members, m)
	}
	return members
}

// round runs one rebalance, and reports whether another is due.
func (c *cluster) round() (again, warm bool) {
	members := c.members()
	out := Assign(c.segments, members, c.standbys)
	c.rounds++
	c.check(out)
	released := map[Task]*instance{}
	for _, in := range slices.Clone(c.live) {
		a := out[in.name]
		again, warm = again || a.Again, warm || len(a.Warm) > 0
		c.obey(in, a, released)
		if in.leaving && len(a.Run) == 0 {
			c.stop(in)
		}
	}
	c.released, c.targets = released, map[Task]string{}
	if warm {
		// Warm does not tell a target from a standby that is waited for.
		g := newGroup(c.segments, members)
		g.chooseTargets()
		for _, t := range g.tasks {
			c.targets[t.Task] = g.members[t.target].Instance
		}
	}
	c.handoffs += len(released)
	c.note("  round: %d released, again %v, warm %v", len(released), again, warm)
	return again, warm
}

func (c *cluster) obey(in *instance, a Assignment, released map[Task]*instance) {
	disk, owns := map[Task]*stored{}, map[Task]bool{}
	for _, t := range slices.Concat(a.Run, a.Standby, a.Warm, a.Keep) {
		if size, ok := c.size[t]; ok {
			if disk[t] != nil {
				c.fail("%s has %v in two lists", in.name, t)
			}
			disk[t] = cmp.Or(in.disk[t], &stored{lacks: size})
		}
	}
	for _, t := range a.Keep {
		disk[t].ready = false
	}
	for _, t := range a.Run {
		owns[t] = true
		if c.released[t] == in {
			c.bounces++
		}
		if s := disk[t]; s != nil && !in.owns[t] {
			c.promoted += s.asStandby
			s.asStandby = 0
		}
	}
	for t := range in.owns {
		if !owns[t] {
			released[t] = in
		}
	}
	in.disk, in.owns, in.last = disk, owns, a
}

// restore lets every following copy apply up to limit bytes.
func (c *cluster) restore(limit int64) {
	for _, in := range c.live {
		for _, t := range slices.Concat(in.last.Run, in.last.Standby, in.last.Warm) {
			if s := in.disk[t]; s != nil {
				n := min(limit, s.lacks)
				s.lacks -= n
				if in.owns[t] || c.targets[t] == in.name {
					c.moved += n
				} else {
					s.asStandby += n
				}
				s.ready = s.lacks == 0
				c.copied += n
			}
		}
	}
}

// drift changes each size by up to the given share.
func (c *cluster) drift(share float64) {
	for _, t := range c.tasks {
		if size, ok := c.size[t]; ok {
			c.size[t] = int64(float64(size) * (1 + share*(2*c.rng.Float64()-1)))
		}
	}
}

// settle runs rounds until none is due. Small copies become Ready before large
// ones, and all within five waits.
func (c *cluster) settle() {
	const maxRounds = 30
	limit := int64(8e6)
	for range maxRounds {
		again, warm := c.round()
		if !again && !warm {
			c.restore(math.MaxInt64)
			if again, warm = c.round(); !again && !warm {
				c.checkSteady()
				return
			}
		}
		if !again {
			c.restore(limit)
			limit = min(4*limit, 1e12)
		}
	}
	c.fail("not settled after %d rounds", maxRounds)
}
