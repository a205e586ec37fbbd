package aggregate

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/keyset"
)

// running keeps an aggregate without a window: one entry for each group, under the group's own key, as is its timer.
// Each life of a key under ttl has a set of its own, so the key can come again while its old items are being deleted.
type running struct {
	*store
	entry   *entry
	changed keyset.Set // groups that have an update to emit
}

func (k *running) add(group []byte, r *row) bool {
	if k.retracts {
		k.remember(k, group)
	} else {
		k.changed.Add(group)
	}
	e := k.entry
	if k.load(e, group) && k.ttl > 0 && r.first >= e.last+k.ttl { // it has lapsed, though the watermark has yet to say so
		k.inheritTypedKey(r, e)
		k.forget(group)
	}
	k.take(e, r)
	if len(r.items) > 0 {
		if e.flags&hasSet == 0 {
			e.mark = k.freeSet(group, r.first)
		}
		k.fillSet(group, e, r)
	}
	if e.flags&armed == 0 && k.ttl > 0 {
		k.state.SetTimer(e.last+k.ttl, group)
		e.flags |= armed
	}
	k.save(e, group)
	return true
}

// forget deletes the loaded entry, and leaves its timer.
func (k *running) forget(group []byte) {
	e := k.entry
	was := k.entry.flags
	k.state.Delete(group)
	if was&hasSet != 0 {
		k.sweepSet(group, e.mark, nil)
	}
	e.empty()
	e.flags = was & armed
}

// result is that of the loaded entry.
func (k *running) result() result {
	return result{time: k.entry.last, accumulators: k.entry.accumulators, set: k.entry.mark}
}

func (k *running) current(group []byte) ([]byte, *result) {
	if !k.load(k.entry, group) {
		return group, nil
	}
	k.now = k.result()
	return group, &k.now
}

func (k *running) fire(group []byte, t timer) {
	switch e := k.entry; {
	case t.deadline == step.Now:
		k.rearm(group)
	case !k.load(e, group):
	case e.last+k.ttl > t.deadline: // a timer is moved only when it fires, not by every record
		k.state.SetTimer(e.last+k.ttl, group)
	case k.retracts:
		k.publishEarly(k, group)
		_, last := k.current(group)
		k.fail(k.publisher.send(group, last, record.Change{Number: 1, Time: t.deadline - 1, Retract: true}))
		k.forget(group)
	default:
		if k.changed.Has(group) {
			k.emit(group, k.result())
		}
		k.fail(k.out.emitTombstone(group, e.accumulators, t.deadline-1))
		k.forget(group)
	}
}

func (k *running) flush() {
	for n := range k.changed.Len() {
		if group := k.changed.Key(n); k.load(k.entry, group) {
			k.emit(group, k.result())
		}
	}
	k.changed.Clear()
}
