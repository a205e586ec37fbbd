package match

import (
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// workPerFire is how many rows, tests of attempts and results one call of Fire starts on. A kilobyte counts as one.
const workPerFire = 1000

type receiver struct {
	*match
	env      step.Env
	queue    queue
	attempts attempts
	work     int

	arrivals, rows *record.Unpacker
	order          []byte
	typedKey       []byte // of the record that is being offered, if it starts an attempt
	group          step.Group
	result         *record.Record
	take           func(row []byte) bool
}

func (m *match) Receiver(env step.Env, state step.State) step.Receiver {
	v := &receiver{
		match: m, env: env, queue: queue{state: state}, group: make(step.Group, len(m.by)),
		arrivals: record.NewUnpacker(env.Fields, nil), rows: record.NewUnpacker(env.Fields, append(m.ownFields(), m.by.Fields()...)),
		result: record.New(env.Fields, &record.Meta{Arena: &record.Arena{}}),
	}
	v.attempts.queue = &v.queue
	v.take = v.takeRow
	return v
}

func unpack(u *record.Unpacker, row []byte) (*record.Record, error) {
	packed, err := codec.CutVersion(row, version)
	if err != nil {
		return nil, err
	}
	return u.Unpack(packed)
}

func (v *receiver) Receive(key, row []byte) error {
	q := &v.queue
	r, err := unpack(v.arrivals, row)
	if err != nil {
		return err
	}
	if watermark := q.state.Watermark(); watermark > r.Time {
		v.env.Fail(r, step.Late, lateness(r.Time, watermark))
		return nil
	}
	if err := q.open(key); err != nil {
		return err
	}
	v.order = binary.AppendUvarint(r.AppendOrder(v.order[:0]), q.number()) // so that no row can overwrite another
	q.add(v.order, row)
	q.close(min(q.timer, q.due()))
	return nil
}

// Fire goes on past its deadline to the watermark, since a timer for each millisecond would cost a busy group a scan.
func (v *receiver) Fire(_ int64, key []byte) error {
	q := &v.queue
	as := &v.attempts
	if err := q.open(key); err != nil {
		return err
	}
	if err := as.load(len(v.elements)); err != nil {
		return err
	}
	q.timer = never
	v.work = 0
	watermark := q.state.Watermark()
	if err := q.drain(watermark, v.take); err != nil {
		return err
	}
	v.expire(min(watermark, q.due()-1))
	if as.damage != nil {
		return as.damage
	}
	as.save()
	q.close(min(q.due(), as.lapses()))
	return nil
}

func (v *receiver) takeRow(row []byte) bool {
	if v.work >= workPerFire || v.attempts.damage != nil {
		return false
	}
	r, err := unpack(v.rows, row)
	if err != nil {
		v.attempts.damage = err
		return false
	}
	if !v.expire(r.Time) {
		return false
	}
	v.work += 1 + len(row)>>10
	v.offer(r)
	return true
}

// expire ends the attempts whose deadline has come, and reports whether it got through them.
func (v *receiver) expire(now int64) bool {
	for as := &v.attempts; as.lapses() <= now; v.work++ {
		if v.work >= workPerFire {
			return false
		}
		a := &as.open[0]
		matched := a.stage == len(v.names) // it waits only for the absent record
		if matched {
			v.emit(a, a.deadline-1, 0, record.Value{})
		}
		as.release(a)
		as.open = as.open[1:]
		if matched && !v.overlap {
			as.releaseAll()
		}
	}
	return true
}

// emit emits an attempt, with last as its final record where it lacks that.
func (v *receiver) emit(a *attempt, time int64, nanos int32, last record.Value) {
	typedKey := v.typedKey // the group has the types of the match's first record
	if a.stage > 0 {
		_, typedKey, _ = v.attempts.held(a.taken[0])
	}
	if err := v.group.ReadTyped(v.queue.key, typedKey); err != nil {
		v.attempts.damage = err
		return
	}
	r := v.result
	size := 0
	r.Arena.Reset()
	r.Reissue(v.env.ID, time)
	r.Nanos = nanos
	r.Place = binary.BigEndian.AppendUint64(v.group.AppendPlace(r.Place), a.taken[0])
	v.group.SetKey(r.Meta)
	for i, part := range v.by {
		r.Set(part.Field, v.group[i])
	}
	for i, name := range v.names {
		value := last
		if i < a.stage {
			value, _, _ = v.attempts.held(a.taken[i])
		}
		r.Set(name, value)
		size += len(value.Text())
	}
	v.work += 1 + size>>10
	switch {
	case v.attempts.damage != nil:
	case size > record.MaxBytes:
		v.env.Fail(r, step.TooLarge, fmt.Errorf("the records of the match have %d bytes, and the limit is %d; select fewer fields first", size, record.MaxBytes))
	default:
		v.env.Outputs[0](r)
	}
	r.Undo(0)
}

func (*receiver) Flush() error { return nil }
