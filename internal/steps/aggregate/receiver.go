package aggregate

import (
	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// windowOperator keeps the state of one kind of window. A group is the slot and key that all of its state keys start with.
type windowOperator interface {
	// add reports false for a row that is late.
	add(group []byte, r *row) bool
	fire(group []byte, t timer)
	flush()
	query(*step.Query, play) error
}

// timer is a timer's deadline and what follows the group in its key: nothing, or a tag, a number and maybe more.
type timer struct {
	deadline int64
	tag      byte
	number   int64
	rest     []byte
}

type receiver struct {
	*store
	operator windowOperator
	row      row
}

func (a *aggregate) Receiver(env step.Env, state step.State) step.Receiver {
	a = a.identified(env).withTypedKey(env)
	s := &store{aggregate: a, state: state, out: newEmitter(a, env, state)}
	r := &receiver{store: s, row: row{accumulators: make([]accumulator, len(a.calls))}}
	switch a.shape {
	case noWindow:
		r.operator = &running{store: s, entry: s.newEntry()}
	case tumblingWindow:
		r.operator = &tumbling{store: s, entry: s.newEntry()}
	case hoppingWindow:
		r.operator = newHopping(s)
	case sessionWindow:
		r.operator = &sessions{store: s, entry: s.newEntry(), next: s.newEntry()}
	case slidingWindow:
		r.operator = &sliding{reorderBuffer: newReorderBuffer(s), leaf: s.newEntry(), sum: s.newEntry()}
	case countWindow:
		r.operator = &counting{newReorderBuffer(s)}
	}
	if op, ok := r.operator.(updater); ok && a.retracts {
		s.publisher = newPublisher(a, env, state)
		return retractingReceiver{r, op}
	}
	return r
}

func (r *receiver) Receive(key, data []byte) error {
	r.work = 0
	r.err = r.readRow(data, &r.row)
	if r.err == nil && !r.operator.add(key, &r.row) {
		return step.ErrLate
	}
	return r.err
}

// readTimer splits a timer's key.
func (s *store) readTimer(deadline int64, key []byte) (group []byte, t timer) {
	rest, err := s.out.group.Read(key)
	s.fail(err)
	t.deadline = deadline
	if len(rest) > timeBytes {
		t.tag = rest[0]
		t.number = record.ReadTime(rest[1:])
		t.rest = rest[1+timeBytes:]
	}
	if len(rest) > 0 && t.tag == 0 || !sane(t.number) {
		s.fail(codec.ErrBroken)
	}
	return key[:len(key)-len(rest)], t
}

func (r *receiver) Fire(deadline int64, key []byte) error {
	r.work = 0
	r.err = nil
	group, t := r.readTimer(deadline, key)
	switch {
	case r.err != nil:
	case t.tag == setTag:
		r.sweepSet(group, t.number, t.rest)
	case t.tag == listTag:
		r.sweepList(group, t.rest, t.number)
	default:
		r.operator.fire(group, t)
	}
	return r.err
}

func (r *receiver) Flush() error {
	r.err = nil
	r.operator.flush()
	return r.err
}
