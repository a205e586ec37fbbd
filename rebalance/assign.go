package rebalance

import "slices"

// Assign decides one round, and returns an assignment for each member by its
// Instance. Instances must be unique, and so must the names of segments. Reports
// about unknown tasks are ignored. Each stateful task gets the given number of
// standbys, or as many as there are other members that stay.
//
// A task that a member owns is never given to another, and a task that several
// claim is given to nobody. Warm lists only copies not reported as Ready. If all
// members are leaving, each goes on with what it owns.
func Assign(segments []Segment, members []Member, standbys int) map[string]Assignment {
	g := newGroup(segments, members)
	r := round{group: g, out: make([]Assignment, len(members)), totals: make([]int, g.staying)}
	if g.staying == 0 {
		r.standStill()
	} else {
		r.standbys = max(0, min(standbys, g.staying-1))
		r.advance()
	}
	again := slices.ContainsFunc(g.tasks, func(t task) bool { return t.withheld })
	out := make(map[string]Assignment, len(members))
	for m, a := range r.out {
		a.Again = again
		out[g.members[m].Instance] = a
	}
	return out
}

// A round turns the decisions about tasks into the lists of members.
type round struct {
	*group
	standbys int
	moving   bool         // some task is not running on its target
	totals   []int        // by staying member: how many tasks target it
	out      []Assignment // by member
}

func (r *round) standStill() {
	for _, t := range r.tasks {
		for _, c := range t.copies {
			if a := &r.out[c.member]; c.member == t.owner {
				a.Run = append(a.Run, t.Task)
			} else if t.segment.Stateful {
				a.Keep = append(a.Keep, t.Task)
			}
		}
	}
}

func (r *round) advance() {
	r.chooseTargets()
	for i := range r.segments {
		r.chooseRunners(&r.segments[i])
	}
	for _, t := range r.tasks {
		r.totals[t.target]++
		r.moving = r.moving || t.withheld || t.runner != t.target
	}
	r.chooseStandbys(r.standbys, r.moving)
	for i := range r.tasks {
		t := &r.tasks[i]
		if !t.withheld {
			r.out[t.runner].Run = append(r.out[t.runner].Run, t.Task)
		}
		if t.segment.Stateful {
			r.listWanted(t, r.listSurplus(t))
		}
	}
}

// listSurplus lists the copies that the plan has no place for, but that are
// still of use. It reports whether one stands in for a standby that is not Ready.
func (r *round) listSurplus(t *task) (standIn bool) {
	short := r.standbys
	for _, c := range t.copies {
		if c.ready && c.member != t.runner && t.wantedOn(c.member) {
			short--
		}
	}
	for _, c := range t.copies {
		switch a := &r.out[c.member]; {
		case t.wantedOn(c.member), c.member == t.runner && !t.withheld:
		case !r.stays(c.member):
			// The instance may be restarting, and will then want its disk.
			a.Keep = append(a.Keep, t.Task)
		case t.withheld && (c.ready || c.claims):
			a.Standby = append(a.Standby, t.Task)
		case c.ready && short > 0:
			a.Standby = append(a.Standby, t.Task)
			short--
			standIn = true
		case !c.ready && r.moving:
			a.Keep = append(a.Keep, t.Task)
		}
	}
	return standIn
}

// listWanted lists the target and the standbys of a task, except its runner.
func (r *round) listWanted(t *task, standIn bool) {
	follow := func(m int, awaited bool) {
		switch a := &r.out[m]; {
		case m == t.runner && !t.withheld:
		case awaited && !t.readyOn(m):
			a.Warm = append(a.Warm, t.Task)
		default:
			a.Standby = append(a.Standby, t.Task)
		}
	}
	follow(t.target, true)
	for _, m := range t.standbys {
		// Once Ready, a standby can free a leaving owner, or even out totals for free.
		evens := r.totals[t.target]-r.totals[m] > 1 && t.segment.planned[t.target] > t.segment.planned[m]
		follow(m, standIn || evens || !r.stays(t.runner))
	}
}
