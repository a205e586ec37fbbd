package rebalance

// leastBytes returns the fewest bytes that any balanced assignment must restore.
// It shares no code with Assign: it solves each segment alone, on a dense matrix
// of members, by moving one task at a time along the cheapest chain.
func (c *cluster) leastBytes() int64 {
	var total int64
	staying := c.staying()
	for _, s := range c.segments {
		if !s.Stateful {
			continue
		}
		lacks := make([][]int64, s.Tasks)
		for p := range s.Tasks {
			t := Task{s.Name, p}
			lacks[p] = make([]int64, len(staying))
			for m, in := range staying {
				lacks[p][m] = c.size[t]
				if held := in.disk[t]; held != nil {
					lacks[p][m] = held.lacks
				}
			}
		}
		total += cheapestBalance(lacks, len(staying))
	}
	return total
}

// cheapestBalance starts with every task where it lacks least, and then shifts
// tasks from members above their share to members below it. A member's last,
// optional place is filled by a dummy task, of which there are just enough.
func cheapestBalance(lacks [][]int64, members int) int64 {
	share := (len(lacks) + members - 1) / members
	// Member `members` is the pool of dummies; holding[m] says m has one.
	surplus, holding := make([]int, members+1), make([]bool, members)
	surplus[members] = share*members - len(lacks)
	on := make([]map[int]bool, members)
	for m := range members {
		surplus[m], on[m] = -share, map[int]bool{}
	}
	var total int64
	for t, row := range lacks {
		best := t % members
		for m := range row {
			if row[m] < row[best] {
				best = m
			}
		}
		on[best][t] = true
		surplus[best]++
		total += row[best]
	}
	// Dummies are free, so any that fit are placed at once.
	for m := range members {
		if surplus[m] < 0 && surplus[members] > 0 {
			holding[m] = true
			surplus[m]++
			surplus[members]--
		}
	}
	const far = 1 << 62
	for {
		dist, from, via := make([]int64, members+1), make([]int, members+1), make([]int, members+1)
		var queue []int
		queued := make([]bool, members+1)
		for m := range dist {
			dist[m], from[m] = far, -1
			if surplus[m] > 0 {
				dist[m], queue, queued[m] = 0, append(queue, m), true
			}
		}
		if len(queue) == 0 {
			return total
		}
		relax := func(a, b, t int, d int64) {
			if dist[a]+d < dist[b] {
				dist[b], from[b], via[b] = dist[a]+d, a, t
				if !queued[b] {
					queue, queued[b] = append(queue, b), true
				}
			}
		}
		for ; len(queue) > 0; queue = queue[1:] {
			a := queue[0]
			queued[a] = false
			if a == members {
				for b := range members {
					if !holding[b] {
						relax(a, b, -1, 0)
					}
				}
				continue
			}
			if holding[a] {
				relax(a, members, -1, 0)
			}
			for t := range on[a] {
				for b, l := range lacks[t] {
					if d := l - lacks[t][a]; dist[a]+d < dist[b] {
						relax(a, b, t, d)
					}
				}
			}
		}
		end := -1
		for m := range members {
			if surplus[m] < 0 && (end < 0 || dist[m] < dist[end]) {
				end = m
			}
		}
		total += dist[end]
		surplus[end]++
		for ; from[end] >= 0; end = from[end] {
			switch a := from[end]; {
			case a == members:
				holding[end] = true
			case end == members:
				holding[a] = false
			default:
				delete(on[a], via[end])
				on[end][via[end]] = true
			}
		}
		surplus[end]--
	}
}
