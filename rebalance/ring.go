package rebalance

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"
)

const virtualNodes = 32

type point struct {
	hash   uint64
	member int
}

// A ring is a consistent-hash ring, in the order of its hashes.
type ring []point

func newRing(members []Member) ring {
	r := make(ring, 0, len(members)*virtualNodes)
	for m, member := range members {
		for v := range int32(virtualNodes) {
			r = append(r, point{hash(member.Instance, v), m})
		}
	}
	slices.SortFunc(r, func(a, b point) int {
		return cmp.Or(cmp.Compare(a.hash, b.hash), a.member-b.member)
	})
	return r
}

func hash(name string, n int32) uint64 {
	var buf [64]byte
	return xxhash.Sum64(binary.BigEndian.AppendUint32(append(buf[:0], name...), uint32(n)))
}

// locate returns the first point at or after the task's hash.
func (r ring) locate(t Task) int {
	i, _ := slices.BinarySearchFunc(r, hash(t.Segment, t.Partition), func(p point, h uint64) int {
		return cmp.Compare(p.hash, h)
	})
	return i % len(r)
}

// walk returns the first acceptable member from a point on, or none.
func (r ring) walk(from int, accept func(member int) bool) int {
	for _, part := range [...]ring{r[from:], r[:from]} {
		for _, p := range part {
			if accept(p.member) {
				return p.member
			}
		}
	}
	return none
}
