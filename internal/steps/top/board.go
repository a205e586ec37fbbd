package top

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/codec"
)

// The board has the sorted buckets of a group's current window, each by its best item. It is a binary tree, with the
// children of node i at 2i and 2i+1, that is at once a heap and a trie: an item is better than those below it, and lies
// somewhere on the path that its bucket gives. So a bucket is added or found in a logarithm of their number, with no
// pointers to keep, and a window's best are read from the root down in a few entries each.
const root = 1

const pathBits = 32

// path returns the turns from the root, first turn highest. The buckets on a board differ in the low 16 bits of their
// windows' numbers, given window.MaxHops, and multiplying by an odd number spreads them without making any two equal.
func (r run) path() uint64 {
	return uint64((uint32(r.last)<<16|uint32(uint16(r.last-r.first)))*0x9e3779b1) << 32
}

func (r run) child(node uint64, depth int) uint64 { return 2*node + r.path()<<depth>>63 }

func (s *store) post(it item) {
	node := uint64(root)
	for depth := range pathBits + 1 {
		there, taken := s.find(s.nodeKey(node))
		if !taken {
			s.put(s.nodeKey(node), it)
			return
		}
		if better(it.rank, there.rank) {
			s.put(s.nodeKey(node), it)
			it = there
		}
		node = it.bucket.child(node, depth)
	}
	s.fail("a ranking with a row twice", codec.ErrBroken)
}

// withdraw takes a bucket off the board, and reports whether that leaves it empty.
func (s *store) withdraw(bucket run) (empty bool) {
	node := uint64(root)
	for depth := 0; ; depth++ {
		there, taken := s.find(s.nodeKey(node))
		if !taken || depth > pathBits {
			s.fail("a ranking that lacks a row", codec.ErrBroken)
			return false
		}
		if there.bucket == bucket {
			break
		}
		node = bucket.child(node, depth)
	}
	for {
		below := 2 * node
		child, found := s.find(s.nodeKey(below))
		if sibling, ok := s.find(s.nodeKey(below + 1)); ok && (!found || better(sibling.rank, child.rank)) {
			child = sibling
			found = true
			below = below + 1
		}
		if !found {
			s.state.Delete(s.nodeKey(node))
			return node == root
		}
		s.put(s.nodeKey(node), child)
		node = below
	}
}

// contender is an item that may be the next best: one on the board, or one that follows it in its bucket.
type contender struct {
	item
	node     uint64 // zero unless position is
	position int
}

// contest reads a board. It keeps nothing but room between calls.
type contest struct {
	waiting []contender // best last
}

// best returns the n best items on the board, in order and in buffer's room.
func (c *contest) best(buffer []item, s *store, n int) []item {
	items := buffer[:0]
	c.waiting = c.waiting[:0]
	c.enterNode(s, root)
	for len(c.waiting) > 0 {
		next := c.waiting[len(c.waiting)-1]
		c.waiting = c.waiting[:len(c.waiting)-1]
		items = append(items, next.item)
		if len(items) == n {
			break
		}
		if it, found := s.find(s.key(itemTag, next.bucket, next.position+1)); found {
			c.enter(contender{item: it, position: next.position + 1})
		}
		if next.node != 0 {
			c.enterNode(s, 2*next.node)
			c.enterNode(s, 2*next.node+1)
		}
	}
	return items
}

func (c *contest) enterNode(s *store, node uint64) {
	if it, found := s.find(s.nodeKey(node)); found {
		c.enter(contender{item: it, node: node})
	}
}

func (c *contest) enter(newcomer contender) {
	at, _ := slices.BinarySearchFunc(c.waiting, newcomer.rank, func(w contender, rank []byte) int { return bytes.Compare(rank, w.rank) })
	c.waiting = slices.Insert(c.waiting, at, newcomer)
}
