package rebalance

import (
	"cmp"
	"slices"
)

// A spread places standbys as they should be once tasks are on their targets.
type spread struct {
	*group
	want     int     // standbys per task
	stateful []*task // smallest first
	load     []int   // by staying member: its standbys
	mean     int     // of the final loads, rounded down
	slack    int     // the difference in load that is not worth a new copy
}

// chooseStandbys sets the standbys of every stateful task. While tasks are
// moving it starts only the copies that are missing: others would compete with
// the targets' restores, and could overtake them and so change the plan.
func (g *group) chooseStandbys(want int, moving bool) {
	if want == 0 {
		return
	}
	s := spread{group: g, want: want, load: make([]int, g.staying)}
	for i := range g.tasks {
		if t := &g.tasks[i]; t.segment.Stateful {
			s.stateful = append(s.stateful, t)
		}
	}
	slices.SortFunc(s.stateful, func(a, b *task) int {
		if a.size != b.size {
			return cmp.Compare(a.size, b.size)
		}
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Segment, b.Segment))
	})
	s.mean = len(s.stateful) * want / g.staying
	s.slack = max(1, s.mean/4)
	s.reuse()
	s.fill()
	for uneven := !moving; uneven; {
		uneven = s.level()
	}
}

func (s *spread) add(t *task, m int) {
	t.standbys = append(t.standbys, m)
	s.load[m]++
}

func (t *task) wantedOn(m int) bool { return m == t.target || slices.Contains(t.standbys, m) }

// reuse picks among existing copies, for the most even loads and then the fewest
// bytes. Being exact, it never undoes the gain of an earlier round's level.
func (s *spread) reuse() {
	net := newNetwork(s.staying+1, 0)
	sink := net.node(0)
	members := sink + 1
	for range s.staying {
		net.node(0)
	}
	var choosers []*task // by arc
	offers := make([]int, s.staying)
	var usable []replica
	for _, t := range s.stateful {
		usable = slices.DeleteFunc(append(usable[:0], t.copies...), func(r replica) bool {
			return r.member == t.target || !s.stays(r.member)
		})
		if len(usable) <= s.want {
			for _, r := range usable {
				s.add(t, r.member)
			}
			continue
		}
		from := net.node(s.want)
		net.nodes[sink].supply -= s.want
		for _, r := range usable {
			var c cost
			if !r.ready {
				c.minor = r.lacks + 1
			}
			net.arc(from, members+r.member, 1, c)
			choosers = append(choosers, t)
			offers[r.member]++
		}
	}
	for m, n := range offers {
		for k := range n {
			net.arc(members+m, sink, 1, cost{major: int64(s.load[m] + k)})
		}
	}
	net.solve()
	for i, t := range choosers {
		if a := net.arcs[i]; a.flow > 0 {
			s.add(t, a.to-members)
		}
	}
}

// fill takes the standbys that are still missing from the ring. It prefers
// members with room that are not busy restoring for a handoff.
func (s *spread) fill() {
	busy := make([]bool, s.staying)
	for _, t := range s.stateful {
		busy[t.target] = busy[t.target] || t.runner != t.target && !t.readyOn(t.target)
	}
	for _, t := range s.stateful {
		for len(t.standbys) < s.want {
			open := func(m int) bool { return !t.wantedOn(m) }
			idle := func(m int) bool { return s.load[m] <= s.mean && !busy[m] && open(m) }
			accept := idle
			if !s.anyMember(idle) {
				least := unbounded
				for m, load := range s.load {
					if load < least && open(m) {
						least = load
					}
				}
				accept = func(m int) bool { return s.load[m] == least && open(m) }
			}
			s.add(t, s.ring.walk(t.point, accept))
		}
	}
}

// anyMember is much quicker than a walk round the ring that finds nobody.
func (s *spread) anyMember(accept func(int) bool) bool {
	for m := range s.staying {
		if accept(m) {
			return true
		}
	}
	return false
}

// level shifts standbys from above the mean to below it, small ones first, and
// reports whether it shifted any.
func (s *spread) level() bool {
	shifted, least := false, slices.Min(s.load)
	for _, t := range s.stateful {
		for i, from := range t.standbys {
			limit := min(s.mean, s.load[from]-s.slack-1)
			if s.load[from] <= s.mean || limit < least {
				continue
			}
			if to := s.ring.walk(t.point, func(m int) bool { return s.load[m] <= limit && !t.wantedOn(m) }); to != none {
				t.standbys[i] = to
				s.load[from]--
				s.load[to]++
				shifted, least = true, slices.Min(s.load)
			}
		}
	}
	return shifted
}
