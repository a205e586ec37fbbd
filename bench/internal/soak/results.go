package soak

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/ledger"
)

// tally is a count, and a sum of the numbers of events.
type tally struct{ N, Sum int64 }

// The branches of the topology. A result's header names its own, and dead letters have a topic to themselves.
const (
	windows = iota
	sessions
	totals
	pairs
	deadLetters
)

var branchNames = [...]string{"windows", "sessions", "totals", "pairs", "dead letters"}

// tallies has two keys for each branch: one for its count, and one for its sum.
type tallies struct{ ledger *ledger.Ledger }

func newTallies() tallies { return tallies{ledger.New(2 * len(branchNames))} }

func (ts tallies) add(branch int, t tally) {
	ts.ledger.Add(2*branch, t.N)
	ts.ledger.Add(2*branch+1, t.Sum)
}

func (ts tallies) of(branch int) tally {
	return tally{ts.ledger.Count(2 * branch), ts.ledger.Count(2*branch + 1)}
}

// expected adds up the results of each branch of the topology. It keeps no more than weir should.
type expected struct {
	got, want tallies
	// running has the last update of each key of totals, which counts once its tombstone has come.
	running map[string]tally
	err     error
}

func expect(events int) *expected {
	want := newTallies()
	for i := range events {
		number := int64(i)
		if broken(i) {
			want.add(deadLetters, tally{1, number})
			continue
		}
		want.add(windows, tally{2, 2 * (number + number%shops)}) // each is in two
		want.add(sessions, tally{1, number})
		want.add(totals, tally{1, number})
		if i%2 == 1 && !broken(i-1) { // in the result of the one before
			want.add(pairs, tally{0, number})
		} else {
			want.add(pairs, tally{1, number})
		}
	}
	return &expected{got: newTallies(), want: want, running: map[string]tally{}}
}

func (e *expected) result(r *kgo.Record) {
	branch := -1
	if len(r.Headers) == 1 {
		branch = slices.Index(branchNames[:deadLetters], string(r.Headers[0].Value))
	}
	var t tally
	switch {
	case r.Value == nil:
		e.got.add(totals, e.running[string(r.Key)])
		delete(e.running, string(r.Key))
	case branch < 0 || json.Unmarshal(r.Value, &t) != nil:
		e.err = fmt.Errorf("the result %s, with the headers %s, is of no branch", r.Value, r.Headers)
	case branch == totals:
		e.running[string(r.Key)] = t
	default:
		e.got.add(branch, t)
	}
}

func (e *expected) deadLetter(r *kgo.Record) {
	var i int
	if _, err := fmt.Sscanf(string(r.Value), brokenEvent, &i); err != nil || !broken(i) {
		e.err = fmt.Errorf("%s is a dead letter, with the headers %s", r.Value, r.Headers)
	}
	e.got.add(deadLetters, tally{1, int64(i)})
}

// full reports whether no further result is due. Dead letters are read afterwards.
func (e *expected) full() bool {
	for branch := range deadLetters {
		if e.got.of(branch).N < e.want.of(branch).N {
			return false
		}
	}
	return true
}

func (e *expected) check() error {
	if e.err != nil {
		return e.err
	}
	var wrong []error
	for branch, name := range branchNames {
		if e.got.of(branch) != e.want.of(branch) {
			wrong = append(wrong, fmt.Errorf("%s add up to %+v, but the input implies %+v", name, e.got.of(branch), e.want.of(branch)))
		}
	}
	if len(e.running) > 0 {
		wrong = append(wrong, fmt.Errorf("%d keys of totals have yet to expire", len(e.running)))
	}
	return errors.Join(wrong...)
}
