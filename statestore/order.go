package statestore

import (
	"bytes"
	"cmp"
	"slices"
)

// ranked is an entry in an order. One without a ref stands for the key that is sought.
type ranked struct {
	rank rank
	ref  ref
}

// order has the entries that Pebble may lack, for a scan to merge with it. They are put in order only when a scan comes
// that could meet them, so state that is seldom scanned pays little for it.
type order struct {
	sorted sorted
	// waiting has those that are not yet sorted, by one byte of the key.
	waiting             [][]ref
	unflushed, flushing int // how many of each list it has seen
	sought              []byte
}

func (t *table) compare(a, b ranked) int {
	switch {
	case a.rank[0] != b.rank[0]:
		return cmp.Compare(a.rank[0], b.rank[0])
	case a.rank[1] != b.rank[1]:
		return cmp.Compare(a.rank[1], b.rank[1])
	}
	return bytes.Compare(t.keyOf(a), t.keyOf(b))
}

func (t *table) keyOf(r ranked) []byte {
	if r.ref == 0 {
		return t.order.sought
	}
	return t.at(r.ref).key()
}

// sortByte is where in a key the byte is that spreads keys best: callers start theirs with a hash of two bytes.
const sortByte = 2

// ascend visits the entries that Pebble may lack, from a key on. Only those with the prefix are sure to be there, and one
// may have moved since the call began.
func (t *table) ascend(from, prefix []byte, visit func(entry) bool) {
	o := &t.order
	whole := len(prefix) <= sortByte
	if o.sorted.blocks == nil {
		o.sorted.blocks = make([][]ranked, 1)
	}
	if o.waiting == nil && !whole {
		o.waiting = make([][]ref, 256)
	}
	waiting := o.waiting
	if !whole {
		waiting = waiting[prefix[sortByte]:][:1]
	}
	for i, refs := range waiting {
		for _, r := range refs {
			t.enter(r)
		}
		waiting[i] = refs[:0]
	}
	for _, news := range [][]ref{t.flushing[o.flushing:], t.unflushed[o.unflushed:]} {
		for _, r := range news {
			if key := t.at(r).key(); whole || len(key) <= sortByte || key[sortByte] == prefix[sortByte] {
				t.enter(r)
			} else {
				o.waiting[key[sortByte]] = append(o.waiting[key[sortByte]], r)
			}
		}
	}
	o.flushing = len(t.flushing)
	o.unflushed = len(t.unflushed)
	t.walk(from, visit)
}

// sort returns some entries in order. Keys start with a hash, so one pass over that leaves little to compare.
func (t *table) sort(entries []ranked) []ranked {
	const buckets = 1 << 14
	if len(entries) < buckets/16 {
		slices.SortFunc(entries, t.compare)
		return entries
	}
	bucketOf := func(r ranked) uint64 { return r.rank[0] >> (64 - 14) }
	ends := make([]int32, buckets+1)
	for _, r := range entries {
		ends[bucketOf(r)+1]++
	}
	for i := range buckets {
		ends[i+1] += ends[i] // which is where the next bucket starts, until that is filled
	}
	inOrder := make([]ranked, len(entries))
	for _, r := range entries {
		inOrder[ends[bucketOf(r)]] = r
		ends[bucketOf(r)]++
	}
	start := int32(0)
	for _, end := range ends[:buckets] {
		if end-start > 1 {
			slices.SortFunc(inOrder[start:end], t.compare)
		}
		start = end
	}
	return inOrder
}
