package group

import "github.com/weirstream/weir/rebalance"

// Directory says where the tasks with state run, so that any instance can pass a query on.
type Directory struct {
	// Addresses has the advertised address of each of the assignment's Instances, which is empty for one that has none.
	Addresses []string `json:"addresses,omitempty"`
	// Owners has, by segment and partition, a place in Instances counted from 1. Zero is a task between two owners.
	Owners map[string][]int `json:"owners,omitempty"`
}

// newDirectory takes the subscriptions in the order of the assignment's Instances.
func newDirectory(subscriptions []Subscription, segments []Segment, placements map[string]rebalance.Assignment) Directory {
	d := Directory{Owners: map[string][]int{}}
	for _, s := range segments {
		if s.Stateful {
			d.Owners[s.Name] = make([]int, s.Tasks)
		}
	}
	for i, c := range subscriptions {
		d.Addresses = append(d.Addresses, c.Address)
		for _, task := range placements[c.Member.Instance].Run {
			if owners := d.Owners[task.Segment]; int(task.Partition) < len(owners) {
				owners[task.Partition] = i + 1
			}
		}
	}
	return d
}

// Owner returns the instance that runs a task with state, and its address.
func (g *Assignment) Owner(task rebalance.Task) (instance, address string, ok bool) {
	owners := g.Directory.Owners[task.Segment]
	if int(task.Partition) >= len(owners) {
		return "", "", false
	}
	at := owners[task.Partition] - 1
	if at < 0 || at >= min(len(g.Instances), len(g.Directory.Addresses)) {
		return "", "", false
	}
	return g.Instances[at], g.Directory.Addresses[at], true
}
