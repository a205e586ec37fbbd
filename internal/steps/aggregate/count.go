package aggregate

import "github.com/weirstream/weir/internal/record"

// counting merges the rows that leave its reorder buffer, each of one record, into the head until that is a full window.
type counting struct{ *reorderBuffer }

func (k *counting) fire(group []byte, _ timer) {
	k.wake(group)
	for e := k.head; !k.overBudget(); {
		r, ok := k.pop(group)
		if !ok {
			break
		}
		k.take(e, r)
		if len(r.items) > 0 {
			if e.flags&hasSet == 0 { // past the last window's, even where both start at one time
				e.mark = k.freeSet(group, max(r.first, e.mark+1))
			}
			k.fillSet(group, e, r)
		}
		k.back++
		if k.back >= k.size {
			k.finish(group, r)
		}
	}
	k.saveHead(group, never)
}

// result is that of the head.
func (k *counting) result() result {
	e := k.head
	return result{start: e.first, end: e.last, time: e.last, accumulators: e.accumulators, set: e.mark}
}

func (k *counting) finish(group []byte, last *row) {
	r := k.result()
	r.place = last.order[timeBytes:]
	r.nanos = record.OrderNanos(last.order)
	k.emit(group, r)
	if k.head.flags&hasSet != 0 {
		k.sweepSet(group, r.set, nil)
	}
	k.head.empty()
	k.head.mark = r.set
	k.back = 0
}
