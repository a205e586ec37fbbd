package graph

// AlwaysOneRow reports whether the step combines all the rows of an updating stream, and so has a result even without
// input. Such a step is always shuffled, or each task would have that result. Its Sender in the step.Env.FirstTask is
// flushed when that task starts.
func (n *Node) AlwaysOneRow() bool {
	return n.TakesRetractions() && n.Traits.Combines && len(n.Traits.Key) == 0
}
