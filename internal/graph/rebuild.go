package graph

// Rebuild is the work that the last edit of updating streams has left for the tasks. docs/internals/rebuilds.md describes it.
type Rebuild struct {
	// Number counts the job's rebuilds, and is zero before the first.
	Number int
	// ShardingEpoch is the one under which it began. A reshard starts only once the rebuild has ended.
	ShardingEpoch int64
	// Replay has the steps that keep their state, and emit its rows again.
	Replay map[*Node]bool
	// Fill has the steps that start empty, and hold their results back until they have had all the rows.
	Fill map[*Node]bool
	// Clear has those of Fill that first empty their own state, since only it says which keys their sinks have.
	Clear map[*Node]bool
	// Redefined has those of Clear whose state was written under another Traits.Definition.
	Redefined map[*Node]bool
	// Edges has those that lead from a step of Replay or Clear to the next stateful steps and the sinks.
	Edges map[*Edge]RebuildEdge
}

// RebuildEdge says what crosses an edge in a Rebuild.
type RebuildEdge struct {
	// Replayed is for the rows of Rebuild.Replay, and Cleared for those that a step of Rebuild.Clear had.
	Replayed, Cleared bool
	// Tombstones says that it leads to a sink whose rows may now be dropped on their way. AddsTombstones says that
	// the edited steps begin here, so that each row needs a tombstone before it.
	Tombstones, AddsTombstones bool
}
