package join

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// emitter makes results of packed records.
type emitter struct {
	*join
	env          step.Env
	froms, withs *record.Unpacker
	blank        *record.Record // stands in for the `from` record that an unmatched `with` record lacks
	order, place []byte
}

func newEmitter(j *join, env step.Env) emitter {
	return emitter{join: j, env: env, froms: env.NewUnpacker(), withs: record.NewUnpacker(env.Fields, nil), blank: record.New(env.Fields, nil)}
}

func (e *emitter) emitPair(packedFrom, packedWith []byte) error {
	from, err := e.froms.Unpack(packedFrom)
	if err != nil {
		return err
	}
	with, err := e.withs.Unpack(packedWith)
	if err != nil {
		return err
	}
	e.setPlace(from.Meta, with.Meta)
	e.emit(from, with.Body)
	return nil
}

func (e *emitter) emitAlone(s side, packed []byte) error {
	r, err := e.froms.Unpack(packed)
	switch {
	case err != nil:
		return err
	case s == fromSide:
		e.setPlace(r.Meta, nil)
		e.emit(r, record.Value{})
	default:
		e.setPlace(nil, r.Meta)
		e.blank.Meta = r.Meta
		e.emit(e.blank, r.Body)
	}
	return nil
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

func (e *emitter) emit(r *record.Record, other record.Value) {
	mark := r.Mark()
	r.Set(e.as, other)
	if parts := len(r.Body.Text()) + len(e.as.Name) + len(other.Text()); parts > record.MaxBytes/(maxEscape+1) {
		if size := len(r.Value().Text()); size > record.MaxBytes {
			r.Undo(mark)
			e.env.Fail(r, step.TooLarge, fmt.Errorf("the joined record has %d bytes, and the limit is %d; drop fields before the join", size, record.MaxBytes))
			return
		}
	}
	nanos := r.Nanos
	r.Reissue(e.env.ID, r.Time)
	r.Nanos = nanos
	r.Place = append(r.Place, e.place...)
	e.env.Outputs[0](r)
	r.Undo(mark)
}

func (e *emitter) late(packed []byte, watermark int64) error {
	r, err := e.froms.Unpack(packed)
	if err == nil {
		e.env.Fail(r, step.Late, fmt.Errorf("its time is %s, and the step had gone on to %s without its partition", step.FormatTime(r.Time), step.FormatTime(watermark)))
	}
	return err
}
