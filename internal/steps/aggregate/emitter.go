package aggregate

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

var errTooLong = fmt.Errorf("the list has more than %d bytes", record.MaxBytes)

// result is a window as a window operator has read it from state.
type result struct {
	start, end, time int64
	nanos            int32
	accumulators     []accumulator
	// Its collected values are in a set, or else in the group's list at these times. Of those, some came too late for a
	// hopping window with this number.
	set, number int64
	times       span
	// place tells apart the results of one group and time.
	place []byte
	// hasLists says that its collected values are in its accumulators instead: see attachLists.
	hasLists bool
}

// emitter turns results into records. It only reads state.
type emitter struct {
	*aggregate
	env   step.Env
	state step.State

	arena, lists record.Arena
	record       *record.Record
	group        step.Group
	results      []record.Value
	prefix, from []byte
	listed       int   // values that the last record took from state
	damage       error // that it met there
}

func newEmitter(a *aggregate, env step.Env, state step.State) *emitter {
	e := &emitter{aggregate: a, env: env, state: state, group: make(step.Group, len(a.by))}
	e.record = record.New(env.Fields, &record.Meta{Origin: env.ID, Watermark: record.NoTime, Result: true, Arena: &e.arena})
	return e
}

// begin starts a record with its key, time and place.
func (e *emitter) begin(group []byte, accumulators []accumulator, time int64) error {
	if err := e.group.ReadTyped(group, e.typedKey(accumulators)); err != nil {
		return err
	}
	e.arena.Reset()
	e.record.Undo(0)
	m := e.record.Meta
	m.Time = time
	m.Place = e.group.AppendPlace(m.Place[:0])
	e.listed = 0
	e.damage = nil
	m.Nanos = 0
	e.group.SetKey(m)
	return nil
}

func (e *emitter) emitTombstone(group []byte, accumulators []accumulator, time int64) error {
	if err := e.begin(group, accumulators, time); err != nil {
		return err
	}
	for i := range e.by {
		e.record.Set(e.by[i].Field, e.group[i])
	}
	e.record.Tombstone = true
	e.env.Outputs[0](e.record)
	e.record.Tombstone = false
	return nil
}

// emit returns how many values it read.
func (e *emitter) emit(group []byte, r *result) (listed int, damage error) {
	built, damage := e.build(group, r)
	if damage == nil {
		e.deliver(record.Change{}, built.failure)
	}
	return e.listed, damage
}

// build makes the record of a result. Where a field fails, the record holds all the others.
func (e *emitter) build(group []byte, r *result) (_ outcome, damage error) {
	if err := e.begin(group, r.accumulators, r.time); err != nil {
		return outcome{}, err
	}
	e.record.Nanos = r.nanos
	failure := e.fill(group, r)
	return outcome{exists: true, failure: failure}, e.damage
}

// deliver emits the record that was built, or makes a dead letter of it.
func (e *emitter) deliver(change record.Change, failure error) {
	e.record.Change = change
	switch {
	case failure == nil:
		e.env.Outputs[0](e.record)
	case errors.Is(failure, errTooLong):
		e.env.Fail(e.record, step.TooLarge, failure)
	default:
		e.env.Fail(e.record, step.Eval, failure)
	}
}

// fill sets the fields of the record that was begun, and returns the error of the first that has no value.
func (e *emitter) fill(group []byte, r *result) (failure error) {
	out := e.record
	out.Place = append(out.Place, r.place...)
	for i := range e.by {
		out.Set(e.by[i].Field, e.by[i].Expr.Declared(e.group[i]))
	}
	if e.shape != noWindow {
		out.Set(e.start, record.OfMillis(r.start))
		out.Set(e.end, record.OfMillis(r.end))
		if e.retracts { // a row's time changes with its updates, so only this tells the windows of a group apart
			out.Place = record.AppendTime(out.Place, r.start)
		}
	}
	for i := range e.outputs {
		field := &e.outputs[i]
		v, err := e.value(field, group, r)
		if err == nil {
			out.Set(field.Field, v)
		} else if failure == nil {
			failure = fmt.Errorf("%s: %w", field.Field.Name, err)
		}
	}
	return failure
}

// value returns a field of the result, which is null where it would cover only some of the result's records.
func (e *emitter) value(out *output, group []byte, r *result) (record.Value, error) {
	if e.isIncomplete(out, r.accumulators) {
		return record.Value{}, nil
	}
	if len(out.copies) == 0 {
		return e.evaluate(out, group, r)
	}
	defer e.record.Undo(e.record.Mark())
	for i := range out.copies {
		v, err := e.evaluate(&out.copies[i], group, r)
		if err != nil {
			return v, err
		}
		e.record.Set(out.copies[i].Field, v)
	}
	return e.evaluate(out, group, r)
}

func (e *emitter) evaluate(out *output, group []byte, r *result) (v record.Value, err error) {
	e.results = e.results[:0]
	for i := out.from; i < out.to; i++ {
		switch c := &e.calls[i]; {
		case c.items != orderedItems:
			v, err = c.result(&r.accumulators[i], &e.arena)
		case r.accumulators[i].count == 0:
			v = record.OfList("[]")
		case !r.hasLists:
			v, err = e.list(group, r, i, record.MaxBytes, &e.arena)
		case r.accumulators[i].has&hasKept == 0:
			err = errTooLong
		default:
			v = r.accumulators[i].kept.value
		}
		if err != nil {
			return v, err
		}
		e.results = append(e.results, v)
	}
	e.record.Locals = e.results
	v, err = out.Expr.Eval(e.record)
	e.results = e.record.Locals
	e.record.Locals = e.record.Locals[:0]
	return v, err
}

// attachLists reads a result's lists into its accumulators, so that it no longer depends on state. So that it fits in an
// entry, they share the room of one value, and those that do not fit are left out.
func (e *emitter) attachLists(group []byte, r *result) error {
	if r.hasLists {
		return nil
	}
	r.hasLists = true
	e.damage = nil
	e.lists.Reset()
	room := record.MaxBytes
	for i := range r.accumulators {
		if c := &r.accumulators[i]; c.has&hasKept != 0 {
			room -= len(c.kept.value.Text()) + len(c.kept.by.Text()) + len(c.kept.order)
		}
	}
	for i := range e.calls {
		c := &r.accumulators[i]
		if e.calls[i].items != orderedItems || c.count == 0 {
			continue
		}
		if list, err := e.list(group, r, i, room, &e.lists); err == nil {
			c.refer(list, record.Value{}, nil)
			room -= len(list.Text())
		}
	}
	return e.damage
}

func (e *emitter) list(group []byte, r *result, call, room int, arena *record.Arena) (record.Value, error) {
	c := &e.calls[call]
	list := append(arena.Buffer(), '[')
	add := func(_, value []byte) bool {
		e.listed++
		if len(list) > 1 {
			list = append(list, ',')
		}
		list = append(list, value...)
		return len(list) < room
	}
	switch {
	case e.takesRows:
		e.scanBag(group, call, add)
	case e.shape == hoppingWindow || e.shape == sessionWindow || e.shape == slidingWindow:
		e.scanList(group, r, c, add)
	default:
		e.prefix = append(appendKey(e.prefix[:0], group, setTag, r.set), c.id[:]...)
		e.state.Scan(e.prefix, nil, add)
	}
	if len(list) >= room {
		return record.Value{}, errTooLong
	}
	return record.OfList(arena.Keep(append(list, ']'))), nil
}

// scanBag visits each copy of each item.
func (e *emitter) scanBag(group []byte, call int, visit func(key, value []byte) bool) {
	e.prefix = appendBagPrefix(e.prefix[:0], group, call)
	e.state.Scan(e.prefix, nil, func(key, stored []byte) bool {
		var copies int64
		var value []byte
		copies, value, e.damage = readBagEntry(stored)
		more := e.damage == nil
		for ; copies > 0 && more; copies-- {
			more = visit(key, value)
		}
		return more
	})
}

func (e *emitter) scanList(group []byte, r *result, c *call, visit func(key, value []byte) bool) {
	e.prefix = append(append(e.prefix[:0], group...), listTag)
	e.from = record.AppendTime(e.from[:0], r.times.from)
	e.state.Scan(e.prefix, e.from, func(key, value []byte) bool {
		name := key[len(e.prefix):]
		in := codec.Read(value)
		firstWindow := in.Varint()
		if len(name) < timeBytes || !in.More() {
			e.damage = codec.ErrBroken
		}
		if e.damage != nil || record.ReadTime(name) > r.times.to {
			return false
		}
		return !bytes.HasPrefix(name[timeBytes:], c.id[:]) || firstWindow > r.number || visit(key, in.Rest())
	})
}
