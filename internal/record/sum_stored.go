package record

import (
	"encoding/binary"
	"errors"
	"slices"
)

// A stored Sum is its counts of floats and of decimals, its scale and the form of its coefficient, as unsigned varints,
// and then the coefficient. These bytes are in state and in topics, so they never change.
const (
	sumOfOneWord  = iota // a varint
	sumOfTwoWords        // two: the low 64 bits, and the high
	sumPositive          // a length, and the magnitude, big-endian
	sumNegative          // likewise
)

// maxSumBytes is more than the magnitude of any coefficient takes, at half a byte for a digit.
const maxSumBytes = maxSumDigits

var errDamagedSum = errors.New("damaged stored sum")

// Integer returns the two halves of a sum of nothing but integers. It reports false for any other sum.
func (s *Sum) Integer() (high int64, low uint64, ok bool) {
	n := &s.coefficient
	return n.small.high, n.small.low, s.floats == 0 && s.decimals == 0 && s.scale == 0 && !n.isLarge
}

// SetInteger is the inverse of Integer.
func (s *Sum) SetInteger(high int64, low uint64) {
	s.Reset()
	s.coefficient.set(int128{low: low, high: high})
}

// Append appends s, for Read.
func (s *Sum) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(s.floats))
	dst = binary.AppendUvarint(dst, uint64(s.decimals))
	dst = binary.AppendUvarint(dst, uint64(s.scale))
	n := &s.coefficient
	if word, ok := n.int64(); ok {
		return binary.AppendVarint(append(dst, sumOfOneWord), word)
	}
	if !n.isLarge {
		dst = binary.AppendVarint(append(dst, sumOfTwoWords), int64(n.small.low))
		return binary.AppendVarint(dst, n.small.high)
	}
	form := byte(sumPositive)
	if n.large.value.Sign() < 0 {
		form = sumNegative
	}
	size := (n.large.value.BitLen() + 7) / 8
	dst = binary.AppendUvarint(append(dst, form), uint64(size))
	start := len(dst)
	dst = slices.Grow(dst, size)[:start+size]
	n.large.value.FillBytes(dst[start:])
	return dst
}

// Read sets s to what Append wrote at the start of b, and returns how many bytes that is.
func (s *Sum) Read(b []byte) (size int, err error) {
	in := varints{rest: b}
	s.floats = int64(in.unsigned())
	s.decimals = int64(in.unsigned())
	scale := in.unsigned()
	switch form := in.unsigned(); form {
	case sumOfOneWord:
		s.coefficient.set(int128Of(in.signed()))
	case sumOfTwoWords:
		low := uint64(in.signed())
		s.coefficient.set(int128{low: low, high: in.signed()})
	case sumPositive, sumNegative:
		value := s.coefficient.enlarge().value.SetBytes(in.sized(maxSumBytes))
		if form == sumNegative {
			value.Neg(value)
		}
	default:
		in.damaged = true
	}
	if in.damaged || scale > maxSumDigits {
		s.Reset()
		return 0, errDamagedSum
	}
	s.scale = int(scale)
	return len(b) - len(in.rest), nil
}

// varints reads numbers. Once it is damaged, what it returns means nothing.
type varints struct {
	rest    []byte
	damaged bool
}

func (in *varints) skip(size int) {
	if size <= 0 {
		in.damaged = true
		return
	}
	in.rest = in.rest[size:]
}

func (in *varints) unsigned() uint64 {
	n, size := binary.Uvarint(in.rest)
	in.skip(size)
	return n
}

func (in *varints) signed() int64 {
	n, size := binary.Varint(in.rest)
	in.skip(size)
	return n
}

// sized reads a length, and that many bytes.
func (in *varints) sized(most int) []byte {
	size := in.unsigned()
	if size > uint64(min(most, len(in.rest))) {
		in.damaged = true
		return nil
	}
	b := in.rest[:size]
	in.rest = in.rest[size:]
	return b
}
