package step

// Mode is what the records on an edge of the graph mean. See record.Change.
type Mode uint8

// The modes. Where streams are merged, the greatest holds.
const (
	// AppendOnly records are events.
	AppendOnly Mode = iota
	// Upserts each replace the earlier row of their key. The planner uses them where nothing needs that earlier row.
	Upserts
	// Retractions are insertions and retractions of rows. Events that are merged with them count as insertions.
	Retractions
)

func (m Mode) String() string { return [...]string{"append-only", "upserts", "retractions"}[m] }

// Modes has those of a step's two inputs and of its output.
type Modes struct {
	In, With, Out Mode
	// WithByKey says that the second input is updating, and that no two of its rows have the same $key.
	WithByKey bool
	// InUnique and WithUnique say that an input has only rows, and never two with the same RowKey: a row's retraction
	// arrives before the next version of that row.
	InUnique, WithUnique bool
	// FinalAfter is zero unless In has retractions of the results of windows. None of those is retracted once the
	// watermark is so many milliseconds past its time.
	FinalAfter int64
	// InHas and WithHas are zero unless that input has retractions.
	InHas, WithHas Contents
}

// Contents says what a stream with retractions has that is never taken back in the end.
type Contents struct {
	// Events says that append-only records are merged with its rows.
	Events bool
	// Windows says that it has results of windows. Those of one group share their RowKey, and differ in their Place.
	Windows bool
}

// Adaptive is a step whose operators or traits depend on its Modes. The planner calls WithModes, unless all three are
// AppendOnly, and runs the step that it returns.
type Adaptive interface {
	Step
	WithModes(Modes) Step
}

// EpochEnder is a Receiver that holds its results back while it may have seen only part of a change.
//
// An epoch is a set of whole input changes. All of an epoch's rows are received, and all timers at Now have fired,
// before the epoch ends. A batch can end anywhere in an epoch, so Flush must then put in state whatever the receiver
// keeps in memory, and must not emit it. A reshard moves state only between epochs.
type EpochEnder interface {
	// EndEpoch emits the net changes since it was last done. It stops once Env.TurnOver says so, and is then called
	// again before any further row is received.
	EndEpoch() (done bool, err error)
}
