// Package rows is the step that the planner puts behind an updating source. It stores each key's current row, and turns
// the source's upserts and tombstones into retractions and insertions.
//
// A retraction is always made from the stored row. What a change event says of the row before it cannot be used: by
// default, PostgreSQL gives only the primary key there.
package rows

import (
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// Kind is the step's kind in a plan and in the manifest.
const Kind = "rows"

// Config describes the source.
type Config struct {
	Topic string
	// Key, unless nil, identifies the rows that have no Kafka key.
	Key *expr.Expr
}

type rows struct{ Config }

// New returns the step for a source.
func New(c Config) step.Step { return rows{c} }

func (s rows) Traits() step.Traits {
	t := step.Traits{
		Key: []*expr.Expr{expr.OfKey()}, Cost: 900, Stores: true, Definition: "of " + s.Topic,
		Updates: true, KeyIsIdentity: true, PairsChanges: true,
	}
	if s.Key != nil {
		t.Reads = []*expr.Expr{s.Key}
	}
	return t
}

// The first byte of a row, which goes on with a packed record. State has a row with upsertTag as it was sent, so that
// is also the version of state.
const (
	upsertTag = 1
	// deletionTag goes with a record that has just the fields which the deletion names.
	deletionTag = 2
	// These two are for the changes of a row that nothing identifies, which pass one for one.
	unkeyedUpsertTag   = 3
	unkeyedDeletionTag = 4
)

type sender struct {
	rows
	env      step.Env
	shuffle  step.Shuffle
	key, row []byte
}

func (s rows) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &sender{rows: s, env: env, shuffle: shuffle}
}

func (s *sender) Record(r *record.Record) {
	tag := byte(upsertTag)
	if r.Key.IsNull() {
		tag = unkeyedUpsertTag
		s.key = step.Unmatched(s.key, r)
	} else {
		s.key = s.env.AppendKey(s.key[:0], r.Key, r.Arena)
	}
	if len(s.key) > step.MaxKeyBytes {
		s.env.Fail(r, step.TooLarge, fmt.Errorf("the key has %d bytes, and the limit is %d", len(s.key), step.MaxKeyBytes))
		return
	}
	watermark := r.Watermark
	r.Watermark = record.NoTime // a row is never late
	defer func() { r.Watermark = watermark }()
	if r.Tombstone {
		r.Tombstone = false
		s.row = r.PackOnly(append(s.row[:0], tag+1), s.env.Reads)
		r.Tombstone = true
		s.shuffle.Send(s.key, s.row)
		return
	}
	var ok bool
	s.row, ok = s.env.Pack(append(s.row[:0], tag), r)
	if ok {
		s.shuffle.Send(s.key, s.row)
	}
}

func (*sender) Flush() {}

type receiver struct {
	env      step.Env
	state    step.State
	unpacker *record.Unpacker
}

func (rows) Receiver(env step.Env, state step.State) step.Receiver {
	return &receiver{env: env, state: state, unpacker: env.NewUnpacker()}
}

func (rc *receiver) Receive(key, row []byte) error {
	if len(row) == 0 || row[0] < upsertTag || row[0] > unkeyedDeletionTag {
		return codec.ErrBroken
	}
	if row[0] >= unkeyedUpsertTag {
		return rc.emit(row, record.Change{Upsert: true}, row[0] == unkeyedDeletionTag)
	}
	stored := rc.state.Get(key)
	if stored != nil {
		if len(stored) == 0 {
			return codec.ErrBroken
		}
		if err := codec.CheckVersion(stored[0], upsertTag); err != nil {
			return err
		}
		if err := rc.emit(stored, record.Change{Retract: true}, false); err != nil {
			return err
		}
	}
	switch {
	case row[0] == upsertTag:
		rc.state.Put(key, row)
		return rc.emit(row, record.Change{Replaces: stored != nil}, false)
	case stored != nil:
		rc.state.Delete(key)
		return nil
	}
	return rc.emit(row, record.Change{Filtered: true}, true) // a sink may have the row from before the job read it
}

func (rc *receiver) emit(row []byte, change record.Change, tombstone bool) error {
	r, err := rc.unpacker.Unpack(row[1:])
	if err != nil {
		return err
	}
	r.Change = change
	r.Tombstone = tombstone
	rc.env.Outputs[0](r)
	return nil
}

// Fire is never called, since the step sets no timers.
func (*receiver) Fire(int64, []byte) error { return codec.ErrBroken }

func (*receiver) Flush() error { return nil }
