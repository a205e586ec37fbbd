package latency

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/weirstream/weir/bench/internal/ledger"
)

// job is a file in jobs, and how its results answer its records.
type job struct {
	name string
	kind kind
}

type kind int

const (
	echoes  kind = iota // a result for each record
	pairs               // a result for records 2n and 2n+1, which go to two topics
	tallies             // updates of a count for each key
	// versions are tallies of records that each replace a row of a table.
	versions
)

func (j job) inputs() int {
	if j.kind == pairs {
		return 2
	}
	return 1
}

// arrivals notes when each record's result was first read, and refuses a result that is wrong or comes twice.
type arrivals struct {
	*schedule
	seen []time.Duration
	// ledger's total is the number of records that have a result. Only it may be read while results come.
	ledger *ledger.Ledger
}

func newArrivals(s *schedule) *arrivals {
	ledgerKeys := len(s.due)
	if s.kind == tallies || s.kind == versions {
		ledgerKeys = keys
	}
	return &arrivals{schedule: s, seen: make([]time.Duration, len(s.due)), ledger: ledger.New(ledgerKeys)}
}

// note takes a result that was read at a time above zero.
func (a *arrivals) note(result []byte, at time.Duration) (err error) {
	switch id := number(result, `"id":`); a.kind {
	case echoes:
		err = a.cover(id, number(result, `"sent":`), at)
	case pairs:
		err = errors.Join(a.cover(2*id, number(result, `"sent":`), at), a.cover(2*id+1, number(result, `"replied":`), at))
	case tallies, versions:
		err = a.tally(result, at)
	}
	if err != nil {
		return fmt.Errorf("the result %s is wrong: %w", result, err)
	}
	return nil
}

// checkSent returns an error unless record i was sent at the time that its result says.
func (a *arrivals) checkSent(i, sent int) error {
	switch {
	case i < 0 || i >= len(a.due):
		return errors.New("no such record was sent")
	case int64(sent) != a.due[i].Microseconds():
		return fmt.Errorf("record %d was sent at %d", i, a.due[i].Microseconds())
	}
	return nil
}

// cover takes the one result of record i.
func (a *arrivals) cover(i, sent int, at time.Duration) error {
	if err := a.checkSent(i, sent); err != nil {
		return err
	}
	if err := a.ledger.Once(i); err != nil {
		return err
	}
	a.seen[i] = at
	return nil
}

// tally covers the key's first n records. The last of them must be the one whose send time the update carries.
func (a *arrivals) tally(result []byte, at time.Duration) error {
	k := number(result, `"k":`)
	n := number(result, `"n":`)
	last := k + (n-1)*keys
	if err := a.checkSent(last, number(result, `"sent":`)); err != nil {
		return err
	}
	before, err := a.ledger.Raise(k, int64(n))
	if err != nil {
		return err
	}
	for i := k + int(before)*keys; i <= last; i += keys {
		a.seen[i] = at
	}
	return nil
}

// number returns the natural number after a label, or -1. A JSON decoder would take CPU time from the engine.
func number(text []byte, label string) int {
	_, rest, _ := bytes.Cut(text, []byte(label))
	n, err := strconv.Atoi(string(rest[:max(bytes.IndexAny(rest, ",}"), 0)]))
	if err != nil {
		return -1
	}
	return n
}
