package statestore

import (
	"math/bits"
	"slices"
)

// blockSize is the most that a block holds. An insertion moves a third of that, on average.
const blockSize = 64

// sorted is a set of entries in the order of their keys, in blocks. A general B-tree was rejected: it calls a function for
// each comparison, and took twice as long.
type sorted struct {
	blocks [][]ranked
	// bounds has the first of each block but the first.
	bounds []ranked
}

// search returns how many of some items in order are below r, and whether the next has its key.
func (t *table) search(items []ranked, r ranked) (at int, found bool) {
	for n := len(items); n > 0; n >>= 1 { // without a branch, since none could be foreseen
		middle := &items[at+(n-1)>>1].rank
		_, below := bits.Sub64(middle[1], r.rank[1], 0)
		_, below = bits.Sub64(middle[0], r.rank[0], below)
		at += (n + 1) >> 1 & -int(below)
	}
	if at == len(items) || items[at].rank != r.rank {
		return at, false
	}
	tied, found := slices.BinarySearchFunc(items[at:], r, t.compare)
	return at + tied, found
}

// locate returns the block in which r belongs, and where. The set must have a block.
func (t *table) locate(r ranked) (block, at int, found bool) {
	s := &t.order.sorted
	block, found = t.search(s.bounds, r)
	if found {
		return block + 1, 0, true
	}
	at, found = t.search(s.blocks[block], r)
	return block, at, found
}

// enter adds an entry, in place of any with its key.
func (t *table) enter(ref ref) {
	e := t.at(ref)
	s := &t.order.sorted
	if e.is(moved) {
		return
	}
	r := ranked{rankOf(e.key()), ref}
	n, at, found := t.locate(r)
	if found {
		s.blocks[n][at] = r
		return
	}
	block := slices.Insert(s.blocks[n], at, r)
	s.blocks[n] = block
	if len(block) == blockSize {
		upper := append(make([]ranked, 0, blockSize), block[blockSize/2:]...)
		s.blocks[n] = block[:blockSize/2]
		s.blocks = slices.Insert(s.blocks, n+1, upper)
		s.bounds = slices.Insert(s.bounds, n, upper[0])
	}
}

// walk visits the set from a key on.
func (t *table) walk(from []byte, visit func(entry) bool) {
	t.order.sought = from
	first, at, _ := t.locate(ranked{rank: rankOf(from)})
	for _, block := range t.order.sorted.blocks[first:] {
		for _, r := range block[at:] {
			if !visit(t.at(r.ref)) {
				return
			}
		}
		at = 0
	}
}
