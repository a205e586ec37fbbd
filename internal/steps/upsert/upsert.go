// Package upsert is the step that the planner puts before a sink whose rows can change their key, or share one. It
// keeps the live rows of each key, and at the end of an epoch emits the newest where that has changed.
//
// It keeps no history, only live rows, so a key's cost does not grow with the number of its updates.
package upsert

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// Kind is the step's kind in a plan and in the manifest.
const Kind = "upsert"

// Config describes the sinks of one topic. The step has an output for each. With several it also has an input for each,
// in the same order.
type Config struct {
	// Keys has the key of each sink, which is nil for the default.
	Keys []*expr.Expr
	// Metadata says that a sink sets headers or a timestamp, so that rows with equal values may be written differently.
	Metadata bool
	// Windows says that the rows include results of windows. Those are never deleted, so no row is kept past its epoch.
	Windows bool
}

type upsert struct{ Config }

// New returns the step for some sinks.
func New(c Config) step.Step {
	if c.Windows {
		return forWindows{upsert{c}}
	}
	return upsert{c}
}

func (u upsert) Traits() step.Traits {
	t := step.Traits{ByText: true, Stores: true, Cost: 900, Definition: "by the sink's key", PassesUpserts: true, PairsChanges: true}
	t.Replays = true
	t.Layout = t.Definition
	for i, key := range u.Keys {
		if key != nil {
			t.Reads = append(t.Reads, key)
		}
		if len(u.Keys) > 1 {
			t.Branches = append(t.Branches, strconv.Itoa(i+1))
		}
	}
	return t
}

// Input is a step that does nothing. It lets several edges be one input of the step.
type Input struct{}

// Traits implements step.Step.
func (Input) Traits() step.Traits { return step.Traits{} }

// Build implements step.Stateless.
func (Input) Build(env step.Env) step.Emit { return env.Outputs[0] }

type sender struct {
	upsert
	env     step.Env
	shuffle step.Shuffle
	// wholeKeys says that a key reads $value, and so cannot be computed from some fields alone.
	wholeKeys       bool
	key, id, packed []byte
	row             []byte
}

func (u upsert) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	whole := slices.ContainsFunc(u.Keys, func(key *expr.Expr) bool { return key != nil && key.Whole() })
	return &sender{upsert: u, env: env, shuffle: shuffle, wholeKeys: whole}
}

func (s *sender) Record(r *record.Record) {
	sink := 0
	if len(s.Keys) > 1 {
		sink = int(binary.BigEndian.Uint32(r.Place[len(r.Place)-4:])) - 1 // the task has noted which input it came by
	}
	keyed, err := s.setKey(r, s.Keys[sink])
	if err != nil {
		if !r.Change.Filtered {
			s.env.Fail(r, step.Eval, fmt.Errorf("key: %w", err))
		}
		return
	}
	row := row{change: step.ChangeByte(r), sink: sink}
	var ok bool
	s.packed, ok = s.env.Pack(s.packed[:0], r)
	if !ok {
		return
	}
	if keyed && r.IsUpdate() && !r.Change.Upsert {
		row.id = s.identify(r)
	}
	if r.Tombstone || r.Change.Retract && !s.wholeKeys { // the sink needs only the fields of the key
		tombstone := r.Tombstone
		r.Tombstone = false
		s.packed = r.PackOnly(s.packed[:0], s.env.Reads)
		r.Tombstone = tombstone
	}
	row.packed = s.packed
	s.row = row.append(s.row[:0])
	s.shuffle.Send(s.key, s.row)
}

// setKey makes s.key of the text of r's Kafka key, and reports whether it has one.
func (s *sender) setKey(r *record.Record, e *expr.Expr) (keyed bool, err error) {
	key := step.RowKey(r.Meta)
	if e != nil {
		key, err = e.Eval(r)
	}
	switch {
	case err != nil:
		return false, err
	case key.IsNull() && r.Result: // the null group, for which a sink has a key
		s.key = appendNullGroup(s.key[:0])
		return true, nil
	case key.IsNull():
		s.key = step.Unmatched(s.key, r)
		return false, nil
	}
	text := r.Arena.Keep(key.AppendText(r.Arena.Buffer()))
	if len(text) > step.MaxKeyBytes {
		return false, fmt.Errorf("it has %d bytes, and the limit is %d", len(text), step.MaxKeyBytes)
	}
	s.key = appendText(s.key[:0], text)
	return true, nil
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

// appendNullGroup appends a length in more bytes than it needs, which appendText never does.
func appendNullGroup(dst []byte) []byte { return append(dst, 0x81, 0) }

// identify returns bytes that only equal rows share, and that sort the newest row first.
func (s *sender) identify(r *record.Record) []byte {
	s.id = append(r.AppendOrder(s.id[:0]), 0) // so that a longer Place is the newer
	for i := range s.id {
		s.id[i] = ^s.id[i]
	}
	s.id = binary.BigEndian.AppendUint64(s.id, xxhash.Sum64(s.packed))
	return s.id
}

func (*sender) Flush() {}
