package step

import (
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
)

// Traits is all that the planner and the runtime know of a step.
type Traits struct {
	// Reads lists the expressions that are evaluated on the incoming record.
	Reads []*expr.Expr
	// Sets lists the fields that are written, in order, and Drops those that are removed.
	Sets, Drops []*record.Field
	// Replaces says that the output has the fields in Sets and no others.
	Replaces bool
	// Copies names, for a field in Sets, the expression whose value it takes unchanged, if any. It lets the planner
	// follow a key through a step.
	Copies map[*record.Field]*expr.Expr
	// Branches names the outputs of a step that has several.
	Branches []string
	// Multiplies says that one record can become several with the same key.
	Multiplies bool
	// Cost is the work per record, in rough nanoseconds.
	Cost int

	// The rest concerns only Keyed steps.

	// Key lists the expressions by which records are grouped. None means one group.
	Key []*expr.Expr
	// Definition spells all that the stored state depends on. State is refused under any other.
	Definition string
	// Parts spells each thing that rows and state hold, beyond Definition. An edit may add and remove them.
	Parts []string
	// Originates says that the output is made of new records, keyed by the group and without the input's Meta.
	Originates bool
	// NeedsInserts says that an updating stream would give wrong results.
	NeedsInserts bool
	// Updates says that the output is an updating stream.
	Updates bool
	// Timed says that the step sets timers, and so needs watermarks.
	Timed bool
	// Windowed says that its timers close windows, and so all fire when a run closes every window.
	Windowed bool
	// Span is the most, in milliseconds, that a window can end after a record in it.
	Span int64
}
