package rebalance

// The weights of the lesser aims, each beyond any sum of those below it.
const (
	unevenCost  = 1 << 40
	moveCost    = 1 << 20
	offRingCost = 1
)

// A placement is the flow network of one segment. Each task supplies one unit,
// and each member's cell demands the segment's share, rounded down. A task has
// arcs to the cells of its copies and of its first member on the ring. It reaches
// all other cells at one price through a hub, which keeps the network sparse.
type placement struct {
	net    *network
	cells  int   // the node of member 0; the others follow
	hub    int   // a node
	spokes int   // the arc from the hub to member 0; the others follow
	arcs   []int // by task: its first arc; the others follow
}

// chooseTargets sets every task's target, and every segment's planned counts.
func (g *group) chooseTargets() {
	cells := len(g.segments) * g.staying
	net := newNetwork(len(g.tasks)+cells+len(g.segments)+g.staying+1, 4*len(g.tasks)+3*cells)
	totals := g.addTotals(net)
	placements := make([]placement, len(g.segments))
	for i := range g.segments {
		placements[i] = g.addSegment(net, &g.segments[i], totals)
	}
	net.solve()
	for i, p := range placements {
		g.readTargets(&g.segments[i], p)
	}
}

// addTotals adds one node per member, and returns the first. They drain the
// tasks that remain after rounding down, each dearer than the member's last.
func (g *group) addTotals(net *network) int {
	remainders, most := 0, 0
	for _, s := range g.segments {
		if r := len(s.tasks) % g.staying; r > 0 {
			remainders += r
			most++
		}
	}
	sink := net.node(-remainders)
	for range g.staying {
		total := net.node(0)
		for k := range int64(most) {
			// Costs count from the even share, so that a steady group needs no pivots.
			over := k - int64(remainders/g.staying)
			if a := net.arc(total, sink, 1, cost{minor: over * unevenCost}); over < 0 {
				net.fill(a)
			}
		}
	}
	return sink + 1
}

func (g *group) addSegment(net *network, s *segment, totals int) placement {
	p := placement{net: net, hub: net.node(0), arcs: make([]int, len(s.tasks))}
	p.cells, p.spokes = p.hub+1, len(net.arcs)
	for range g.staying {
		net.arc(p.hub, net.node(-(len(s.tasks) / g.staying)), unbounded, cost{})
	}
	for i := range s.tasks {
		p.arcs[i] = len(net.arcs)
		g.addTask(p, &s.tasks[i])
	}
	if len(s.tasks)%g.staying > 0 {
		for m := range g.staying {
			if a := net.arc(p.cells+m, totals+m, 1, cost{}); net.nodes[p.cells+m].supply > 0 {
				net.fill(a)
			}
		}
	}
	return p
}

func (g *group) addTask(p placement, t *task) {
	t.point = g.ring.locate(t.Task)
	home, from := g.ring[t.point].member, p.net.node(1)
	elsewhere := cost{minor: moveCost}
	if t.segment.Stateful && len(t.copies) > 0 {
		elsewhere.major = 5*t.size + 2 // even when empty, dearer than any copy
	}
	cheapest := p.net.arc(from, p.hub, unbounded, elsewhere.plus(cost{minor: offRingCost}))
	offer := func(m int, c cost) {
		if m != home {
			c.minor += offRingCost
		}
		if a := p.net.arc(from, p.cells+m, unbounded, c); c.less(p.net.arcs[cheapest].cost) {
			cheapest = a
		}
	}
	best, _ := g.bestCopy(t)
	for _, r := range t.copies {
		if g.stays(r.member) {
			offer(r.member, t.costOn(r, best))
		}
	}
	if !t.heldBy(home) {
		offer(home, elsewhere)
	}
	p.net.guess(cheapest)
}

// costOn prices targeting a copy. A task without an owner starts on one of its
// best copies whatever the plan, so staying there is free.
func (t *task) costOn(r, best replica) cost {
	switch {
	case r.member == t.owner, t.owner == none && r.compare(best) == 0:
		return cost{}
	case r.ready, !t.segment.Stateful:
		return cost{minor: moveCost}
	}
	return cost{4*min(r.lacks, t.size) + 1, moveCost}
}

func (g *group) readTargets(s *segment, p placement) {
	room := make([]int, g.staying)
	for m := range room {
		room[m] = p.net.arcs[p.spokes+m].flow
	}
	s.planned = make([]int, g.staying)
	for i := range s.tasks {
		t, a := &s.tasks[i], p.arcs[i]
		for p.net.arcs[a].flow == 0 {
			a++
		}
		if to := p.net.arcs[a].to; to != p.hub {
			t.target = to - p.cells
		} else {
			t.target = g.ring.walk(t.point, func(m int) bool { return room[m] > 0 })
			room[t.target]--
		}
		s.planned[t.target]++
	}
}
