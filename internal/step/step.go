// Package step says what a kind of step declares, and what its operators are given when they run. Operators see
// records, state and time, and know nothing of Kafka.
//
// A [Kind] parses a step's YAML into a [Step]. An operator is what one task builds from a Step in order to run it: an
// [Emit] function, or a [Sender] and a [Receiver]. A row is the bytes that a Sender passes to a Receiver.
package step

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
)

// Step is one checked step of a topology. It is a Stateless or a Keyed, never changes, and is shared by all tasks;
// each task builds operators of its own from it.
type Step interface {
	Traits() Traits
}

// Stateless is a step that can run wherever its input is.
type Stateless interface {
	Step
	Build(Env) Emit
}

// Emit hands a record on, and returns once every downstream step and sink is done with it.
type Emit func(*record.Record)

// Env is what an operator is given by its task.
type Env struct {
	ID     string // of the step
	Fields *record.Fields
	// FieldGenerations has a number for each of Traits.Parts. It tells what the part stores now from what it stored
	// before an edit of the topology last removed it.
	FieldGenerations map[string]int
	// TypedKeys is that of graph.Stored: the step keeps 7 and "7" apart, in its groups and in its distinct counts.
	TypedKeys bool
	// Reads lists the fields that the step, or anything after it, may read. A record holds the decoded value of each, which
	// is called its column. A step that makes a record from bytes must fill them, as NewUnpacker does.
	Reads []*record.Field
	// Projection, unless it is nil, lists the only fields that a Sender need send.
	Projection []*record.Field
	// Packing and WithPacking say what Pack leaves out of the rows of each input.
	Packing, WithPacking Packing
	// PushedFilters lists the filters that a record meets right after the step, for Unwanted.
	PushedFilters []*expr.Expr
	// With says that a Sender is for the step's second input, such as a join's `with`.
	With bool
	// FirstTask says that a Sender is in its segment's task 0. That task always exists, and a reshard always waits for it.
	FirstTask bool
	// Outputs has one entry for each of Traits.Branches, or a single one where there are none.
	Outputs []Emit
	// Fail takes a record that the step could not process, as the step saw it, and applies on_error to it.
	Fail func(*record.Record, Reason, error)
	// Skip counts a tombstone that means nothing to the step.
	Skip func()
	// Warn logs a likely mistake, with slog's arguments, unless the instance has logged that message for the step.
	// Pass what comes from a record as an error or a redact.Key, whose contents only the debug log shows.
	Warn func(message string, args ...any)
	// HeuristicCheck returns the instance's one check with that message for the step.
	HeuristicCheck func(message string) HeuristicCheck
	// Took tells the planner how long one record took, in a step whose cost only running can tell.
	Took func(time.Duration)
	// TurnOver reports whether the task has written or pinned so much that long work should stop, and go on later.
	TurnOver func() bool
	// AddBuffer is for NewBuffer. It is nil where memory has no limit.
	AddBuffer func(*Buffer)
	// The next three are for a step that EndsUpdates.
	//
	// BetweenChanges takes a function that the task calls where no change is under way, at the latest before its
	// watermark moves or its batch ends. A stateless step emits there what it has held back.
	BetweenChanges func(flush func())
	// Watermark returns the greatest that the task's steps have been brought to, or record.NoTime if none needs one.
	Watermark func() int64
	// Sequence returns a number that is greater at each call. It follows the clock, and so rises over restarts too.
	Sequence func() uint64
	// Global returns one of the global tables in Traits.Globals.
	Global func(name string) Global
	// Inner returns the Env for a step of Traits.Body.
	Inner func(id string, output Emit) Env
}

// Pack appends r as a row for the step's Receiver, or else fails it as too large.
func (e *Env) Pack(dst []byte, r *record.Record) (row []byte, ok bool) {
	switch {
	case e.Projection != nil && !r.Result: // a result's dead letter has no original to be read again
		row = r.PackOnly(dst, e.Projection)
	case e.With:
		row = e.WithPacking.pack(dst, r)
	default:
		row = e.Packing.pack(dst, r)
	}
	if len(row) > MaxRowBytes {
		e.Fail(r, TooLarge, fmt.Errorf("the record has %d bytes, and this step takes at most %d", len(row), MaxRowBytes))
		return dst, false
	}
	return row, true
}

// SurelyPacks reports whether Pack is certain to accept r when dst already holds front bytes. It packs nothing.
func (e *Env) SurelyPacks(front int, r *record.Record) bool {
	return e.Projection != nil && !r.Result && front+r.PackOnlyBound(e.Projection) <= MaxRowBytes
}

// Unwanted reports whether r would certainly be dropped right after the step, so that it need not be sent. A filter that
// fails decides nothing here, and reports that in its own place.
func (e *Env) Unwanted(r *record.Record) bool {
	for _, filter := range e.PushedFilters {
		if keep, err := filter.Test(r); err != nil || !keep {
			return err == nil
		}
	}
	return false
}

// NewUnpacker returns what turns rows into records again.
func (e *Env) NewUnpacker() *record.Unpacker {
	u := record.NewUnpacker(e.Fields, e.Reads)
	u.Topic = e.Packing.Topic
	return u
}

// HeuristicCheck watches for a likely mistake that only an instance's tasks together can judge. It is logged once, when there have
// been signs of it and nothing has cleared it.
type HeuristicCheck interface {
	// Sign records one more sign of the mistake, and reports whether the check is still undecided.
	Sign() (open bool)
	// Detail adds a key to the warning, unless it has a detail of that name.
	Detail(name, value string)
	Clear()
}

// Global is the instance's copy of a table. It is safe for concurrent use.
type Global interface {
	// Row appends the row under a key of AppendTextKey, as record.AppendValue wrote it. It appends nothing if there is none.
	Row(dst, key []byte) []byte
	// AnyKey returns the key of some row, or nil.
	AnyKey() []byte
}

// FormatTime returns an event time as a message shows it.
func FormatTime(t int64) string { return time.UnixMilli(t).UTC().Format(time.RFC3339Nano) }

// Reason is why a record became a dead letter.
type Reason string

// The values of the weir-reason header.
const (
	Decode   Reason = "decode"
	Time     Reason = "time"
	Future   Reason = "future"
	Late     Reason = "late"
	Eval     Reason = "eval"
	Missing  Reason = "missing"
	Loop     Reason = "loop"
	Encode   Reason = "encode"
	TooLarge Reason = "too_large"
)
