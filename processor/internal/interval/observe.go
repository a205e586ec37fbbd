package interval

import "time"

// Task is one task's part in a batch, counted in offsets of its partition.
type Task struct {
	Arrived, Processed, Waiting int64
	// Turns is the time that its turns took.
	Turns time.Duration
}

// Weigh fills in Demand, Backlog and Records from Work. An offset is a record in one task and a block of rows in another,
// so each is weighed by its own task's time.
func (b *Batch) Weigh(tasks []Task) {
	var turns, demand, backlog float64
	for _, t := range tasks {
		took := float64(t.Turns)
		turns = turns + took
		b.Records = b.Records + t.Processed
		if t.Processed <= 0 { // it only fired timers
			demand += took
			continue
		}
		each := took / float64(t.Processed)
		demand = demand + each*float64(max(t.Arrived, 0))
		backlog = backlog + each*float64(max(t.Waiting, 0))
	}
	if turns > 0 {
		const longest = float64(365 * 24 * time.Hour)
		wall := float64(b.Work) / turns // tasks take their turns side by side
		b.Demand = time.Duration(min(demand*wall, longest))
		b.Backlog = time.Duration(min(backlog*wall, longest))
	}
}
