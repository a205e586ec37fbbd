package aggregate

import (
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/codec"
)

// span is the numbers from one to another, both included.
type span struct{ from, to int64 }

// spans is a set of numbers, as spans in order that do not touch.
type spans []span

// lacks appends the parts of s that are not in the set.
func (set spans) lacks(gaps []span, s span) []span {
	for _, have := range set[set.reaching(s.from):] {
		if have.from > s.to {
			break
		}
		if have.from > s.from {
			gaps = append(gaps, span{s.from, have.from - 1})
		}
		s.from = have.to + 1
	}
	if s.from <= s.to {
		gaps = append(gaps, s)
	}
	return gaps
}

func (set spans) with(s span) spans {
	from := set.reaching(s.from - 1)
	to := from
	for ; to < len(set) && set[to].from <= s.to+1; to++ {
		s = span{min(s.from, set[to].from), max(s.to, set[to].to)}
	}
	return slices.Replace(set, from, to, s)
}

// reaching returns the index of the first span that ends at n or later.
func (set spans) reaching(n int64) int {
	at, _ := slices.BinarySearchFunc(set, n, func(s span, n int64) int {
		if s.to < n {
			return -1
		}
		return 1
	})
	return at
}

func (set spans) append(dst []byte, base int64) []byte {
	for _, s := range set {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(s.from-base)), uint64(s.to-s.from))
		base = s.to
	}
	return dst
}

func (set spans) read(in *codec.Reader, base int64) spans {
	for in.More() {
		skip := in.Uvarint()
		length := in.Uvarint()
		if skip|length >= 1<<20 {
			in.Fail(codec.ErrBroken)
			break
		}
		from := base + int64(skip)
		set = append(set, span{from, from + int64(length)})
		base = from + int64(length)
	}
	return set
}
