package join

import (
	"math/bits"

	"github.com/weirstream/weir/internal/record"
)

// setRowPlace orders updating results as setPlace would, in far fewer bytes, since later steps store their places.
//
// It leaves out the time of `from`, which is the result's own, and all of `with` where a `from` row has only one result.
func (e *results) setRowPlace(from, with *record.Meta) {
	place := append(e.place[:0], byte(one(from != nil)))
	if from != nil {
		place = appendSource(place, from)
	}
	switch {
	case e.join.keyedByFrom():
	case with == nil:
		place = append(place, 0)
	default:
		place = record.AppendTime(append(place, 1), with.Time)
		place = appendSource(appendSortable(place, uint64(with.Nanos)), with)
	}
	e.place = place
}

// appendSource appends bytes that sort as records of one time do, and that no other record's begin with.
func appendSource(dst []byte, m *record.Meta) []byte {
	dst = append(append(dst, m.Origin...), 0)
	if !m.Result {
		dst = appendSortable(appendSortable(dst, uint64(m.Partition)), uint64(m.Offset))
	}
	for _, b := range m.Place { // 0 ends it, so 0 and 1 are escaped
		if b <= 1 {
			dst = append(dst, 1)
		}
		dst = append(dst, b)
	}
	return append(dst, 0)
}

// appendSortable appends the number of bytes that n needs, and then those.
func appendSortable(dst []byte, n uint64) []byte {
	size := (bits.Len64(n) + 7) / 8
	dst = append(dst, byte(size))
	for i := size - 1; i >= 0; i-- {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}
