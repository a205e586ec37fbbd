package live

import (
	"context"
	"fmt"
	"sync/atomic"
)

// State is where queries find the running instance.
type State struct{ querier atomic.Pointer[Querier] }

// Offer has k take the queries from now on.
func (s *State) Offer(k Querier) { s.querier.Store(&k) }

// Querier returns nil until the instance has started.
func (s *State) Querier() Querier {
	if k := s.querier.Load(); k != nil {
		return *k
	}
	return nil
}

// Querier answers from committed state. It is safe for concurrent use, and its errors are each a *Refusal.
type Querier interface {
	// Query gathers the answer from whichever instances have it.
	Query(context.Context, Query, Forward) (Answer, error)
	// Read answers from this instance's own tasks. It never forwards, so no query can go in a circle.
	Read(context.Context, Part) ([]Find, error)
}

// Forward has the instance at an address Read.
type Forward func(ctx context.Context, address string, p Part) ([]Find, error)

// Query asks what a step holds under a key as a sink spells it. A nil Key is no key.
type Query struct {
	Step string
	Key  []byte
}

// Answer is what a step holds under a key.
type Answer struct {
	Rows [][]byte // each is JSON
	// Single says that the step has at most one row for a group, and Truncated that a limit has left rows out.
	Single, Truncated bool
}

// Part is the share of a query that falls to one instance.
type Part struct {
	Query
	// Owner is the topology and the instance that are meant, since an address may lead to another.
	Owner string
	Tasks []int32 // partitions of the step's segment
}

// Find is what some tasks hold under one reading of a key. It passes between instances, so fields may only be added.
type Find struct {
	// Slot is the reading's. A part has a Find for each slot that one of its tasks holds, even where that has no rows.
	Slot      uint16   `json:"slot"`
	Exact     bool     `json:"exact"`
	Rows      [][]byte `json:"rows,omitempty"`
	Truncated bool     `json:"truncated,omitempty"`
}

// Cause is the kind of a Refusal.
type Cause uint8

// The causes.
const (
	Malformed   Cause = iota + 1 // the key cannot be one of the step's
	Absent                       // there is no such step or key
	Unavailable                  // for now
	Unreachable                  // until the instances' settings are changed
	Damaged                      // the state cannot be read
)

// Refusal is why a query has no answer.
type Refusal struct {
	Cause   Cause
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Refuse returns a *Refusal.
func Refuse(cause Cause, format string, args ...any) error {
	return &Refusal{cause, fmt.Sprintf(format, args...)}
}
