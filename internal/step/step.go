// Package step says what a kind of step declares, and what its operators are given when they run. Operators see
// records, state and time, and know nothing of Kafka. It imports only record, expr and spec.
package step

import "github.com/weirstream/weir/internal/record"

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

// Emit hands a record on, and returns once every reader is done with it.
type Emit func(*record.Record)

// Env is what an operator is given by its task.
type Env struct {
	ID     string // of the step
	Fields *record.Fields
	// Lives tells apart, for each of Traits.Parts, what is stored now from what was before the part was last removed.
	Lives map[string]int
	// Outputs has one entry for each of Traits.Branches, or a single one where there are none.
	Outputs []Emit
	// Fail takes a record that the step could not process, as the step saw it, and applies on_error to it.
	Fail func(*record.Record, Reason, error)
	// Skip counts a tombstone that means nothing to the step.
	Skip func()
}

// Reason is why a record became a dead letter.
type Reason string

// The values of the weir-reason header.
const (
	Decode   Reason = "decode"
	Time     Reason = "time"
	Future   Reason = "future"
	Late     Reason = "late"
	Eval     Reason = "eval"
	Encode   Reason = "encode"
	TooLarge Reason = "too_large"
)
