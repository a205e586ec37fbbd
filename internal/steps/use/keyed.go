package use

import (
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// keyed is a use with `by`.
type keyed struct {
	*use
	by step.By
}

func (k *keyed) Traits() step.Traits {
	t := k.traits()
	t.Key = k.by.Exprs()
	t.Reads = k.by.Exprs()
	t.Definition = k.definition.Name() + " " + k.by.String()
	t.Stores = true
	t.NeedsInserts = true
	t.Instead = "leave out `by`, if the operator needs no state"
	t.Timed = true
	t.Windowed = true
	return t
}

type sender struct {
	by       step.By
	env      step.Env
	shuffle  step.Shuffle
	key, row []byte
}

func (k *keyed) Sender(env step.Env, shuffle step.Shuffle) step.Sender {
	return &sender{by: k.by, env: env, shuffle: shuffle}
}

func (s *sender) Record(r *record.Record) {
	if r.Tombstone {
		s.env.Skip()
		return
	}
	var ok bool
	s.key, _, ok = s.by.Key(s.key, r, &s.env)
	if !ok {
		return
	}
	s.row, ok = s.env.Pack(append(s.row[:0], version), r)
	if ok {
		s.shuffle.Send(s.key, s.row)
	}
}

func (*sender) Flush() {}

// receiver calls the operator for rows as they arrive, and for timers.
//
// Watermarks come once a batch, behind the rows. Left at that, the size of a batch would decide whether a timer fires
// before a row that was read after it fell due, or is moved by that row. So such a row is held until the step's
// watermark reaches the row's own, its horizon, and the group's further rows queue with it. Firing the timer at once
// would be simpler, but early for a group that also has rows in a slower partition.
type receiver struct {
	*call
	by       step.By
	rows     *record.Unpacker
	values   step.Group
	alarm    *record.Record // what a timer is given
	key, row []byte
}

func (k *keyed) Receiver(env step.Env, state step.State) step.Receiver {
	c := newCall(k.use, env)
	c.group = &group{state: state}
	return &receiver{
		call: c, by: k.by, rows: record.NewUnpacker(env.Fields, k.by.Fields()), values: make(step.Group, len(k.by)),
		alarm: record.New(env.Fields, &record.Meta{Arena: &record.Arena{}}),
	}
}

func (v *receiver) Receive(key, row []byte) error {
	g := v.group
	r, err := v.unpack(row)
	if err == nil {
		err = g.open(key)
	}
	if err != nil {
		return err
	}
	horizon := r.Watermark
	if r.Result {
		horizon = r.Time
	}
	horizon = max(horizon, g.state.Watermark())
	if g.waits(horizon) {
		g.hold(row, horizon)
		g.close()
		return nil
	}
	return v.handle(r, horizon, nil)
}

func (v *receiver) unpack(row []byte) (*record.Record, error) {
	packed, err := codec.CutVersion(row, version)
	if err != nil {
		return nil, err
	}
	return v.rows.Unpack(packed)
}

func (v *receiver) handle(r *record.Record, horizon int64, timer *string) error {
	g := v.group
	g.begin(horizon, timer != nil)
	if timer == nil {
		g.typedKey = v.by.TypedKey(g.typedKey, g.key[step.SlotBytes:], r)
	}
	ok := v.run(r, timer)
	if g.damage != nil {
		return g.damage
	}
	if ok {
		g.apply()
	}
	g.close()
	if ok {
		v.release()
	}
	return nil
}

func (v *receiver) Fire(deadline int64, key []byte) error {
	v.key = append(v.key[:0], key...)
	rest, err := v.values.Read(v.key)
	if err == nil {
		err = v.group.open(v.key[:len(v.key)-len(rest)])
	}
	switch {
	case err != nil:
		return err
	case len(rest) > 0 && rest[0] == tagTimer:
		return v.ring(string(rest[1:]), deadline)
	case len(rest) > 0 && rest[0] == tagHeld && v.group.held > 0:
		return v.resume(deadline)
	}
	return codec.ErrBroken
}

func (v *receiver) ring(name string, deadline int64) error {
	g := v.group
	r := v.alarm
	if err := v.values.ReadTyped(v.key, g.typedKey); err != nil {
		return err
	}
	g.timers = slices.DeleteFunc(g.timers, func(t timer) bool { return t.name == name })
	r.Arena.Reset()
	r.Reissue(v.env.ID, deadline)
	r.Place = record.AppendSortKey(v.values.AppendPlace(r.Place), record.OfText(name))
	v.values.SetKey(r.Meta)
	r.Body = record.OfObject("{}")
	for i, part := range v.by {
		r.Set(part.Field, v.values[i])
	}
	defer r.Undo(0)
	return v.handle(r, deadline, &name)
}

func (v *receiver) resume(horizon int64) error {
	g := v.group
	v.row = append(v.row[:0], g.state.Get(v.key)...)
	r, err := v.unpack(v.row)
	if err != nil {
		return err
	}
	g.state.Delete(v.key)
	g.held--
	return v.handle(r, horizon, nil)
}

func (*receiver) Flush() error { return nil }
