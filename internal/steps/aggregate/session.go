package aggregate

import (
	"bytes"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
)

// sessions cuts time into buckets as long as the gap. The records of a bucket are all of one session, so a row touches
// one entry and never looks for its session. Once the watermark is a gap past a bucket's last record, no record can
// come between it and the next bucket's first. It is then merged into that bucket, or else it ends its session.
//
// A session's distinct values are in the set of its first bucket. Any that a later bucket took before it was joined
// are strays, and move there once, when that bucket closes.
//
// Entries for whole sessions were rejected: a record out of order would need a scan to find its neighbours.
type sessions struct {
	*store
	entry, next *entry
}

func (a *aggregate) bucket(t int64) int64 {
	if t%a.size < 0 {
		return t/a.size - 1
	}
	return t / a.size
}

func (k *sessions) add(group []byte, r *row) bool {
	if r.first < k.state.Watermark() {
		return false
	}
	e := k.entry
	key := k.at(group, windowTag, r.from)
	if !k.load(e, key) {
		k.state.SetTimer(r.last+k.size, key)
	}
	k.take(e, r)
	in := codec.Read(r.items)
	for it, call, ok := k.nextItem(&in); ok; it, call, ok = k.nextItem(&in) {
		if it.distinct() {
			k.putInSet(k.inSet(group, k.bucket(e.first), it), it, e, call)
		} else {
			k.putInList(group, it, 0)
			e.flags |= hasList
		}
	}
	k.save(e, key)
	return true
}

// result is that of the session that ends with the loaded bucket.
func (k *sessions) result() result {
	e := k.entry
	return result{start: e.first, end: e.last + k.size, time: e.last + k.size - 1, accumulators: e.accumulators, times: span{e.first, e.last}}
}

func (k *sessions) fire(group []byte, t timer) {
	e := k.entry
	if !k.load(e, k.at(group, windowTag, t.number)) {
		return
	}
	end := e.last + k.size
	if end > t.deadline { // a timer is moved only when it fires, not by every record
		k.state.SetTimer(end, k.at(group, windowTag, t.number))
		return
	}
	if e.flags&hasStrays != 0 {
		if rest := k.gather(group, t); rest != nil {
			k.save(e, k.at(group, windowTag, t.number))
			k.state.SetTimer(end, k.at(group, windowTag, t.number, rest...))
			return
		}
	}
	if key := k.at(group, windowTag, t.number+1); k.load(k.next, key) && k.next.first < end {
		k.join(key)
	} else {
		k.finish(group)
	}
	k.state.Delete(k.at(group, windowTag, t.number))
}

// gather moves the strays of the loaded bucket to its session's set. It returns where to go on, or nil.
func (k *sessions) gather(group []byte, t timer) (rest []byte) {
	k.prefix = appendKey(k.prefix[:0], group, setTag, t.number)
	k.work = 0 // or a large entry would leave room for none
	k.state.Scan(k.prefix, t.rest, func(key, _ []byte) bool {
		name := key[len(k.prefix):]
		if len(name) < idBytes {
			k.fail(codec.ErrBroken)
			return false
		}
		k.work += 2
		if k.overBudget() {
			rest = bytes.Clone(name)
			return false
		}
		it := item{id: name[:idBytes], name: name[idBytes:]}
		if call := k.find(it.id, 0); call >= 0 {
			k.putInSet(k.inSet(group, k.bucket(k.entry.first), it), it, k.entry, call)
		}
		k.state.Delete(key)
		return true
	})
	return rest
}

// join merges the loaded bucket into the next, whose own distinct values are counted anew when they are gathered.
func (k *sessions) join(nextKey []byte) {
	if k.next.flags&hasSet != 0 {
		k.next.flags |= hasStrays
	}
	for i := range k.calls {
		if k.calls[i].items == distinctItems {
			k.next.accumulators[i].count = 0
		}
	}
	k.absorb(k.next, k.entry)
	k.save(k.next, nextKey)
}

func (k *sessions) finish(group []byte) {
	e := k.entry
	k.emit(group, k.result())
	if e.flags&hasSet != 0 {
		k.sweepSet(group, k.bucket(e.first), nil)
	}
	if e.flags&hasList != 0 {
		k.sweepList(group, record.AppendTime(nil, e.first), e.last+1)
	}
}

func (k *sessions) flush() {}
