package aggregate

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
)

// A delta is the row that a sender sends for a group: the net of some whole changes. It has a totals, and then items with
// their calls and weights. Those that are taken away come first, so that a bag's only item is replaced without a scan.

// totals is what adds up, in a delta and in a group's entry.
type totals struct {
	rows int64
	// unfinished counts the deltas of which some parts have come, and not all. It is 1 in the first part of a delta that
	// is too large for one row, and -1 in the last.
	unfinished int64
	// time is the latest event time.
	time         int64
	accumulators []accumulator // only those of the calls that subtract are written
}

func (t *totals) reset(time int64) {
	*t = totals{time: time, accumulators: t.accumulators}
	for i := range t.accumulators {
		t.accumulators[i].reset()
	}
}

func (t *totals) add(calls []call, other *totals) {
	t.rows += other.rows
	t.unfinished += other.unfinished
	t.time = max(t.time, other.time)
	for i := range calls {
		if calls[i].retracting.subtracts {
			calls[i].merge(&t.accumulators[i], &other.accumulators[i])
		}
	}
}

// isZero reports whether adding t would change nothing but the time.
func (t *totals) isZero() bool {
	for i := range t.accumulators {
		if c := &t.accumulators[i]; c.count != 0 || !c.sum.IsZero() {
			return false
		}
	}
	return t.rows == 0 && t.unfinished == 0
}

func (t *totals) append(dst []byte, calls []call) []byte {
	dst = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(dst, t.rows), t.unfinished), t.time)
	var order []byte
	for i := range calls {
		if calls[i].retracting.subtracts {
			dst = t.accumulators[i].append(dst, &order)
		}
	}
	return dst
}

func (t *totals) read(in *codec.Reader, calls []call) {
	t.rows = in.Varint()
	t.unfinished = in.Varint()
	t.time = in.Varint()
	var order []byte
	for i := range calls {
		if calls[i].retracting.subtracts {
			t.accumulators[i].read(in, &order)
		}
	}
}

// weightedItem is a change to one call's bag.
type weightedItem struct {
	bagItem
	call   int
	weight int64
}

// append leaves out the value of an item that is taken away.
func (it weightedItem) append(dst []byte) []byte {
	dst = codec.AppendBytes(binary.AppendVarint(binary.AppendUvarint(dst, uint64(it.call)), it.weight), it.name)
	if it.weight > 0 {
		dst = codec.AppendBytes(dst, it.value)
	}
	return dst
}

func readWeightedItem(in *codec.Reader, calls []call) (it weightedItem) {
	call := in.Uvarint()
	it.weight = in.Varint()
	it.name = in.Bytes()
	if it.weight > 0 {
		it.value = in.Bytes()
	}
	if call >= uint64(len(calls)) || calls[call].retracting.item == nil || it.weight == 0 || len(it.name) == 0 {
		in.Fail(codec.ErrBroken)
		return it
	}
	it.call = int(call)
	return it
}
