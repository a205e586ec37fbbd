package aggregate

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/steps/internal/window"
)

// partial is what a row says of its records besides their accumulators, which are written between order and items.
type partial struct {
	// span is what the records have in common: the numbers of their tumbling or hopping windows, their bucket of a
	// session, or their time in a sliding window.
	span
	first, last int64  // event times
	order       []byte // the place in event-time order of the one record in a count window's row
	items       []byte
}

// row is a row that has been read. It aliases the bytes.
type row struct {
	partial
	accumulators []accumulator
	whole        []byte
}

// item is a value that is kept beside the accumulators: for count_distinct just a name, and for collect a name that sorts in
// event-time order and some JSON.
type item struct{ id, name, value []byte }

// timeBytes is the length of the time that starts a place in event-time order.
const timeBytes = 8

func (i item) distinct() bool { return len(i.value) == 0 }

func (i item) append(dst []byte) []byte {
	return codec.AppendBytes(codec.AppendBytes(append(dst, i.id...), i.name), i.value)
}

func readItem(in *codec.Reader) (i item, ok bool) {
	if !in.More() {
		return i, false
	}
	i = (item{in.Take(idBytes), in.Bytes(), in.Bytes()})
	if !i.distinct() && len(i.name) < timeBytes {
		in.Fail(codec.ErrBroken)
	}
	return i, in.Err() == nil
}

func (a *aggregate) appendRow(dst []byte, p *partial, accumulators []accumulator) []byte {
	dst = binary.AppendUvarint(binary.AppendVarint(dst, p.from), uint64(p.to-p.from))
	dst = binary.AppendVarint(binary.AppendVarint(dst, p.first), p.last-p.first)
	return append(a.appendAccumulators(codec.AppendBytes(dst, p.order), accumulators), p.items...)
}

func (a *aggregate) readRow(data []byte, r *row) error {
	in := codec.Read(data)
	r.whole = data
	r.from = in.Varint()
	hops := in.Uvarint()
	r.to = r.from + int64(hops)
	r.first = in.Varint()
	r.last = r.first + in.Varint()
	r.order = in.Bytes()
	if hops > window.MaxHops || !sane(r.from) || !sane(r.first) || a.shape == countWindow && len(r.order) < timeBytes {
		in.Fail(codec.ErrBroken)
	}
	a.readAccumulators(&in, r.accumulators)
	r.items = in.Rest()
	for more := true; more; {
		_, more = readItem(&in)
	}
	return in.Err()
}

// sane reports whether a time or a window's number leaves room for arithmetic, as all that are not damaged do.
func sane(n int64) bool { return -1<<60 < n && n < 1<<60 }
