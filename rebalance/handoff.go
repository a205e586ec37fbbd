package rebalance

// chooseRunners takes each task of a segment as far towards its target as is
// safe in this round. A task's owner runs it now, its runner is to run it next,
// and its target is to run it in the end.
func (g *group) chooseRunners(s *segment) {
	running := make([]int, len(g.members))
	var urgent []*task   // without an owner that stays, so they go to the best copy
	var caughtUp []*task // their target's copy is Ready, so they move once it has room
	for i := range s.tasks {
		t := &s.tasks[i]
		best, copied := g.bestCopy(t)
		switch {
		case !s.Stateful, t.owner == none && !copied:
			t.runner = t.target
		case t.owner == none, !g.stays(t.owner) && best.ready:
			urgent = append(urgent, t)
			continue
		default:
			t.runner = t.owner
			if t.owner != t.target && t.readyOn(t.target) {
				caughtUp = append(caughtUp, t)
			}
		}
		running[t.runner]++
	}
	for _, t := range urgent {
		t.runner = g.successor(t, running)
		running[t.runner]++
	}
	handOver(caughtUp, running)
	for i := range s.tasks {
		if t := &s.tasks[i]; t.owner != none && t.owner != t.runner {
			t.withheld = true
		}
	}
}

// successor picks among the best copies of a task that cannot wait: the target
// if it has one, or else the member that runs least.
func (g *group) successor(t *task, running []int) int {
	best, _ := g.bestCopy(t)
	pick := best.member
	for _, r := range t.copies {
		if !g.stays(r.member) || r.compare(best) != 0 {
			continue
		}
		if r.member == t.target {
			return t.target
		}
		if running[r.member] < running[pick] {
			pick = r.member
		}
	}
	return pick
}

// handOver moves tasks to their Ready targets, where those have room. A chain of
// moves, as from A to B and from B to C, thus waits until the last move can be
// made. That overloads nobody, and has paused nothing if the plan changes first.
// A best plan has no cycle of moves, so every chain has a last one.
func handOver(caughtUp []*task, running []int) {
	for moved := true; moved; {
		moved = false
		for _, t := range caughtUp {
			if t.runner != t.target && running[t.target] < t.segment.planned[t.target] {
				running[t.runner]--
				running[t.target]++
				t.runner, moved = t.target, true
			}
		}
	}
}
