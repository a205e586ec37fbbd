package step

import (
	"bytes"

	"github.com/weirstream/weir/internal/record"
)

// BuildForUpdates builds a stateless step whose input is an updating stream. The rule is the same for every kind of
// step, and the step itself sees only rows.
//
// Insertions and retractions go through the step alike. A tombstone goes round it to every output. Where the step sends
// an upsert nothing, because a test is false, a list is empty or an expression has failed, that output gets a tombstone
// in its place.
func BuildForUpdates(s Stateless, env Env) Emit {
	u := &updateFilter{outputs: env.Outputs, traits: s.Traits()}
	u.reached = make([]bool, len(u.outputs))
	u.values = make([]record.Value, len(u.traits.Sets))
	env.Outputs = make([]Emit, len(u.outputs))
	for i := range u.outputs {
		env.Outputs[i] = func(r *record.Record) { u.forward(i, r) }
	}
	u.step = s.Build(env)
	return u.take
}

// updateFilter stands around one step in one task.
type updateFilter struct {
	step    Emit
	traits  Traits
	outputs []Emit

	change  record.Change // of the record that the step is working on
	key     []byte        // its RawKey
	reached []bool        // the outputs that have had something of that record
	made    int64         // the rows that it has made of that record
	values  []record.Value
}

func (u *updateFilter) take(r *record.Record) {
	u.change = r.Change
	u.key = r.RawKey
	u.made = 0
	if !r.IsUpdate() || !r.Tombstone && !r.Change.Upsert {
		u.step(r)
		return
	}
	clear(u.reached)
	if !r.Tombstone {
		u.step(r)
	}
	if u.traits.Multiplies && !u.traits.Opaque && !r.Change.Upsert { // the keys of the rows that were made of the deleted one are not known
		return
	}
	for i, reached := range u.reached {
		if !reached {
			u.emitTombstone(i, r)
		}
	}
}

// forward hands on the step's output. A step may have made that record from bytes, which hold no Change.
func (u *updateFilter) forward(output int, r *record.Record) {
	u.reached[output] = true
	r.Change = u.change
	if !u.traits.Multiplies || !r.IsUpdate() || r.Change.Upsert || u.keepsKey(r) {
		u.outputs[output](r)
		return
	}
	group := r.Group
	rawKey := r.RawKey
	SetRowKey(r.Meta, RowKey(r.Meta), record.OfInt(u.made))
	u.made++
	u.outputs[output](r)
	r.Group = group
	r.RawKey = rawKey
}

// keepsKey reports whether an output of a Go operator needs no longer key. That is so if the operator has set its key, or
// if it is the first with the key of the input.
func (u *updateFilter) keepsKey(r *record.Record) bool {
	switch {
	case !u.traits.Opaque:
		return false
	case !bytes.Equal(r.RawKey, u.key):
		return true
	case u.made > 0:
		return false
	}
	u.made++
	return true
}

// emitTombstone sends r as a tombstone. Its fields go through the step's assignments, since a sink's key or a lookup's
// may be computed from those that identify the row. A field that cannot be computed is null.
func (u *updateFilter) emitTombstone(output int, r *record.Record) {
	wasTombstone := r.Tombstone
	r.Tombstone = true
	r.Change.Filtered = u.change.Filtered || !wasTombstone || u.traits.Multiplies
	for i, field := range u.traits.Sets {
		u.values[i] = record.Value{}
		if e := u.traits.Copies[field]; e != nil {
			if v, err := e.Eval(r); err == nil {
				u.values[i] = v
			}
		}
	}
	mark := r.Mark()
	for i, field := range u.traits.Sets {
		r.Set(field, u.values[i])
	}
	u.outputs[output](r)
	r.Undo(mark)
	r.Tombstone = wasTombstone
	r.Change = u.change
}
