package aggregate

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
)

// accumulator is what one call knows of some records. The zero accumulator knows of none.
type accumulator struct {
	count int64
	sum   record.Sum
	has   parts // those of hasKept, invalid and incomplete that hold
	kept  *kept // made on demand and then reused, so it counts only with hasKept
}

// kept is a chosen value. In an accumulator that was merged into, its parts alias store; in any other they alias the record or
// the bytes that the accumulator was made from.
type kept struct {
	value, by record.Value
	order     []byte
	store     []byte
}

// parts says what a stored accumulator holds, in this order. It is stored as a varint: version 1 of an accumulator had only the
// parts that fit in its first byte.
type parts uint16

const (
	hasCount  parts = 1 << iota
	hasLow          // of a sum of integers, in 128 bits
	hasHigh         // where it is not just the sign of the low half
	hasFloat        // only in version 1: the sum of the floats
	hasKept         // in version 1, also the sum of the decimals
	invalid         // there is no result: values of two types were compared, or a sum of version 1 was out of range
	sameOrder       // the kept value is from the same record as the one before it, and is stored without its order
	hasSum          // any sum that is not of integers alone
	// incomplete says that some of the accumulator's records were taken before an edit added its call.
	incomplete
	allParts = incomplete<<1 - 1
)

func (c *accumulator) reset() {
	c.count = 0
	c.has = 0
	c.sum.Reset()
}

// refer keeps values without copying them.
func (c *accumulator) refer(value, by record.Value, order []byte) {
	if c.kept == nil {
		c.kept = &kept{}
	}
	c.has |= hasKept
	c.kept.value = value
	c.kept.by = by
	c.kept.order = order
}

// keep keeps a copy of values, none of which may be the accumulator's own.
func (c *accumulator) keep(value, by record.Value, order []byte) {
	c.refer(value, by, order)
	k := c.kept
	k.store = slices.Grow(k.store[:0], len(order)+len(value.Text())+len(by.Text()))
	k.store = append(k.store, order...)
	k.order = k.store[:len(order):len(order)]
	k.value, k.store = value.Copy(k.store)
	k.by, k.store = by.Copy(k.store)
}

func readValue(r *codec.Reader) record.Value {
	v, rest, err := record.ReadValue(r.Rest())
	r.Take(uint64(len(r.Rest()) - len(rest)))
	r.Fail(err)
	return v
}

// append and read are given the order of the last kept value among their accumulators, and change it.
func (c *accumulator) append(dst []byte, order *[]byte) []byte {
	high, low, isInteger := c.sum.Integer()
	has := c.has
	if c.count != 0 {
		has |= hasCount
	}
	if isInteger && low != 0 {
		has |= hasLow
	}
	if isInteger && high != int64(low)>>63 {
		has |= hasHigh
	}
	if !isInteger {
		has |= hasSum
	}
	if has&hasKept != 0 && bytes.Equal(c.kept.order, *order) {
		has |= sameOrder
	}

	dst = binary.AppendUvarint(dst, uint64(has))
	if has&hasCount != 0 {
		dst = binary.AppendVarint(dst, c.count)
	}
	if has&hasLow != 0 {
		dst = binary.AppendVarint(dst, int64(low))
	}
	if has&hasHigh != 0 {
		dst = binary.AppendVarint(dst, high)
	}
	if has&hasKept != 0 {
		dst = record.AppendValue(record.AppendValue(dst, c.kept.value), c.kept.by)
		if has&sameOrder == 0 {
			dst = codec.AppendBytes(dst, c.kept.order)
			*order = c.kept.order
		}
	}
	if has&hasSum != 0 {
		dst = c.sum.Append(dst)
	}
	return dst
}

func (c *accumulator) read(r *codec.Reader, order *[]byte) {
	stored := r.Uvarint()
	if stored&^uint64(allParts) != 0 {
		r.Fail(codec.ErrBroken)
	}
	has := parts(stored)
	c.has = has & (invalid | incomplete)
	c.count = 0
	if has&hasCount != 0 {
		c.count = r.Varint()
	}
	var low int64
	if has&hasLow != 0 {
		low = r.Varint()
	}
	high := low >> 63
	if has&hasHigh != 0 {
		high = r.Varint()
	}
	c.sum.SetInteger(high, uint64(low))
	if has&hasFloat != 0 {
		c.addOldFloat(math.Float64frombits(r.Uint64()))
	}
	if has&hasKept != 0 {
		value := readValue(r)
		by := readValue(r)
		if has&sameOrder == 0 {
			*order = r.Bytes()
		}
		c.refer(value, by, *order)
	}
	if has&hasSum != 0 {
		size, err := c.sum.Read(r.Rest())
		r.Take(uint64(size))
		r.Fail(err)
	}
}

// appendAccumulators writes how many accumulators there are, and each behind the id of its call.
func (a *aggregate) appendAccumulators(dst []byte, accumulators []accumulator) []byte {
	if a.keepsTypedKey && a.typedKey(accumulators) == nil { // most groups need none, and so pay no room for it
		accumulators = accumulators[:len(a.calls)-1]
	}
	var order []byte
	dst = binary.AppendUvarint(dst, uint64(len(accumulators)))
	for i := range accumulators {
		dst = accumulators[i].append(append(dst, a.calls[i].id[:]...), &order)
	}
	return dst
}

// readAccumulators skips the accumulators of calls that are gone. A call whose accumulator was not written has been
// added since, so in a window its accumulator is incomplete. In a running aggregate, such a field has been declared
// to count from the edit on.
func (a *aggregate) readAccumulators(r *codec.Reader, accumulators []accumulator) {
	for i := range accumulators {
		accumulators[i].reset()
		if a.shape != noWindow {
			accumulators[i].has = incomplete
		}
	}
	var order []byte
	for i, n := 0, r.Uvarint(); uint64(i) < n && r.Err() == nil; i++ {
		at := a.find(r.Take(idBytes), i)
		if at < 0 {
			new(accumulator).read(r, &order)
			continue
		}
		c := &accumulators[at]
		c.read(r, &order)
		if c.has&hasKept != 0 && a.calls[at].sums {
			c.addOldDecimal()
		}
	}
}

// find returns the index of a call, or -1. It looks first where the call is expected.
func (a *aggregate) find(id []byte, expected int) int {
	if len(id) != idBytes {
		return -1
	}
	if expected < len(a.calls) && a.calls[expected].id == [idBytes]byte(id) {
		return expected
	}
	for i := range a.calls {
		if at := (expected + i) % len(a.calls); a.calls[at].id == [idBytes]byte(id) {
			return at
		}
	}
	return -1
}
