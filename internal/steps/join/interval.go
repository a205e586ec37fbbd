package join

import (
	"fmt"

	"github.com/weirstream/weir/internal/step"
)

// interval is the join with `within`.
//
// Each row gets a sequence number within its key as it is received, and pairs with the other side's rows of lower
// numbers. So every pair is made by exactly one of its rows, whatever the order of arrival and however long that row's
// probe is put off. A probe that is put off waits in a step.Now timer, which fires before any row can expire.
type interval struct {
	*pairing
	within int64
}

func (j *interval) Traits() step.Traits {
	t := j.traits(fmt.Sprintf(" within %d ms", j.within))
	t.NeedsInserts = true
	t.Instead = "leave out `within`, to join the current rows"
	t.Timed = true
	t.Windowed = j.keepsUnmatched(fromSide)
	t.Span = j.within + 1
	t.Lag = j.within
	t.Reach = j.within
	return t
}
