package task

import (
	"sync/atomic"

	"github.com/weirstream/weir/processor/internal/watermark"
)

// An epoch is a set of whole input changes, by which a step can tell that it has all of a change. Epochs are totally
// ordered, and every task applies them in that order. docs/internals/updating-streams.md has the reasons.
//
//  1. A task that is awaited, and waits for none itself, starts epochs. It gives the rows of a batch the number of its
//     open epoch, which follows the clock.
//  2. It closes the epoch with the batch. Its watermark message then promises that no row of that epoch, or of an
//     earlier one, is still to come from it.
//  3. A task without input closes epochs as soon as it learns that another has sent rows in them. It learns that from
//     the EpochClock of its instance.
//  4. A task that waits keeps the rows that it reads in an epochBuffer. Once all upstream tasks have closed an epoch, it
//     applies that epoch's rows, and then has its steps emit their net changes.
//  5. What it emits keeps the epoch's number, and it closes the epoch in turn.

// epochsPerMillisecond leaves room for more than one epoch in a tick of the clock.
const epochsPerMillisecond = 1000

// firstEpoch comes before any that follows the clock. Every aggregate without `by` gets its row in it, so that no later
// step sees an epoch in which that row is missing.
const firstEpoch = 1

// epochBytes is the input of an instance after which its open epoch is closed within a batch. Under a backlog, the
// rows that wait for an epoch then fit in memory.
const epochBytes = 2 << 20

// EpochClock is what the tasks of an instance know of epochs together. It is safe for concurrent use.
type EpochClock struct {
	current atomic.Int64 // that they open, so that a batch has few
	wanted  atomic.Int64 // the latest that is known to have rows
	closing atomic.Int64 // the latest that they close without waiting for the batch to end
	bytes   atomic.Int64 // of input since then
}

// Want notes that some task of the group has rows in an epoch.
func (c *EpochClock) Want(epoch int64) { raise(&c.wanted, epoch) }

func raise(n *atomic.Int64, to int64) {
	for old := n.Load(); old < to && !n.CompareAndSwap(old, to); {
		old = n.Load()
	}
}

// EpochPosition is how far a task has come in epochs.
type EpochPosition struct {
	// Closed is the epoch up to which the task has sent all its rows.
	Closed int64 `json:"closed,omitempty"`
	// Open is the epoch that the batch ended in the middle of, or zero.
	Open int64 `json:"open,omitempty"`
	// Latest is the last in which the task has sent rows, or has rows waiting.
	Latest int64 `json:"latest,omitempty"`
	// Waiting is the number of blocks of rows that wait for their epoch.
	Waiting int `json:"waiting,omitempty"`
	// Unfinished says that the batch ended before its steps had emitted all their net changes.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Epochs starts, waits for and closes the epochs of one task.
type Epochs struct {
	task *Task
	at   *EpochPosition
	// starts says that the task starts epochs. buffer is nil unless it waits for them.
	starts bool
	buffer *epochBuffer
	// startsRow says that the task sends the empty row of an aggregate without `by`.
	startsRow bool

	output   int64 // the epoch of the rows that it writes; zero after it has closed one and before it opens the next
	tookRows bool  // in this turn
	inBatch  bool  // it has had a turn since its last commit
	ending   bool  // its steps have yet to emit some of their net changes
}

// Owed reports whether other tasks wait for this one to close an epoch, which the end of a batch does.
func (e *Epochs) Owed() bool {
	return e.starts && e.at.Closed < e.task.EpochClock.wanted.Load() && !e.task.Resharding.Frozen()
}

func (e *Epochs) hasWork() bool { return !e.inBatch && e.Owed() || e.closesEarly() }

// open chooses the epoch of the task's output. It stays the same until all that the steps hold has been sent.
func (e *Epochs) open() {
	clock := &e.task.EpochClock
	switch {
	case e.at.Open != 0:
		e.output = e.at.Open
	case e.buffer != nil:
		e.output = e.at.Closed + 1 // for what timers cause
	case e.starts && e.output == 0:
		if clock.current.Load() <= e.at.Closed || e.at.Closed == 0 {
			raise(&clock.current, max(e.at.Closed+1, e.task.now*epochsPerMillisecond))
		}
		e.output = clock.current.Load()
		if e.startsRow && e.at.Closed == 0 {
			e.output = firstEpoch
		}
	}
}

// noteInput tells the instance's other tasks of rows that a sender may still hold, so that they close the epoch in the
// same batch.
func (e *Epochs) noteInput() {
	clock := &e.task.EpochClock
	if e.starts && e.tookRows {
		clock.Want(e.output)
		if clock.bytes.Add(e.task.taken) >= epochBytes {
			clock.bytes.Store(0)
			raise(&clock.closing, clock.current.Load())
		}
	}
	e.tookRows = false
}

func (e *Epochs) closesEarly() bool {
	return e.starts && e.at.Closed < e.task.EpochClock.closing.Load() && !e.task.Resharding.Frozen()
}

// advance brings the steps up to the input, and ends the open epoch where that is due.
func (e *Epochs) advance(endOfBatch bool) {
	t := e.task
	e.open()
	e.noteInput()
	closed := e.at.Closed
	unfinished := e.buffer != nil && e.buffer.apply()
	ends := (endOfBatch || e.ending || e.closesEarly()) && !unfinished
	if endOfBatch && e.buffer != nil {
		e.buffer.save()
	}
	e.pass(ends, endOfBatch)
	if unfinished {
		t.firing.Store(true)
	}
	if e.starts && ends {
		e.close()
	}
	if !endOfBatch && e.at.Closed > closed && t.segment.Awaited {
		t.Watermarks.sendEpochsEarly()
	}
	e.inBatch = !endOfBatch
}

// pass sends a flush barrier through the task.
func (e *Epochs) pass(endOfEpoch, endOfBatch bool) {
	t := e.task
	t.passBarrier(endOfEpoch, endOfBatch)
	if endOfEpoch {
		e.ending = t.Firing() && t.endsEpochs
	}
	for _, f := range t.shuffleWriters {
		if f.sentInEpoch {
			f.sentInEpoch = false
			e.want(e.output)
		}
	}
}

func (e *Epochs) want(epoch int64) {
	e.at.Latest = max(e.at.Latest, epoch)
	e.task.EpochClock.Want(epoch)
}

// close is for a task that starts epochs, once its steps have been told that the epoch ends.
//
// A shard closes none while it is frozen. The shards that take over its keys are not yet waited for, and what they take
// back must come in no earlier epoch than it was sent in. So all go on in the latest that any of them had open.
func (e *Epochs) close() {
	t := e.task
	e.at.Open = e.output
	if t.Firing() {
		return
	}
	if mv := t.Resharding.handover(); mv != nil {
		agreed, _ := mv.Reached()
		e.at.Open = max(e.output, agreed.Epoch)
		return
	}
	e.at.Closed = max(e.output, t.EpochClock.current.Load(), t.EpochClock.wanted.Load(), t.now*epochsPerMillisecond)
	e.at.Open = 0
	e.output = 0
}

// proposal returns the epoch that a reshard must bring every shard to, for this one's sake.
func (e *Epochs) proposal() int64 {
	if e.starts {
		return max(e.output, e.at.Closed)
	}
	return max(e.at.Open, e.at.Closed)
}

// progress returns what the task tells the shards that it feeds.
func (e *Epochs) progress() watermark.Epochs {
	if !e.task.segment.Awaited {
		return watermark.Epochs{}
	}
	return watermark.Epochs{Closed: e.at.Closed, Latest: e.at.Latest}
}
