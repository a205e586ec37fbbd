package aggregate

import (
	"bytes"
	"cmp"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

func (a *aggregate) Single() bool { return a.shape == noWindow }

// Query shows the results that would come if no further record did.
func (a *aggregate) Query(q *step.Query) error {
	final := *a
	final.updates = false // or a window would close in silence
	final.retracts = false
	r := final.Receiver(q.Env, q.State).(*receiver)
	err := r.operator.query(q, func(until int64) error {
		return cmp.Or(r.err, q.Play(until, r.fireUnlessSweep))
	})
	return cmp.Or(err, r.err)
}

// fireUnlessSweep leaves in place the items that no later result reads.
func (r *receiver) fireUnlessSweep(deadline int64, key []byte) error {
	if deadline == step.Now {
		return nil
	}
	return r.Fire(deadline, key)
}

// play fires the timers that a window operator's query has set, up to a deadline.
type play func(until int64) error

// each visits the timers that the group's entries with a tag would have, but for their deadlines.
func (s *store) each(q *step.Query, tag byte, visit func(timer)) (all bool) {
	return q.Each(tag, func(name, _ []byte) bool {
		if len(name) < timeBytes || !sane(record.ReadTime(name)) {
			s.fail(codec.ErrBroken)
		} else {
			visit(timer{tag: tag, number: record.ReadTime(name), rest: name[timeBytes:]})
		}
		return s.err == nil
	})
}

func (k *running) query(q *step.Query, _ play) error {
	if k.load(k.entry, q.Key) && (k.ttl == 0 || k.entry.last+k.ttl > k.state.Watermark()) {
		k.emit(q.Key, k.result())
	}
	return nil
}

func (k *tumbling) query(q *step.Query, _ play) error {
	until := q.EachTimer(q.Key, k.state.PutTimer)
	return q.Play(until, func(deadline int64, key []byte) error {
		if k.decode(k.entry, k.windowValue(key, k.state.TimerValue())) {
			k.emit(q.Key, k.result(k.windows.Ending(deadline)))
		}
		return k.err
	})
}

// query starts at the slot, since the group's panes may be in the timer of an earlier one.
func (k *hopping) query(q *step.Query, play play) error {
	return play(q.EachTimer(q.Key[:step.SlotBytes], func(deadline int64, key, value []byte) {
		group, t := k.readTimer(deadline, key)
		if t.tag == windowTag && len(value) > 0 {
			in := k.open(value)
			k.fail(in.Err())
			k.carry(t.number, k.only(q.Key, in.Rest()))
		} else if t.tag != blockTag && bytes.Equal(group, q.Key) {
			k.state.PutTimer(deadline, key, value)
		}
	}))
}

// only returns one group's part of what is carried.
func (k *hopping) only(group []byte, c carried) carried {
	for len(c) > 0 {
		first, _, rest := k.first(c)
		if bytes.Equal(first, group) {
			return c[:len(c)-len(rest)]
		}
		c = rest
	}
	return nil
}

func (k *sessions) query(q *step.Query, play play) error {
	k.each(q, windowTag, func(t timer) { k.state.SetTimer((t.number+1)*k.size, k.at(q.Key, windowTag, t.number)) })
	return play(never)
}

// query shows the last window that was emitted where no other is to come, for as long as it holds a record.
func (k *sliding) query(q *step.Query, play play) error {
	k.loadHead(q.Key)
	switch {
	case k.waiting > 0 || k.head.flags&owed != 0:
		k.state.SetTimer(k.due, q.Key)
		return play(never)
	case k.front < k.back && k.head.last+k.size > k.state.Watermark():
		k.emit(q.Key, k.result(q.Key))
	}
	return nil
}

// query ends with the window that is not yet full.
func (k *counting) query(q *step.Query, play play) error {
	k.loadHead(q.Key)
	if k.waiting > 0 {
		k.state.SetTimer(k.due, q.Key)
		if err := play(never); err != nil {
			return err
		}
	}
	k.loadHead(q.Key)
	if k.waiting == 0 && k.back > 0 {
		k.emit(q.Key, k.result())
	}
	return nil
}
