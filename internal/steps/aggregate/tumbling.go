package aggregate

import (
	"github.com/weirstream/weir/internal/steps/internal/keyset"
	"github.com/weirstream/weir/internal/steps/internal/window"
)

// tumbling keeps one timer and set for each group and window, by the window's number. The entry is the timer's value.
type tumbling struct {
	*store
	entry   *entry
	changed keyset.Set  // entries that have an update to emit
	pane    window.Pane // the last window whose bounds were needed
}

func (k *tumbling) bounds(number int64) (start, end int64) {
	if k.pane.First != number || k.pane.Start == k.pane.End {
		k.pane = window.Pane{Start: k.windows.Start(number), End: k.windows.End(number), First: number, Last: number}
	}
	return k.pane.Start, k.pane.End
}

func (k *tumbling) add(group []byte, r *row) bool {
	_, end := k.bounds(r.from)
	if end <= k.state.Watermark() {
		return false
	}
	e := k.entry
	key := k.at(group, windowTag, r.from)
	if k.retracts {
		k.remember(k, key)
	}
	k.decode(e, k.migrateWindow(key, k.state.GetTimer(end, key)))
	k.take(e, r)
	if len(r.items) > 0 {
		e.mark = r.from
		k.fillSet(group, e, r)
	}
	k.state.PutTimer(end, key, k.encode(e))
	if k.updates && !k.retracts {
		k.changed.Add(key)
	}
	return true
}

// result is that of the loaded entry.
func (k *tumbling) result(number int64) result {
	r := result{time: k.entry.last, accumulators: k.entry.accumulators, set: number}
	r.start, r.end = k.bounds(number)
	if !k.updates {
		r.time = r.end - 1
	}
	return r
}

func (k *tumbling) current(key []byte) ([]byte, *result) {
	group, number := splitWindowKey(key)
	_, end := k.bounds(number)
	if !k.decode(k.entry, k.windowValue(key, k.state.GetTimer(end, key))) {
		return group, nil
	}
	return loadedWindow{k}.current(key)
}

// loadedWindow is the updater of a window that is closing, whose timer is no longer set.
type loadedWindow struct{ *tumbling }

func (k loadedWindow) current(key []byte) ([]byte, *result) {
	group, number := splitWindowKey(key)
	k.now = k.result(number)
	return group, &k.now
}

func (k *tumbling) fire(group []byte, t timer) {
	key := k.at(group, windowTag, t.number)
	if !k.decode(k.entry, k.migrateWindow(key, k.state.TimerValue())) {
		return
	}
	if k.retracts {
		k.publishEarly(loadedWindow{k}, key)
	} else if !k.updates || k.changed.Has(key) {
		k.emit(group, k.result(t.number))
	}
	if k.entry.flags&hasSet != 0 {
		k.sweepSet(group, t.number, nil)
	}
}

func (k *tumbling) flush() {
	for n := range k.changed.Len() {
		if group, r := k.current(k.changed.Key(n)); r != nil {
			k.emit(group, *r)
		}
	}
	k.changed.Clear()
}
