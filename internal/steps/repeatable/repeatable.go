// Package repeatable gives state to a stateless step that may answer differently twice, where its input has
// retractions: a lookup in a global table, a Go operator, or a loop that holds one. The step runs on an insertion, its
// outputs are stored under the row, and the row's retraction takes back those very outputs.
package repeatable

import (
	"fmt"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/results"
)

// Needed reports whether a step is one that New is for.
func Needed(s step.Step) bool {
	_, stateless := s.(step.Stateless)
	t := s.Traits()
	return stateless && (t.Opaque || len(t.Globals) > 0)
}

// Config describes the step and where its state is kept.
type Config struct {
	// Step has a single output.
	Step step.Stateless
	// InPlace is that of step.Traits, and Key then gives the key of the step that made the rows. Otherwise the rows are
	// placed by $key.
	InPlace bool
	Key     []*expr.Expr
	// FinalAfter is that of step.Modes.
	FinalAfter int64
}

type repeatable struct{ Config }

// New returns the keyed step that stands for c.Step.
func New(c Config) step.Step {
	if !c.InPlace {
		c.Key = []*expr.Expr{expr.OfKey()}
	}
	return repeatable{c}
}

func (s repeatable) Traits() step.Traits {
	t := s.Step.Traits()
	t.Key = s.Key
	t.Cost += 900
	t.Stores = true
	t.PassesUpserts = true
	t.Replays = s.FinalAfter == 0
	t.InPlace = s.InPlace
	t.PairsChanges = s.InPlace
	t.Timed = s.FinalAfter > 0
	t.Definition = "with its outputs by $key"
	if s.InPlace {
		t.Definition = "with its outputs beside their rows"
	}
	return t
}

type sender struct {
	parts    []*expr.Expr
	env      step.Env
	shuffle  step.Shuffle
	key, row []byte
}

func (s repeatable) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &sender{parts: s.Key, env: env, shuffle: shuffle}
}

func (s *sender) Record(r *record.Record) {
	s.key = s.key[:0]
	for _, part := range s.parts {
		v, _ := part.Eval(r) // $key or a bare field, which cannot fail
		s.key = s.env.AppendKey(s.key, v, r.Arena)
	}
	if len(s.key) > step.MaxKeyBytes {
		s.env.Fail(r, step.TooLarge, fmt.Errorf("the key has %d bytes, and the limit is %d", len(s.key), step.MaxKeyBytes))
		return
	}
	var ok bool
	s.row, ok = results.AppendChange(s.row[:0], r, &s.env)
	if ok {
		s.shuffle.Send(s.key, s.row)
	}
}

func (*sender) Flush() {}

// Single implements step.Queryable.
func (repeatable) Single() bool { return false }

// Query shows the outputs for the live rows of a key.
func (repeatable) Query(q *step.Query) (err error) {
	rc := newReceiver(q.Env, q.State, Config{})
	q.Each(results.Tag, func(name, stored []byte) bool {
		key := append(append(append([]byte{}, q.Key...), results.Tag), name...)
		_, err = rc.Replay(key, stored, nil)
		return err == nil
	})
	return err
}
