package rebalance

import "math"

// A cost compares by major, then by minor.
type cost struct{ major, minor int64 }

func (c cost) plus(d cost) cost  { return cost{c.major + d.major, c.minor + d.minor} }
func (c cost) minus(d cost) cost { return cost{c.major - d.major, c.minor - d.minor} }
func (c cost) less(d cost) bool {
	return c.major < d.major || c.major == d.major && c.minor < d.minor
}

const (
	none      = -1
	unbounded = math.MaxInt32
	// prohibitive exceeds the major cost of any path over real arcs.
	prohibitive = 1 << 60
	// pricingBlock is how many arcs compete to enter the tree at each pivot.
	pricingBlock = 64
	// pricingStride spaces those arcs out, since neighbours cost much the same.
	pricingStride = 61
)

type arc struct {
	from, to       int
	capacity, flow int
	cost           cost
}

// spare is how much more can pass through the arc, leaving the given end.
func (a *arc) spare(end int) int {
	if end == a.from {
		return a.capacity - a.flow
	}
	return a.flow
}

func (a *arc) push(end, amount int) {
	if end == a.from {
		a.flow += amount
	} else {
		a.flow -= amount
	}
}

type node struct {
	supply            int
	parent, up        int // up is the arc that joins the node to its parent
	child, prev, next int // the first child, and siblings
	depth             int
}

// A network finds a minimum-cost flow by the network simplex method.
//
// It keeps a spanning tree, with every arc outside the tree empty or full, and
// node prices under which tree arcs cost nothing. A pivot takes an arc that is
// profitable at those prices, pushes flow round the cycle that it closes, and
// drops from the tree an arc that blocks the cycle. Every node can always send
// more flow to the root, which rules out endless pivots that push nothing.
//
// Successive shortest paths would be shorter to write, but can search the whole
// group once for every task that moves.
type network struct {
	nodes  []node // node 0 is the root, and has artificial arcs only
	prices []cost
	arcs   []arc
	cursor int // where the search for a profitable arc resumes
}

func newNetwork(nodes, arcs int) *network {
	n := &network{nodes: make([]node, 0, nodes+1), arcs: make([]arc, 0, arcs+nodes)}
	n.node(0)
	return n
}

// node adds a node. A negative supply is a demand.
func (n *network) node(supply int) int {
	n.nodes = append(n.nodes, node{supply: supply, parent: none, up: none, child: none})
	return len(n.nodes) - 1
}

func (n *network) arc(from, to, capacity int, c cost) int {
	n.arcs = append(n.arcs, arc{from: from, to: to, capacity: capacity, cost: c})
	return len(n.arcs) - 1
}

// guess starts with a node's whole supply on one of its arcs. A good guess saves
// pivots. The arc must be unbounded, and end at a node that has no guess.
func (n *network) guess(i int) {
	a := &n.arcs[i]
	a.flow = n.nodes[a.from].supply
	n.nodes[a.to].supply += a.flow
	n.attach(a.from, a.to, i)
}

// fill starts with an arc at its capacity, as another kind of guess.
func (n *network) fill(i int) {
	a := &n.arcs[i]
	a.flow = a.capacity
	n.nodes[a.from].supply -= a.flow
	n.nodes[a.to].supply += a.flow
}

// solve sets the flow of every arc. Some flow must meet all supplies and demands.
func (n *network) solve() {
	n.prices = make([]cost, len(n.nodes))
	for v := 1; v < len(n.nodes); v++ {
		if n.nodes[v].parent != none {
			continue
		}
		a := arc{from: v, capacity: unbounded, flow: n.nodes[v].supply}
		if a.flow < 0 {
			a = arc{to: v, capacity: unbounded, flow: -a.flow, cost: cost{major: prohibitive}}
		}
		n.arcs = append(n.arcs, a)
		n.attach(v, 0, len(n.arcs)-1)
	}
	for v := n.nodes[0].child; v != none; v = n.nodes[v].next {
		n.reprice(v)
	}
	for i := n.profitable(); i != none; i = n.profitable() {
		n.pivot(i)
	}
}

// profitable returns the best arc of the next block that has a profitable one.
func (n *network) profitable() int {
	best, lowest := none, cost{}
	stride := min(pricingStride, len(n.arcs))
	for seen := range n.arcs {
		if best != none && seen%pricingBlock == 0 {
			break
		}
		if n.cursor += stride; n.cursor >= len(n.arcs) {
			n.cursor = (n.cursor + 1) % stride
		}
		a := &n.arcs[n.cursor]
		c := a.cost.plus(n.prices[a.from]).minus(n.prices[a.to])
		if a.flow > 0 {
			c = cost{}.minus(c)
		}
		if c.less(lowest) {
			best, lowest = n.cursor, c
		}
	}
	return best
}

// pivot pushes flow from the apex of the cycle down to tail, over arc i to head,
// and up to the apex again.
func (n *network) pivot(i int) {
	entering := &n.arcs[i]
	tail, head := entering.from, entering.to
	if entering.flow > 0 {
		tail, head = head, tail
	}
	apex := n.ancestor(tail, head)

	// Of several blocking arcs, the last in the order of the push must leave.
	amount, cut, inner, outer := entering.capacity, none, tail, head
	for v := tail; v != apex; v = n.nodes[v].parent {
		if spare := n.arcs[n.nodes[v].up].spare(n.nodes[v].parent); spare < amount {
			amount, cut = spare, v
		}
	}
	for v := head; v != apex; v = n.nodes[v].parent {
		if spare := n.arcs[n.nodes[v].up].spare(v); spare <= amount {
			amount, cut, inner, outer = spare, v, head, tail
		}
	}

	entering.push(tail, amount)
	for v := tail; v != apex; v = n.nodes[v].parent {
		n.arcs[n.nodes[v].up].push(n.nodes[v].parent, amount)
	}
	for v := head; v != apex; v = n.nodes[v].parent {
		n.arcs[n.nodes[v].up].push(v, amount)
	}
	if cut == none {
		return
	}

	// The subtree under cut now hangs from arc i, so the path between them turns over.
	for v, parent, up := inner, outer, i; parent != cut; {
		old := n.nodes[v]
		n.detach(v)
		n.attach(v, parent, up)
		v, parent, up = old.parent, v, old.up
	}
	n.reprice(inner)
}

func (n *network) ancestor(u, v int) int {
	for u != v {
		if n.nodes[u].depth > n.nodes[v].depth {
			u = n.nodes[u].parent
		} else {
			v = n.nodes[v].parent
		}
	}
	return u
}

func (n *network) attach(v, parent, up int) {
	x, first := &n.nodes[v], n.nodes[parent].child
	x.parent, x.up, x.prev, x.next = parent, up, none, first
	if first != none {
		n.nodes[first].prev = v
	}
	n.nodes[parent].child = v
}

func (n *network) detach(v int) {
	x := &n.nodes[v]
	if x.prev == none {
		n.nodes[x.parent].child = x.next
	} else {
		n.nodes[x.prev].next = x.next
	}
	if x.next != none {
		n.nodes[x.next].prev = x.prev
	}
}

// reprice derives the depths and prices of a subtree from its parent's.
func (n *network) reprice(v int) {
	x := &n.nodes[v]
	x.depth = n.nodes[x.parent].depth + 1
	if a := &n.arcs[x.up]; a.to == v {
		n.prices[v] = n.prices[x.parent].plus(a.cost)
	} else {
		n.prices[v] = n.prices[x.parent].minus(a.cost)
	}
	for c := x.child; c != none; c = n.nodes[c].next {
		n.reprice(c)
	}
}
