package top

import (
	"bytes"
	"slices"
)

// offer stores a row if it is among the best n of its bucket, and reports whether it is the bucket's first. While a bucket
// takes rows, its items are a heap with the worst first.
func (s *store) offer(it item, packed []byte, n int) (first bool) {
	size := s.size(it.bucket)
	if size < n {
		it.slot = size
		s.putSize(it.bucket, size+1)
		s.rise(it, size)
	} else {
		worst := s.item(it.bucket, 0)
		if !better(it.rank, worst.rank) {
			return false
		}
		it.slot = worst.slot
		s.sink(it, size)
	}
	s.putRow(it, packed)
	return size == 0
}

func (s *store) rise(it item, position int) {
	for ; position > 0; position = (position - 1) / 2 {
		parent := s.item(it.bucket, (position-1)/2)
		if !better(parent.rank, it.rank) {
			break
		}
		s.putItem(position, parent)
	}
	s.putItem(position, it)
}

func (s *store) sink(it item, size int) {
	position := 0
	for below := 1; below < size; position, below = below, 2*below+1 {
		child := s.item(it.bucket, below)
		if below+1 < size {
			if sibling := s.item(it.bucket, below+1); better(child.rank, sibling.rank) {
				child = sibling
				below = below + 1
			}
		}
		if !better(it.rank, child.rank) {
			break
		}
		s.putItem(position, child)
	}
	s.putItem(position, it)
}

// sorted returns a bucket's items, best first, in buffer's room.
func (s *store) sorted(buffer []item, bucket run) []item {
	items := buffer[:0]
	for position := range s.size(bucket) {
		items = append(items, s.item(bucket, position))
	}
	slices.SortFunc(items, func(a, b item) int { return bytes.Compare(a.rank, b.rank) })
	return items
}

func (s *store) free(bucket run) {
	for i := range s.size(bucket) {
		s.state.Delete(s.key(itemTag, bucket, i))
		s.state.Delete(s.key(rowTag, bucket, i))
	}
	s.state.Delete(s.key(sizeTag, bucket, 0))
}
