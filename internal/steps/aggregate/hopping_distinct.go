package aggregate

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
)

// Distinct counts of panes do not add up. So each value's item says in which windows it has been counted, and a row
// adds one to just those of its windows that the value is new to. Such counts add up in the tree like any other.
//
// Items are kept for each block of windows, which is wide enough that a row meets at most two. That keeps an item
// small however far one partition runs ahead, and a block's set is deleted whole.

// block is the entry of a block: the number of its set, and the last window that any item of it names.
type block struct{ set, reach int64 }

func (k *hopping) loadBlock(key []byte) (b block, ok bool) {
	stored := k.state.Get(key)
	if stored == nil {
		return b, false
	}
	in := k.open(stored)
	b = (block{in.Varint(), in.Varint()})
	if !sane(b.set) || !sane(b.reach) {
		in.Fail(codec.ErrBroken)
	}
	k.fail(in.Err())
	return b, in.Err() == nil
}

func (k *hopping) countDistinct(group []byte, r *row) {
	level := k.top + 1
	for from := r.from; from <= r.to; {
		s := span{from, min(r.to, from|(1<<level-1))}
		key := k.at(group, blockTag, from>>level)
		b, ok := k.loadBlock(key)
		if !ok { // any earlier set of the block had only windows that are closed, and so another number
			b = block{set: s.from}
			k.state.SetTimer(k.windows.End(s.to), key)
		}
		if !ok || s.to > b.reach {
			k.value = binary.AppendVarint(binary.AppendVarint(append(k.value[:0], entryVersion), b.set), s.to)
			k.state.Put(key, k.value)
		}
		k.countInBlock(group, r, b.set, s)
		from = s.to + 1
	}
}

func (k *hopping) countInBlock(group []byte, r *row, set int64, s span) {
	var gained span // that k.share has counts for, since most values of a row are new to the same windows
	some := false
	in := codec.Read(r.items)
	for it, call, ok := k.nextItem(&in); ok; it, call, ok = k.nextItem(&in) {
		if !it.distinct() {
			continue
		}
		for _, gap := range k.cover(k.inSet(group, set, it), s) {
			if some && gap != gained {
				k.contribute(group, gained)
			}
			gained = gap
			some = true
			k.share.accumulators[call].count++
		}
	}
	if some {
		k.contribute(group, gained)
	}
}

// cover adds windows to an item, and returns those that it lacked.
func (k *hopping) cover(key []byte, s span) []span {
	base := s.from >> (k.top + 1) << (k.top + 1)
	k.have = k.have[:0]
	if stored := k.state.Get(key); stored != nil {
		in := k.open(stored)
		k.have = k.have.read(&in, base)
		k.fail(in.Err())
	}
	k.gaps = k.have.lacks(k.gaps[:0], s)
	if len(k.gaps) > 0 {
		k.have = k.have.with(s)
		k.value = k.have.append(append(k.value[:0], entryVersion), base)
		k.state.Put(key, k.value)
	}
	return k.gaps
}

func (k *hopping) closeBlock(group []byte, t timer) {
	key := k.at(group, blockTag, t.number)
	b, ok := k.loadBlock(key)
	if !ok {
		return
	}
	if end := k.windows.End(b.reach); end > t.deadline {
		k.state.SetTimer(end, key)
		return
	}
	k.state.Delete(key)
	k.sweepSet(group, b.set, nil)
}
