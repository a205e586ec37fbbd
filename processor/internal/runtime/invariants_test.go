package runtime

import (
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/assignment"
	"github.com/weirstream/weir/processor/internal/invariant"
)

// violated returns the rule that do breaks, or zero.
func violated(do func()) (rule invariant.Rule) {
	defer func() {
		if value := recover(); value != nil {
			rule = value.(invariant.Violation).Rule
		}
	}()
	do()
	return 0
}

func TestATaskThatBreaksARuleIsAViolation(t *testing.T) {
	process := func(r *activeTask, offsets ...int64) {
		take := r.checkOrder(func(*record.Message) error { return nil })
		for _, offset := range offsets {
			_ = take(&record.Message{Offset: offset})
		}
	}
	for name, c := range map[string]struct {
		do   func(*activeTask)
		want invariant.Rule
	}{
		"records in order":          {func(r *activeTask) { process(r, 10, 12, 19) }, 0},
		"a lower offset":            {func(r *activeTask) { r.offset = 9 }, invariant.OffsetsNeverFall},
		"a record twice":            {func(r *activeTask) { process(r, 10, 10) }, invariant.RecordsAreProcessedOnce},
		"a committed record":        {func(r *activeTask) { process(r, 9) }, invariant.RecordsAreProcessedOnce},
		"a record past the offset":  {func(r *activeTask) { process(r, 20) }, invariant.RecordsAreProcessedOnce},
		"state of a later commit":   {func(r *activeTask) { r.checks.stateAhead = 3 }, invariant.StateMatchesOffset},
		"a new role within a batch": {func(r *activeTask) { r.checkTransition() }, invariant.RoleChangesWhenCommitted},
		"a new role within a commit": {func(r *activeTask) {
			r.cursor = cursor{committing: true}
			r.checkTransition()
		}, invariant.RoleChangesWhenCommitted},
		"two commits at once":        {func(r *activeTask) { r.committing = true }, invariant.OneCommitAtATime},
		"a standby's commit":         {func(r *activeTask) { r.checkCommit(assignment.Standby, true) }, invariant.OnlyActiveTasksWrite},
		"a load that is under way":   {func(r *activeTask) { r.cancel = func() {} }, invariant.OnlyActiveTasksWrite},
		"a load in an earlier epoch": {func(r *activeTask) { r.checkCommit(assignment.Active, false) }, invariant.OneMembershipEpoch},
	} {
		r := &activeTask{localTask: &localTask{}, cursor: cursor{committed: 10, offset: 20, dirty: true}}
		r.active = r
		got := violated(func() {
			c.do(r)
			r.checkCommit(assignment.Active, true)
			r.checkCommitted(r.offset)
		})
		if got != c.want {
			t.Errorf("with %s, rule %d is violated, want %d", name, got, c.want)
		}
	}
}
