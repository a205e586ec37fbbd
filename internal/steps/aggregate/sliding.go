package aggregate

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
)

// sliding makes a leaf of each row that leaves its reorder buffer, and keeps the window's leaves as a queue of two stacks. A leaf
// before the middle holds the merge of itself and all up to the middle, and the head holds the merge of all from there
// on. So a result is the front leaf and the head. When the front passes the middle, all leaves are merged backwards
// and the middle moves to the back, which befalls each leaf once.
//
// A distinct value's item names the last leaf that has it, and is deleted with that leaf. The head counts them all.
// A leaf's tail lists its items, and its first time stays its own.
type sliding struct {
	*reorderBuffer
	leaf, sum    *entry
	names, owner []byte
}

// listed stands for a collected value in a leaf's tail.
var listed = []byte{1}

func (k *sliding) fire(group []byte, _ timer) {
	k.wake(group)
	for !k.overBudget() && k.advance(group) {
		continue
	}
	switch {
	case k.head.flags&owed != 0:
		k.saveHead(group, k.head.last+1)
	case k.front < k.back:
		k.saveHead(group, k.head.last+k.size)
	default:
		k.saveHead(group, never)
	}
}

// advance does the next thing that is due, and reports whether there may be more.
func (k *sliding) advance(group []byte) bool {
	h := k.head
	if h.flags&owed != 0 && k.nextTime() != h.last {
		if k.evict(group, h.last-k.size) && k.flip(group) {
			k.emit(group, k.result(group))
			h.flags &^= owed
		}
		return true
	}
	if k.front < k.back && h.last+k.size <= min(k.nextTime(), k.state.Watermark()) { // no window will hold any of them
		if k.evict(group, h.last) {
			k.flip(group)
		}
		return true
	}
	r, ok := k.pop(group)
	if ok {
		k.push(group, r)
	}
	return ok
}

// result is that of the window that ends at the head's last time, once earlier leaves are gone.
func (k *sliding) result(group []byte) result {
	t := k.head.last
	sum := k.head
	if k.front < k.middle {
		k.loadLeaf(k.sum, group, k.front)
		k.absorb(k.sum, k.head)
		sum = k.sum
	}
	return result{start: t - k.size, end: t, time: t, accumulators: sum.accumulators, times: span{t - k.size + 1, t}}
}

func (k *sliding) loadLeaf(e *entry, group []byte, number int64) bool {
	if !k.load(e, k.at(group, nodeTag, number)) {
		k.fail(codec.ErrBroken)
	}
	return e.exists
}

func (k *sliding) push(group []byte, r *row) {
	k.take(k.head, r)
	k.head.flags |= owed
	k.names = k.names[:0]
	k.owner = binary.AppendVarint(k.owner[:0], k.back)
	in := codec.Read(r.items)
	for it, call, ok := k.nextItem(&in); ok; it, call, ok = k.nextItem(&in) {
		if it.distinct() {
			key := k.inSet(group, 0, it)
			if k.state.Get(key) == nil {
				k.head.accumulators[call].count++
			}
			k.state.Put(key, k.owner)
		} else {
			k.putInList(group, it, 0)
			it.value = listed
		}
		k.names = it.append(k.names)
	}
	k.save(&entry{first: r.first, last: r.last, accumulators: r.accumulators, tail: k.names}, k.at(group, nodeTag, k.back))
	k.back++
}

// evict deletes the leaves up to a time, and reports whether it got through them.
func (k *sliding) evict(group []byte, time int64) bool {
	for k.front < k.back {
		if !k.loadLeaf(k.leaf, group, k.front) {
			return false
		}
		if k.leaf.first > time {
			break
		}
		k.dropItems(group)
		k.state.Delete(k.at(group, nodeTag, k.front))
		k.front++
		if k.front < k.back && k.overBudget() {
			return false
		}
	}
	return true
}

// dropItems deletes those of the front leaf.
func (k *sliding) dropItems(group []byte) {
	k.owner = binary.AppendVarint(k.owner[:0], k.front)
	in := codec.Read(k.leaf.tail)
	for it, ok := readItem(&in); ok; it, ok = readItem(&in) {
		k.work++
		if !it.distinct() {
			k.state.Delete(k.inList(group, it))
		} else if key := k.inSet(group, 0, it); bytes.Equal(k.state.Get(key), k.owner) {
			k.state.Delete(key)
			if call := k.find(it.id, 0); call >= 0 {
				k.head.accumulators[call].count--
			}
		}
	}
	k.fail(in.Err())
}

// flip restores the two stacks if the front has passed the middle, and reports whether it got through.
func (k *sliding) flip(group []byte) bool {
	if k.front <= k.middle {
		return true
	}
	for at := k.back - 2 - k.flipped; at >= k.front; at-- {
		if !k.loadLeaf(k.sum, group, at+1) || !k.loadLeaf(k.leaf, group, at) {
			return false
		}
		k.absorb(k.leaf, k.sum)
		k.save(k.leaf, k.at(group, nodeTag, at))
		k.flipped++
		if k.overBudget() { // only now, so that each call gets somewhere however large the leaves are
			return false
		}
	}
	k.middle = k.back
	k.flipped = 0
	for i := range k.calls {
		if k.calls[i].items != distinctItems {
			k.head.accumulators[i].reset()
		}
	}
	k.completeHead()
	return true
}
