package rebalance

import (
	"cmp"
	"slices"
)

// maxBytes caps reported sizes, so that sums of costs cannot overflow.
const maxBytes = 1 << 40

// A group is the input of a round in canonical order, and the decisions so far.
// Members are known by their index.
type group struct {
	members  []Member // those that stay come first
	staying  int
	segments []segment
	tasks    []task
	ring     ring // of the members that stay
}

type segment struct {
	Segment
	tasks   []task // a part of group.tasks
	planned []int  // by staying member: how many of the tasks target it
}

type task struct {
	Task
	segment *segment
	point   int       // on the ring
	size    int64     // what a member with no copy lacks
	copies  []replica // best first; a member that claims the task has one
	owner   int       // none unless exactly one member claims the task

	target   int   // where the task belongs
	runner   int   // who runs it now or, if it is withheld, next
	withheld bool  // nobody runs it in this round
	standbys []int // where its standbys belong
}

type replica struct {
	member       int
	bytes, lacks int64
	ready        bool
	claims       bool
}

// compare orders copies by how soon they could run their task.
func (r replica) compare(s replica) int {
	return cmp.Or(compareBools(s.ready, r.ready), cmp.Compare(r.lacks, s.lacks))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func newGroup(segments []Segment, members []Member) *group {
	g := &group{members: slices.Clone(members)}
	slices.SortFunc(g.members, func(a, b Member) int {
		return cmp.Or(compareBools(a.Leaving, b.Leaving), cmp.Compare(a.Instance, b.Instance))
	})
	for g.staying < len(members) && g.stays(g.staying) {
		g.staying++
	}
	g.ring = newRing(g.members[:g.staying])
	g.addTasks(segments)
	g.addReports()
	for i := range g.tasks {
		g.tasks[i].measure()
	}
	return g
}

func (g *group) stays(m int) bool { return !g.members[m].Leaving }

func (g *group) addTasks(segments []Segment) {
	total := 0
	for _, s := range segments {
		if s.Tasks > 0 {
			g.segments = append(g.segments, segment{Segment: s})
			total += int(s.Tasks)
		}
	}
	slices.SortFunc(g.segments, func(a, b segment) int { return cmp.Compare(a.Name, b.Name) })
	g.tasks = make([]task, 0, total)
	for i := range g.segments {
		s, first := &g.segments[i], len(g.tasks)
		for p := range s.Tasks {
			g.tasks = append(g.tasks, task{Task: Task{s.Name, p}, segment: s, owner: none, target: none, runner: none})
		}
		s.tasks = g.tasks[first:]
	}
}

func (g *group) addReports() {
	byName := make(map[string][]task, len(g.segments))
	for _, s := range g.segments {
		byName[s.Name] = s.tasks
	}
	find := func(id Task) *task {
		if tasks := byName[id.Segment]; id.Partition >= 0 && int(id.Partition) < len(tasks) {
			return &tasks[id.Partition]
		}
		return nil
	}
	for m, member := range g.members {
		for _, c := range member.Copies {
			if t := find(c.Task); t != nil && t.segment.Stateful {
				// A copy that is listed twice counts at its worst, whichever came first.
				r, added := t.reportBy(m)
				r.bytes = max(r.bytes, min(c.Bytes, maxBytes))
				r.lacks = max(r.lacks, min(c.Lacks, maxBytes))
				r.ready = c.Ready && (added || r.ready)
			}
		}
		for _, id := range member.Owns {
			if t := find(id); t != nil {
				r, _ := t.reportBy(m)
				r.claims = true
			}
		}
	}
}

// reportBy finds or adds the copy of m, which is the latest member to report.
func (t *task) reportBy(m int) (r *replica, added bool) {
	if added = len(t.copies) == 0 || t.copies[len(t.copies)-1].member != m; added {
		t.copies = append(t.copies, replica{member: m})
	}
	return &t.copies[len(t.copies)-1], added
}

// measure derives the task's owner and size, and ranks its copies.
func (t *task) measure() {
	var known, guessed int64
	for _, r := range t.copies {
		guessed = max(guessed, r.bytes+r.lacks)
		if r.ready {
			known = max(known, r.bytes)
		}
		if r.claims {
			t.withheld = t.withheld || t.owner != none
			t.owner = r.member
		}
	}
	if t.withheld {
		t.owner = none
	}
	t.size = cmp.Or(known, guessed)
	for i := range t.copies {
		switch r := &t.copies[i]; {
		case r.ready:
			r.lacks = 0 // the tail changes all the time, and must not change the plan
		case r.bytes == 0 && r.lacks == 0:
			r.lacks = t.size // just begun, and without an estimate
		}
	}
	slices.SortStableFunc(t.copies, replica.compare)
}

func (t *task) heldBy(m int) bool {
	return slices.ContainsFunc(t.copies, func(r replica) bool { return r.member == m })
}

func (t *task) readyOn(m int) bool {
	return slices.ContainsFunc(t.copies, func(r replica) bool { return r.member == m && r.ready })
}

// bestCopy returns the best copy on a member that stays.
func (g *group) bestCopy(t *task) (replica, bool) {
	for _, r := range t.copies {
		if t.segment.Stateful && g.stays(r.member) {
			return r, true
		}
	}
	return replica{}, false
}
