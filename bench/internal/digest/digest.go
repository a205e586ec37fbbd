// Package digest sums up millions of results in two words, so that two engines' outputs can be compared without
// being kept. The order of rows and of fields does not matter, nor how JSON spells a value. It imports nothing of weir.
package digest

import (
	"fmt"
	"math"

	"github.com/cespare/xxhash/v2"
)

// Digest stands for a multiset of rows. The zero value is the empty one, and equal multisets compare ==.
type Digest struct {
	Rows int
	sum  uint64
}

// Field is the hash of a name and a value.
type Field uint64

// The types of value, so that the same bits in two of them hash differently.
const (
	typeInt = iota + 1
	typeFloat
	typeText
	typeWord
)

// Add adds a row.
func (d *Digest) Add(fields ...Field) {
	var row uint64
	for _, f := range fields {
		row += uint64(f)
	}
	d.Rows++
	// Without this mix, two rows could swap a field unnoticed.
	d.sum += mix(row + 1)
}

func (d Digest) String() string { return fmt.Sprintf("%d rows with digest %016x", d.Rows, d.sum) }

// Int is a field that holds a whole number.
func Int(name string, n int64) Field { return field(xxhash.Sum64String(name), typeInt, uint64(n)) }

// Float is a field that holds a number. A whole one is the same field as its Int.
func Float(name string, f float64) Field { return float(xxhash.Sum64String(name), f) }

// Text is a field that holds a string.
func Text(name, text string) Field {
	return field(xxhash.Sum64String(name), typeText, xxhash.Sum64String(text))
}

func float(name uint64, f float64) Field {
	if f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		return field(name, typeInt, uint64(int64(f)))
	}
	return field(name, typeFloat, math.Float64bits(f))
}

func field(name, valueType, value uint64) Field { return Field(mix(mix(name+valueType) ^ value)) }

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
