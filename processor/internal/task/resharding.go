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

// handover returns the move in which the shard's slots are being handed over, or nil.
func (r *Resharding) handover() *reshard.Moving {
	if r.mover == nil || !r.mover.part.Frozen() {
		return nil
	}
	return r.mover.part.Moving
}

// Frozen reports whether the task is a shard in a handover, whose steps each wait for a commit.
func (r *Resharding) Frozen() bool { return r.handover() != nil }

// UnderWay reports whether the task is a shard that has begun a move, and has yet to finish it.
func (r *Resharding) UnderWay() bool {
	return r.mover != nil && (r.mover.part.Moving != nil || r.mover.part.Deleting != nil)
}

func (r *Resharding) busy() bool {
	return r.mover != nil && r.mover.part.Busy() && !r.mover.deletedInBatch
}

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
	return r.OwesBarrier() || r.mover != nil && r.mover.due()
}

// Holds reports whether the task is, at present, where a slot's state would be. Any of a source's tasks may be.
func (r *Resharding) Holds(slot uint16) bool {
	return r.mover == nil || r.mover.part.Holds(slot)
}

// Moving is how far a shard has come in a reshard.
type Moving struct {
	Epoch int64         `json:"epoch"`
	Phase reshard.Phase `json:"phase,omitempty"`
	// Slots is how many it has sent whole, and Bytes their size. Waiting counts the rows that it holds.
	Slots   int   `json:"slots,omitempty"`
	Bytes   int64 `json:"bytes,omitempty"`
	Waiting int64 `json:"waiting,omitempty"`
}

// DoneWith reports whether a shard of the moving shuffle has done what the Sharding asks of it.
func (p Position) DoneWith(sharding reshard.Sharding) bool {
	move, _ := sharding.Move(sharding.Left[0])
	if sharding.Copying {
		return p.Moving.Epoch == move.Epoch && p.Moving.Phase == reshard.Copied
	}
	return p.Finished >= move.Epoch
}
