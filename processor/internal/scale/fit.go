package scale

import (
	"math"
	"slices"
)

// Shares of the workers' time on the fullest instance. The rest goes to commits, and to waiting for a round's last turn.
const (
	// A count is chosen to give at most aim, and raised only above high. Between them is the dead band.
	aim  = 0.6
	high = 0.8
	// Below working, whatever holds the tasks up is not a lack of workers.
	working = 0.4
)

// mostGrowth bounds one reshard, as a multiple of the count before.
const mostGrowth = 4

// crowding says how full the fullest instance can be. The assignor spreads each segment by count and knows no loads,
// so one instance may get the heaviest tasks of all. Sizing for that keeps the answer from depending on the assignment.
type crowding struct {
	heaviest loads // by segment: the sum of the 1, 2, ... heaviest tasks
	workers  float64
	most     int
}

func crowd(r Reading, l loads) crowding {
	c := crowding{workers: float64(max(r.Workers, 1)), most: r.mostInstances()}
	for _, tasks := range l {
		sums := slices.Sorted(slices.Values(tasks))
		sum := 0.0
		slices.Reverse(sums)
		for i, load := range sums {
			sum += min(load, 1) // a task has one worker at a time
			sums[i] = sum
		}
		if len(sums) > 0 {
			c.heaviest = append(c.heaviest, sums)
		}
	}
	return c
}

func (c crowding) with(instances int) (share float64) {
	for _, sums := range c.heaviest {
		share += sums[(len(sums)-1)/max(instances, 1)]
	}
	return share / c.workers
}

// fewest returns the least count that keeps every instance at or below a share. Where single tasks are too heavy for
// that, it settles for nearly the best there is, and asks for no instance that would take only idle tasks away.
func (c crowding) fewest(share float64) int {
	best := c.with(c.most)
	limit := max(share, best+(share-working)*max(1-best, 0.1))
	n := 1
	for n < c.most && c.with(n) > limit {
		n++
	}
	return n
}

// hardAtWork reports whether some instance or task may really have been short of time.
func hardAtWork(r Reading, busy loads) bool {
	c := crowd(r, busy)
	return c.with(r.Instances) >= working || slices.ContainsFunc(c.heaviest, func(sums []float64) bool { return sums[0] >= working })
}

// shardsFor returns a higher shard count if shards would be too full even with an instance each, and otherwise zero.
// It goes by new input alone: a backlog passes, and a reshard is not undone.
func shardsFor(r Reading, u usage) int {
	var sources, shards, single float64
	for s, segment := range r.Segments {
		tasks := slices.Sorted(slices.Values(u.steady[s]))
		if len(tasks) == 0 {
			continue
		}
		if heaviest := tasks[len(tasks)-1]; segment.Sharded {
			// What a shard has far beyond the median is hot keys, which no reshard splits.
			load := min(heaviest, 2*tasks[(len(tasks)-1)/2]) * u.inflow
			shards = shards + load
			single = max(single, load)
		} else {
			sources += min(heaviest, 1)
		}
	}
	workers := float64(max(r.Workers, 1))
	growth := 0.0
	if single > high {
		growth = single / aim
	}
	sources = sources / workers
	shards = shards / workers
	if sources+shards > high && shards > sources {
		growth = max(growth, shards/max(aim-sources, aim/2))
	}
	return int(math.Ceil(float64(r.shards()) * min(growth, mostGrowth)))
}
