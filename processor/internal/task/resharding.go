package task

import (
	"slices"

	"github.com/weirstream/weir/processor/internal/reshard"
)

// Resharding is a task's part in reshards: as a sender, which shard count it routes by; as a shard, which slots it holds.
type Resharding struct {
	task   *Task
	routed int64  // Position.Epoch, as committed
	mover  *mover // nil in a source's task
}

func (r *Resharding) moving() *reshard.Moving {
	if r.mover == nil {
		return nil
	}
	return r.mover.part.Moving
}

// Moves reports whether the task is a shard in a reshard, whose steps each wait for a commit.
func (r *Resharding) Moves() bool { return r.moving() != nil }

// OwesBarrier reports whether the task's next batch ends with a barrier. A task that has yet to commit must be given no
// input until then, since the shards may not be waiting for it.
func (r *Resharding) OwesBarrier() bool {
	return r.routed < r.task.Sharding.Epoch && slices.ContainsFunc(r.task.shuffleWriters, func(f *shuffleWriter) bool {
		_, owed := r.task.Sharding.Route(f.name, r.routed)
		return owed
	})
}

// Pending reports whether a reshard waits for the task to end a batch.
func (r *Resharding) Pending() bool {
	mv := r.moving()
	return r.OwesBarrier() || mv != nil && mv.Due(r.mover.feeders())
}

// Holds reports whether the task is, at present, where a slot's state would be. Any of a source's tasks may be.
func (r *Resharding) Holds(slot uint16) bool {
	return r.mover == nil || r.mover.part.Holds(slot)
}
