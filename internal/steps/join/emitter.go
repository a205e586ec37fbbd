package join

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// emitter tests pairs and makes results, for both kinds of join.
type emitter struct {
	*pairing
	env          step.Env
	blank        *record.Record // stands in for the `from` record that an unmatched `with` record lacks
	order, place []byte
}

func newEmitter(p *pairing, env step.Env) emitter {
	return emitter{pairing: p, env: env, blank: record.New(env.Fields, nil)}
}

// newUnpacker returns one for the records of a side. Those of `with` are only ever read whole, and so need no columns.
func newUnpacker(env step.Env, s side) *record.Unpacker {
	if s == withSide {
		return record.NewUnpacker(env.Fields, nil)
	}
	return env.NewUnpacker()
}

// satisfies reports whether a pair passes `where`. A pair for which that fails does not, and is a dead letter if it is new.
func (e *emitter) satisfies(from, with *record.Record, isNew bool) bool {
	if e.where == nil {
		return true
	}
	edits := from.Mark()
	text := from.Arena.Mark()
	if e.as != nil {
		from.Set(e.as, with.Body)
	}
	passes, err := e.where.Test(from)
	from.Undo(edits)
	if err != nil && isNew {
		e.env.Fail(from, step.Eval, fmt.Errorf("where: %w", err))
	}
	from.Arena.Release(text)
	return passes
}

// setPlace orders results as their `from` records are, and then as their `with` records are. It owes nothing to the
// order of arrival. Zeros are escaped, so that one record's part cannot run into the next.
func (e *emitter) setPlace(from, with *record.Meta) {
	e.place = e.place[:0]
	for _, m := range [...]*record.Meta{from, with} {
		e.order = e.order[:0]
		if m != nil {
			e.order = m.AppendOrder(e.order)
		}
		at := len(e.place)
		place := slices.Grow(e.place, 2*len(e.order))[:at+2*len(e.order)]
		for _, b := range e.order {
			place[at], place[at+1] = b, 1
			at += 1 + int((uint16(b)-1)>>15) // past the 1 only behind a zero
		}
		e.place = append(place[:at], 0, 0)
	}
}

// maxEscape is the most bytes that JSON spends on one byte of text.
const maxEscape = 6

// emit makes r a result at the place that has been set. It changes r's Meta.
func (e *emitter) emit(r *record.Record, other record.Value) {
	mark := r.Mark()
	if e.emitsPairs() {
		r.Set(e.as, other)
		if parts := len(r.Body.Text()) + len(e.as.Name) + len(other.Text()); parts > record.MaxBytes/(maxEscape+1) {
			if size := len(r.Value().Text()); size > record.MaxBytes {
				r.Undo(mark)
				e.env.Fail(r, step.TooLarge, fmt.Errorf("the joined record has %d bytes, and the limit is %d; drop fields before the join", size, record.MaxBytes))
				return
			}
		}
	}
	nanos := r.Nanos
	r.Reissue(e.env.ID, r.Time)
	r.Nanos = nanos
	r.Place = append(r.Place, e.place...)
	e.env.Outputs[0](r)
	r.Undo(mark)
}
