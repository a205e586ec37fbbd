package step

import (
	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
)

// Traits is all that the planner and the runtime know of a step. Most steps set only a few fields. Reads and Sets must be
// complete, since a source decodes only the fields that some step reads.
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
	// Picks names, for a field in Sets, the expression whose value for one of several records it takes, as last(x) does.
	Picks map[*record.Field]*expr.Expr
	// Branches names the outputs of a step that has several.
	Branches []string
	// Multiplies says that one record can become several with the same key.
	Multiplies bool
	// Keeps is the test of a step that does nothing but drop the records for which it is not true.
	Keeps *expr.Expr
	// Sums lists those of Reads that must give numbers.
	Sums []*expr.Expr
	// Orders lists those of Reads whose least or greatest value is sought.
	Orders []*expr.Expr
	// Opaque says that the step reads the record whole, and that its output may have any fields.
	Opaque bool
	// Binds lists names in Reads that the step itself gives a value.
	Binds []*record.Field
	// Body lists the steps that run inside this one, any number of times or never. The other traits cover theirs, so
	// Sets then lists what may be written.
	Body []Inner
	// Enriches says that each record that has a key comes out once, with Sets set and otherwise as it was.
	Enriches bool
	// Globals names the global tables that are read.
	Globals []string
	// Cost is the work per record, in rough nanoseconds.
	Cost int

	// The rest concerns only Keyed steps.

	// Key lists the expressions by which records are grouped. None means one group.
	Key []*expr.Expr
	// ByText says that keys match by their text, and so are placed as no earlier step or source places them.
	ByText bool
	// With is the second input, if there is one.
	With *With
	// Stores says that records are kept whole in state.
	Stores bool
	// Prunes says that a step which Stores needs no more of a record than it and later steps read. See Packing.
	Prunes bool
	// PassesThrough says that records go through the step whole, and are not stored, so only what is read later need reach it.
	PassesThrough bool
	// Combines says that a Sender merges a batch's records into fewer rows.
	Combines bool
	// Definition describes all that the stored state depends on. State is refused under any other.
	Definition string
	// Parts describes each thing that rows and state hold beyond Definition, such as one function of an aggregate. An
	// edit of the topology may add and remove them.
	Parts []string
	// CreatesRecords says that the output is made of new records, keyed by the group and without the input's Meta.
	CreatesRecords bool
	// NeedsInserts says that an updating stream would give wrong results. Instead, if set, is the advice that the error
	// gives before the general one.
	NeedsInserts bool
	Instead      string
	// NeedsUpdates says that the step has nothing to do on an append-only stream.
	NeedsUpdates bool
	// Updates says that the output is an updating stream whatever the input is. Without it, the output is one where an
	// input is, unless EndsUpdates says that it is made of events.
	Updates, EndsUpdates bool
	// Identity lists the fields that together say which row of an updating output a record is. A step that
	// CreatesRecords and lists none has one row. KeyIsIdentity says that $key is the same in all versions of a row.
	Identity      []*record.Field
	KeyIsIdentity bool
	// PairsChanges says that all versions of an output row come from one task, under a RowKey that no other row has,
	// and that each follows the retraction of the one before within one call. A sink can write such rows as they come.
	PairsChanges bool
	// InPlace says that Key is known to be that of the step which made the rows, so the step needs no shuffle. It emits
	// within the call that gives it a record, and under that record's record.Change.
	InPlace bool
	// PassesUpserts says that the step takes the upserts and tombstones among retractions. Any other never sees them.
	PassesUpserts bool
	// OneRowAtATime says that no row may be received while a timer at Now is set. Its rows then always wait for their epoch.
	OneRowAtATime bool
	// Broadcasts says that one input change can reach every shard of the step, as a truncate does.
	Broadcasts bool
	// Replays says that its Receiver is a Replayer. Layout, unless it is empty, is the part of Definition on which the keys of
	// its state and of its output depend. After an edit that keeps it, the step can still tell which rows it had emitted.
	Replays bool
	Layout  string
	// Yields says that the step sets timers at Now, even if it is not Timed.
	Yields bool
	// Timed says that the step sets timers, and so needs watermarks.
	Timed bool
	// Expiry describes what the deadlines of timers depend on, beyond Definition. An edit may change it: see Rearmer.
	Expiry string
	// Windowed says that its timers close windows, and so all fire when a run closes every window.
	Windowed bool
	// Span is the most, in milliseconds, that a window can end after a record in it.
	Span int64
	// Reach is how far apart in event time, in milliseconds, the records can be that the step relates to each other, if
	// it takes them in event-time order. Any record behind the watermark is late there, so its default grace grows with Reach.
	Reach int64
	// Lag is how far, in milliseconds, a result can be behind the watermark when it is emitted. The step passes on a
	// watermark that much lower.
	Lag int64
}

// Inners returns the steps of Body, and those inside them, each before its own.
func (t Traits) Inners() (all []Inner) {
	for _, inner := range t.Body {
		all = append(append(all, inner), inner.Step.Traits().Inners()...)
	}
	return all
}

// With is a step's second input: a stream, or a sharded table.
type With struct {
	From  diag.Reference
	Table bool
	// Reads lists the expressions that are evaluated on its records.
	Reads []*expr.Expr
	// As is the field under which the step's own Reads, and later steps, see its records. Alone says that those can also
	// come out with their own Meta. Both matter only where the step Prunes.
	As    *record.Field
	Alone bool
}
