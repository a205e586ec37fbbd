// Package task runs one segment on one partition: as one stage of function calls on the goroutine that has the task's
// turn, or as a pipeline of stages. It is handed messages and the time, writes through an interface, and knows no
// Kafka client. It imports the graph and its parts, fuse, live, statestore, shuffle, reshard and watermark.
package task

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/watermark"
	"github.com/weirstream/weir/statestore"
)

// Setup is what all the tasks of an instance share.
type Setup struct {
	Graph            *graph.Graph
	Topics           map[string]Topic          // all that are written, by name; entries may be replaced between turns
	FieldGenerations map[string]map[string]int // step.Env.FieldGenerations, by step
	Globals          map[string]*Global        // by source
	// Recreated has the source topics that have replaced one of the same name, which may have had more partitions.
	Recreated map[string]bool
	// Sharding may be replaced between turns, by one that is later.
	Sharding      reshard.Sharding
	distributions sync.Map // by shard count
	// Optimize lets steps send less into a shuffle: rows combined, fields pruned, and predicates pushed down.
	Optimize bool
	Warnings *Warnings
	Timings  Timings
	Meter    *Meter // nil where nobody looks
	// Schemas is where tasks find the schemas of framed Avro, unless they are told to Consult another.
	Schemas format.Schemas
	bound   map[format.Output]format.Registered
	// OutputFull reports whether the transaction can take no more. It is nil where there is no such limit.
	OutputFull func() bool
	// originalBytes is the usual size of the records that were last read for dead letters, or zero.
	originalBytes atomic.Int64
	keyWitnesses  sync.Map // by step
	EpochClock    EpochClock
	// Chunks counts those that have gone from one goroutine to another.
	Chunks atomic.Int64
}

// Writer takes a task's output, and copies it.
type Writer interface {
	// Place returns the partition for a key, or for no key written by the task of partition from.
	Place(topic int, key []byte, from int32) int32
	Write(topic int, partition int32, m *record.Message)
}

// UnknownFloor is the floor of a task whose receivers may have gone on to any watermark without it.
const UnknownFloor = math.MaxInt64

// Position is what a task commits beside its offset.
type Position struct {
	// Watermark is the partition's own in a source task, and the first step's in any other.
	Watermark int64 `json:"watermark"`
	// Floor is the greatest watermark that a receiver may have reached while it did not wait for this task.
	Floor int64 `json:"floor"`
	// Passed is the greatest watermark that the task has passed on. A record that it merely hands through, from a
	// partition that was idle, can be behind that.
	Passed int64 `json:"passed"`
	// Heard is when a source task last read a record, or first ran, in epoch milliseconds.
	Heard int64 `json:"heard,omitempty"`
	// Written is about when the last of those records was written to the partition.
	Written int64 `json:"written,omitempty"`
	// Newest is the record that moved a source task's watermark.
	Newest Newest `json:"newest,omitzero"`
	// Reread is the offset below which a table is being read a second time.
	Reread int64 `json:"reread,omitempty"`
	// Table is for the task of a sharded table.
	Table TableRead `json:"table,omitzero"`
	// Rows is for the task of a source whose rows are stored. Deleted is a hash of the key whose Debezium delete was the
	// last message, or zero.
	Rows    RowsRead `json:"rows,omitzero"`
	Deleted uint64   `json:"deleted,omitempty"`
	// Ended is the run whose input the task has finished.
	Ended uint64 `json:"ended,omitempty"`
	// Epoch is that of the Sharding that the task has sent its barriers for, and Finished the last that it is done with as
	// a shard. Moving tells of the reshard under way, or else of the last.
	Epoch    int64  `json:"epoch,omitempty"`
	Finished int64  `json:"finished,omitempty"`
	Moving   Moving `json:"moving,omitzero"`
	// Epochs is for a task that has a part in the epochs of updating streams.
	Epochs EpochPosition `json:"epochs,omitzero"`
	// Rebuilt is the number of the last rebuild in which the task has done its part.
	Rebuilt int `json:"rebuilt,omitempty"`
}

// Unstarted is the position of a task that has never run, and for which its receivers have always waited.
var Unstarted = Position{Watermark: record.NoTime, Floor: record.NoTime, Passed: record.NoTime}

// Context is what a task cannot learn from its messages.
type Context struct {
	// Run identifies a run to the end of the input, and is zero without one. Close says that it closes every window.
	Run   uint64
	Close bool
	// AtEnd says that a source task has been given all of the run's input.
	AtEnd bool
	// CaughtUp is when, in epoch milliseconds, the partition was last seen to hold nothing unread. It is zero while it
	// does.
	CaughtUp int64
	// Behind says that committed input is waiting.
	Behind bool
	// Waking says that a MarkedIdle task of the instance has input in this batch. No task then reports before its end.
	Waking bool
	// Tasks is the number of tasks in each segment, as the group had them at that Epoch of the Sharding.
	Tasks map[string]int32
	Epoch int64
}

// input is the head of a task: a source, or a shuffle.
type input interface {
	process(*record.Message) error
	// progress returns that of all that has been processed.
	progress(Context) watermark.Progress
}

// Task is for one goroutine at a time. After any error it is of no further use.
//
// A turn is Begin, any number of Process, and Advance. The last turn of a batch has EndBatch for Advance, and one that
// is given up has Abandon. Package driver makes these calls.
type Task struct {
	*Setup
	// Buffers has those of its steps and shuffles.
	Buffers    []*step.Buffer
	Watermarks Watermarks
	Resharding Resharding
	Epochs     Epochs
	Table      TableReader // of use only in the task of a sharded table, or of a source whose rows are stored

	segment        *graph.Segment
	partition      int32
	input          input
	stores         []*store // in the order of the graph
	shuffleWriters []*shuffleWriter
	rebuild        *rebuild
	followed       bool // see followEdits
	endsEpochs     bool // a store is a step.EpochEnder

	waiting          pendingDeadLetters
	tombstoneBuffers []*tombstoneBuffer // one for each topic that its sinks write
	changeHolders    []changeHolder     // in the order of the graph

	first     binding // the input's
	bindings  map[target]*binding
	edges     []*edge
	stages    []*stage
	costliest int // of its stages, as planned
	copied    record.Message
	ending    flushBarrier

	out   Writer
	now   int64
	taken int64
	read  int64 // messages in this batch
	// Any stage may set these two during a turn.
	firing, failed atomic.Bool

	sealed   sealedBatch
	position Position
	context  Context
	checks   checks
}

// New builds a task on the shards of its segment's stores, in their order.
func New(setup *Setup, segment *graph.Segment, partition int32, shards []*statestore.Shard, at Position) (*Task, error) {
	t := &Task{Setup: setup, segment: segment, partition: partition, position: at}
	t.Watermarks = Watermarks{task: t, seen: watermark.None, made: watermark.None, reached: at.Passed}
	t.Resharding = Resharding{task: t, routed: at.Epoch}
	t.Epochs = Epochs{task: t, at: &t.position.Epochs, starts: segment.Awaited && !segment.Waits()}
	t.rebuild = newRebuild(t)
	b := &builder{Task: t, inputs: map[graph.Edge]step.Emit{}}
	if err := b.build(shards); err != nil {
		return nil, err
	}
	if t.Resharding.UnderWay() {
		t.Resharding.mover.hideTimers()
	}
	return t, nil
}

// Segment returns what the task runs.
func (t *Task) Segment() *graph.Segment { return t.segment }

// Begin starts a turn.
func (t *Task) Begin(out Writer, now time.Time) {
	t.out = out
	t.now = now.UnixMilli()
	t.taken = 0
	t.checks.ended = false
	for _, s := range t.stages {
		s.written = 0
		s.full.Store(false)
	}
	if len(t.stages) > 1 {
		t.sizeChunks()
	}
	t.Epochs.open()
	if !t.followed {
		t.followEdits()
	}
	if t.Sharding.Epoch > 0 {
		for _, f := range t.shuffleWriters {
			f.route()
		}
		if t.Resharding.mover != nil {
			t.Resharding.mover.followSharding()
		}
	}
}

// Process takes the next message of the task's partition. After a format.Pending the task is sound, and the message
// has had no effect: it is to be offered again in a later turn.
func (t *Task) Process(m *record.Message) error {
	s := t.first.stage
	t.taken += int64(len(m.Value))
	if s.next != nil { // then nothing that aliases the message needs a copy for later stages
		s.freezer.Message(m, &t.copied)
		m = &t.copied
		s.lasting = t.copied.Value
		s.freezer.Input(m.Value)
	}
	err := t.input.process(m)
	if err != nil && isPending(err) {
		return err
	}
	t.read++
	t.Epochs.tookRows = t.Epochs.tookRows || t.segment.Source != nil || shuffle.HoldsRows(m.Value)
	s.fail(err)
	if t.failed.Load() {
		t.Abandon()
		return t.failure()
	}
	return nil
}

// Taken returns the bytes of input in this turn.
func (t *Task) Taken() int64 { return t.taken }

// Written returns the bytes of output in the turn that has ended.
func (t *Task) Written() int64 { return int64(t.lastStage().written) }

func (t *Task) lastStage() *stage { return t.stages[len(t.stages)-1] }

// Abandon ends a turn without regard for what is left of it.
func (t *Task) Abandon() { t.first.passBarrier(&flushBarrier{}) }

// Observe tells the task how things stand, and reports whether that gives it work to do without a message.
func (t *Task) Observe(o Context) bool {
	t.context = o
	return t.firing.Load() || t.Watermarks.ofInput() != t.Watermarks.seen || t.Resharding.busy() || t.Epochs.hasWork()
}

// Firing reports whether timers or epochs are due that the last turn had no room for. Such a task should get no input.
func (t *Task) Firing() bool { return t.firing.Load() }

// OverBudget reports whether the batch should end, for the state or the dead letters that it has pinned.
func (t *Task) OverBudget() bool {
	if t.waiting.full() {
		return true
	}
	for _, s := range t.stages[1:] {
		if t.first.next.queue != nil && s.full.Load() || t.first.next.queue == nil && s.isOverBudget() {
			return true
		}
	}
	return t.first.isOverBudget()
}

// Advance brings the steps up to the input's watermark, as far as one turn allows.
func (t *Task) Advance() error {
	if t.Resharding.Frozen() {
		t.first.fail(t.Resharding.mover.release())
	}
	if err := t.advance(false); err != nil {
		return err
	}
	t.Watermarks.unreported += t.taken
	if t.Watermarks.due() {
		t.Watermarks.sendEarly()
	}
	if t.Resharding.mover != nil {
		t.first.fail(t.Resharding.mover.exchange())
	}
	return t.failure()
}

// EndBatch is Advance, after which all that is held back and every change of state is written.
func (t *Task) EndBatch() error {
	t.sealed.awaited = t.Resharding.awaitsCommit()
	if t.Resharding.mover != nil && (t.Resharding.UnderWay() || t.Resharding.mover.changed) {
		if err := t.Advance(); err != nil {
			return err
		}
		t.first.fail(t.Resharding.mover.endBatch())
	}
	if err := t.advance(true); err != nil {
		return err
	}
	if t.Resharding.OwesBarrier() { // the shards that it wakes need a watermark message
		t.Watermarks.sent = nil
	}
	t.position.Epoch = t.Sharding.Epoch
	t.position.Rebuilt = t.rebuild.number()
	t.position.Epochs.Unfinished = t.endsEpochs && t.Firing()
	if t.Resharding.mover != nil {
		t.Resharding.mover.note(&t.position)
	}
	t.position.Passed = max(t.position.Passed, t.Watermarks.made.Watermark)
	t.position.Ended = t.Watermarks.made.Ended
	if t.Watermarks.released() {
		t.position.Floor = UnknownFloor
	}
	t.checks.ended = true
	return nil
}

func (t *Task) advance(endOfBatch bool) error {
	t.rebuild.work()
	t.Epochs.advance(endOfBatch)
	t.rebuild.askForTurn()
	return t.failure()
}

// passBarrier brings the steps up to the input's watermark, and sends what is due.
func (t *Task) passBarrier(endOfEpoch, endOfBatch bool) {
	t.Watermarks.seen = t.Watermarks.ofInput()
	t.ending = flushBarrier{advance: true, endOfEpoch: endOfEpoch, endOfBatch: endOfBatch, made: t.Watermarks.seen}
	t.first.passBarrier(&t.ending)
	t.rebuild.notePass(&t.ending)
	t.Watermarks.made = t.ending.made
	t.Watermarks.reached = max(t.Watermarks.reached, t.Watermarks.seen.Watermark)
	t.firing.Store(t.ending.firing)
	if t.segment.Head != nil {
		t.position.Watermark = t.stores[0].watermark
	}
}

func (t *Task) failure() (err error) {
	for _, s := range t.stages {
		err = cmp.Or(err, s.failure())
	}
	return err
}

// Position returns what to commit with the batch that has ended.
func (t *Task) Position() Position { return t.position }
