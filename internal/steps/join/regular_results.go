package join

import (
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// pair has a record of each side, or nil for a side that a result lacks.
type pair [2]*record.Record

func pairOf(s side, own, other *record.Record) (p pair) {
	p[s] = own
	p[s.other()] = other
	return p
}

// results emits those of a regular join. All of an updating result follows from its records alone, so that its
// retraction equals its insertion. The records stay as they were, and can be used for further results.
type results struct {
	emitter
	join  *regular
	state step.State
	// retracted says that the last result was a retraction, and was part of the change that is being applied.
	retracted  bool
	changeTime int64

	meta  record.Meta
	arena record.Arena
}

func (e *results) insert(p pair) {
	e.send(p, record.Change{Number: 1, Time: e.changeTime, Replaces: e.retracted})
	e.retracted = false
}

func (e *results) retract(p pair) {
	e.send(p, record.Change{Number: 1, Time: e.changeTime, Retract: true})
	e.retracted = true
}

func (e *results) send(p pair, change record.Change) {
	r := e.blank
	var from, with *record.Meta
	var other record.Value
	if p[withSide] != nil {
		with = p[withSide].Meta
		other = p[withSide].Body
		r.Meta = with
	}
	if p[fromSide] != nil {
		r = p[fromSide]
		from = r.Meta
	}
	original := r.Meta
	e.copyMeta(original)
	if e.join.appendOnly() {
		e.setPlace(from, with)
		e.setEventTime(with)
	} else {
		e.setRowPlace(from, with)
		e.meta.Change = change
		e.setRowKey(from, with)
	}
	r.Meta = &e.meta
	e.emit(r, other)
	r.Meta = original
}

func (e *results) copyMeta(m *record.Meta) {
	place := e.meta.Place
	locals := e.meta.Locals
	e.arena.Reset()
	e.meta = *m
	e.meta.Place = place
	e.meta.Locals = locals
	e.meta.Arena = &e.arena
}

// setEventTime gives an append-only result a time at which later steps still take it.
func (e *results) setEventTime(with *record.Meta) {
	m := &e.meta
	if with != nil && with.Time > m.Time {
		m.Time = with.Time
		m.Nanos = with.Nanos
	}
	if watermark := e.state.Watermark(); watermark > m.Time {
		m.Time = watermark
		m.Nanos = 0
	}
}

func (e *results) setRowKey(from, with *record.Meta) {
	m := &e.meta
	switch {
	case !e.join.keyedByFrom():
		fromKey := e.keyOf(fromSide, from)
		withKey := e.keyOf(withSide, with)
		if from == nil && withKey.IsNull() { // it must differ from the unmatched null group of `from`
			step.SetRowKey(m, fromKey, withKey, record.OfText(withSide.String()))
		} else {
			step.SetRowKey(m, fromKey, withKey)
		}
	case e.join.takesEvents(fromSide) || e.join.takesWindows(fromSide):
		m.Group = e.keyOf(fromSide, from)
		m.RawKey = record.Bytes(m.Group.Text())
	}
}

// keyOf returns what identifies a record in its input. For an event that is its position, since events can share a key.
// So do the windows of a group.
func (e *results) keyOf(s side, m *record.Meta) record.Value {
	switch {
	case m == nil:
		return record.Value{}
	case e.join.takesWindows(s):
		text := append(step.RowKey(m).AppendText(e.arena.Buffer()), ':')
		return record.OfText(e.arena.Keep(strconv.AppendUint(text, xxhash.Sum64(m.Place), 16)))
	case !e.join.takesEvents(s):
		return step.RowKey(m)
	}
	return positionOf(m, &e.arena)
}

func positionOf(m *record.Meta, arena *record.Arena) record.Value {
	text := append(arena.Buffer(), m.Origin...)
	if m.Result {
		text = strconv.AppendInt(append(text, ':'), m.Time, 10)
	} else {
		text = strconv.AppendInt(append(text, ':'), int64(m.Partition), 10)
		text = strconv.AppendInt(append(text, ':'), m.Offset, 10)
	}
	if len(m.Place) > 0 {
		text = strconv.AppendUint(append(text, ':'), xxhash.Sum64(m.Place), 16)
	}
	return record.OfText(arena.Keep(text))
}
