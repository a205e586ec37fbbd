package runtime

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/assignment"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/task"
)

// cursorChecks is what a cursor remembers only to check invariants.
type cursorChecks struct {
	processed int64 // the offset after the last record that the task has taken
	// stateAhead is how far the offset in a shard's state was past the committed one, when the task was loaded.
	stateAhead int64
}

// checkOrder wraps a task's Process.
func (r *activeTask) checkOrder(process func(*record.Message) error) func(*record.Message) error {
	return func(m *record.Message) error {
		offset := m.Offset
		next := max(r.checks.processed, r.committed)
		if offset < next {
			invariant.RecordsAreProcessedOnce.Fail("%v is given offset %d, and has processed all below %d", r.id, offset, next)
		}
		err := process(m)
		if err == nil {
			r.checks.processed = offset + 1
		}
		return err
	}
}

// noteLoadedState compares a shard's state with the offset that it starts from. They may differ where the offset was
// moved by hand, so only a commit of new input makes that a violation.
func (r *activeTask) noteLoadedState() {
	if r.segment.Head == nil {
		return
	}
	if offset, stored := task.StoredOffset(r.replica.Shards()[0], r.input.Name); stored {
		r.checks.stateAhead = offset - r.offset
	}
}

// checkCommit checks a task whose offset is about to be committed. sameEpoch says that the membership epoch is the
// one in which it was loaded.
func (r *activeTask) checkCommit(role assignment.Role, sameEpoch bool) {
	invariant.OneCommitAtATime.Check(!r.committing, "%v ends a batch while the one before is being committed", r.id)
	invariant.OffsetsNeverFall.Check(r.offset >= r.committed, "%v commits offset %d after %d", r.id, r.offset, r.committed)
	invariant.RecordsAreProcessedOnce.Check(r.offset >= r.checks.processed,
		"%v commits offset %d, and has processed all below %d", r.id, r.offset, r.checks.processed)
	invariant.OnlyActiveTasksWrite.Check(role == assignment.Active && r.active == r, "%v commits, and is not active", r.id)
	invariant.OnlyActiveTasksWrite.Check(r.cancel == nil, "%v commits while an async call has its state", r.id)
	invariant.OneMembershipEpoch.Check(sameEpoch, "%v commits under a later membership epoch than it was loaded in", r.id)
}

// checkCommitted checks a task whose commit of an offset has succeeded. One that has read nothing has done no harm yet, and may be
// about to report that its shuffle has lost rows.
func (r *activeTask) checkCommitted(offset int64) {
	invariant.StateMatchesOffset.Check(r.checks.stateAhead == 0 || offset == r.committed,
		"%v has committed on state that was %d offsets ahead of its input", r.id, r.checks.stateAhead)
}

// checkTransition checks a task that is about to be stopped, and whose cache its next role keeps.
func (local *localTask) checkTransition() {
	invariant.RoleChangesWhenCommitted.Check(local.active == nil || !local.active.uncommitted(), "%v changes its role in the middle of a batch", local.id)
}
