package avro

import (
	"math"

	"github.com/weirstream/weir/internal/record"
)

const (
	// maxItems bounds the fields, items and entries of one value. Its length does not, as they can take up no bytes.
	maxItems = 1_000_000
	// maxEscape is the most JSON that one byte can turn into.
	maxEscape = 6
)

func (w *walker) charge(items int64) *fault {
	if items < 0 || items > int64(maxItems-w.items) {
		return faultf("the value has more than the limit of %d fields and items", maxItems)
	}
	w.items += int(items)
	return nil
}

// check passes over one value.
func (w *walker) check(p *plan) (f *fault) {
	if p.refusal != nil {
		return &fault{cause: p.refusal}
	}
	w.most += p.most
	switch p.base {
	case tNull:
	case tBoolean:
		var b []byte
		b, f = w.take(1)
		if f == nil && b[0] > 1 {
			return faultf("a boolean is %d, and must be 0 or 1", b[0])
		}
	case tInt, tLong:
		return w.checkWhole(p)
	case tFloat:
		_, f = w.take(4)
	case tDouble:
		_, f = w.take(8)
	case tBytes, tString, tFixed:
		return w.checkBlob(p)
	case tEnum:
		var i int
		i, f = w.index("enum", len(p.symbols))
		if f == nil && p.symbols[i] == "" {
			return faultf("the reader's enum has neither the symbol %q nor a default", p.written[i])
		}
	case tUnion:
		var i int
		i, f = w.index("union", len(p.branches))
		if f == nil {
			return w.check(p.branches[i])
		}
	default:
		w.depth++
		if w.depth > record.MaxDepth {
			return faultf("the value is nested more than %d deep", record.MaxDepth)
		}
		if p.base == tRecord {
			f = w.checkRecord(p)
		} else {
			f = w.checkBlocks(p)
		}
		w.depth--
	}
	return f
}

func (w *walker) checkWhole(p *plan) (f *fault) {
	var n int64
	if p.base == tInt {
		n, f = w.int()
	} else {
		n, f = w.long()
	}
	if p.meaning.sort == clock && !p.meaning.allowsClock(n) {
		return faultf("%d is not within a day, as %s must be", n, p.meaning.name)
	}
	return f
}

func (w *walker) checkBlob(p *plan) *fault {
	if p.as == tString {
		_, f := w.text()
		return f
	}
	b, f := w.blob(p)
	if p.meaning.sort == decimal && len(b) > maxDecimalBytes {
		return longDecimal()
	}
	return f
}

func longDecimal() *fault { return faultf("the decimal is beyond the limit of %d digits", maxDigits) }

func (w *walker) checkRecord(p *plan) *fault {
	if p.meaning.sort == decimal {
		scale, f := w.int()
		if f != nil {
			return f
		}
		b, f := w.bytes()
		if len(b) > maxDecimalBytes || max(scale, -scale) > maxDigits {
			return longDecimal()
		}
		return f
	}
	if f := w.charge(int64(len(p.members))); f != nil {
		return f
	}
	for i := range p.members {
		if m := &p.members[i]; m.plan != nil {
			if f := w.check(m.plan); f != nil {
				return f.inField(m.name)
			}
		}
	}
	return nil
}

// unsized is the size of a block that does not state one.
const unsized = math.MinInt64

// block passes over the head of a block of an array or a map. The last block has no items.
func (w *walker) block() (items, size int64, f *fault) {
	items, f = w.long()
	if items >= 0 {
		return items, unsized, f
	}
	size, f = w.long()
	if size < 0 {
		f = faultf("a block's size of %d is negative", size)
	}
	return -items, size, f
}

func (w *walker) checkBlocks(p *plan) *fault {
	for n := 0; ; {
		items, size, f := w.block()
		if f == nil {
			f = w.charge(items)
		}
		if f != nil || items == 0 {
			return f
		}
		start := w.i
		for ; items > 0; items, n = items-1, n+1 {
			if p.base == tArray {
				if f := w.check(p.item); f != nil {
					return f.inItem(n)
				}
			} else if key, f := w.text(); f != nil {
				return f.inItem(n)
			} else if f := w.check(p.item); f != nil {
				return f.inEntry(key)
			}
		}
		if size != unsized && size != int64(w.i-start) {
			return faultf("a block says that it has %d bytes, and has %d", size, w.i-start)
		}
	}
}
