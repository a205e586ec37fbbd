package avro

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"strconv"
	"sync"

	"github.com/weirstream/weir/internal/record"
)

// Everything in this file trusts its bytes to have been checked.

// walkers serves Render, which runs on whichever goroutine a record has reached.
var walkers = sync.Pool{New: func() any { return new(walker) }}

// Render makes the plan of a record a record.Renderer.
func (p *plan) Render(dst, encoded []byte) []byte {
	w := walkers.Get().(*walker)
	w.start(encoded)
	dst = w.render(dst, p, math.MaxInt)
	w.b = nil
	walkers.Put(w)
	return dst
}

// branch passes over the index of a union.
func (w *walker) branch(p *plan) *plan {
	if p.base != tUnion {
		return p
	}
	i, _ := w.long()
	return p.branches[i]
}

// value returns the next value, and false if its JSON passes record.MaxBytes.
func (w *walker) value(p *plan, a *record.Arena) (record.Value, bool) {
	p = w.branch(p)
	if p.direct() {
		return w.scalar(p), true
	}
	if p.kind < record.List {
		text := a.Keep(w.appendText(a.Buffer(), p))
		if p.kind == record.Decimal {
			return p.declared(record.OfDecimal(text)), true
		}
		return record.OfText(text), true
	}
	text := w.render(a.Buffer(), p, record.MaxBytes)
	switch {
	case len(text) > record.MaxBytes:
		return record.Value{}, false
	case p.kind == record.List:
		return record.OfList(a.Keep(text)), true
	}
	return record.OfObject(a.Keep(text)), true
}

// declared marks a timestamp as epoch milliseconds, so that its unit is never guessed.
func (p *plan) declared(v record.Value) record.Value {
	if p.meaning.sort == timestamp {
		return v.AsMillis()
	}
	return v
}

// direct reports whether a value needs no text to be made for it.
func (p *plan) direct() bool { return p.kind <= record.Float || p.as == tString || p.as == tEnum }

func (w *walker) scalar(p *plan) record.Value {
	switch p.base {
	case tBoolean:
		w.i++
		return record.OfBool(w.b[w.i-1] != 0)
	case tInt, tLong:
		n, _ := w.long()
		switch p.as {
		case tFloat:
			return floatValue(widen(float32(n)))
		case tDouble:
			return floatValue(float64(n))
		}
		return p.declared(record.OfInt(n))
	case tFloat:
		w.i += 4
		f := math.Float32frombits(binary.LittleEndian.Uint32(w.b[w.i-4:]))
		if p.as == tDouble {
			return floatValue(float64(f))
		}
		return floatValue(widen(f))
	case tDouble:
		w.i += 8
		return floatValue(math.Float64frombits(binary.LittleEndian.Uint64(w.b[w.i-8:])))
	case tBytes, tString:
		b, _ := w.bytes()
		return record.OfText(record.String(b))
	case tEnum:
		i, _ := w.long()
		return record.OfText(p.symbols[i])
	}
	return record.Value{}
}

// appendText appends the digits of a decimal, or text that has nothing to escape.
func (w *walker) appendText(dst []byte, p *plan) []byte {
	if p.base == tInt || p.base == tLong {
		n, _ := w.long()
		switch p.meaning.sort {
		case date:
			return appendDate(dst, n)
		case clock:
			return appendClock(dst, n, p.meaning.scale)
		}
		return placePoint(strconv.AppendInt(dst, n, 10), len(dst), p.meaning.scale)
	}
	scale := int64(p.meaning.scale)
	if p.base == tRecord {
		scale, _ = w.long()
	}
	b, _ := w.blob(p)
	switch p.meaning.sort {
	case decimal:
		return placePoint(appendUnscaled(dst, b), len(dst), int(scale))
	case uuid:
		return appendUUID(dst, b)
	}
	return base64.StdEncoding.AppendEncode(dst, b)
}

// render appends the next value as typed JSON. It gives up, and loses its place, once dst is longer than limit.
func (w *walker) render(dst []byte, p *plan, limit int) []byte {
	p = w.branch(p)
	switch {
	case p.direct():
		return w.scalar(p).AppendTyped(dst)
	case p.kind == record.Text:
		return append(w.appendText(append(dst, '"'), p), '"')
	case p.meaning.sort == timestamp:
		return record.MarkMillis(w.appendText(dst, p), len(dst))
	case p.kind == record.Decimal:
		return record.MarkDecimal(w.appendText(dst, p))
	case p.base == tRecord:
		return w.renderRecord(append(dst, '{'), p, limit)
	case p.base == tMap:
		return closeWith(w.renderBlocks(append(dst, '{'), p, limit), '}')
	}
	return closeWith(w.renderBlocks(append(dst, '['), p, limit), ']')
}

// closeWith puts a bracket in place of the comma that follows every item.
func closeWith(dst []byte, bracket byte) []byte {
	if last := len(dst) - 1; dst[last] == ',' {
		dst = dst[:last]
	}
	return append(dst, bracket)
}

func (w *walker) renderBlocks(dst []byte, p *plan, limit int) []byte {
	for items, _, _ := w.block(); items > 0; items, _, _ = w.block() {
		for range items {
			if p.base == tMap {
				key, _ := w.bytes()
				dst = append(record.OfText(record.String(key)).AppendJSON(dst), ':')
			}
			dst = append(w.render(dst, p.item, limit), ',')
			if len(dst) > limit {
				return dst
			}
		}
	}
	return dst
}

func (w *walker) renderRecord(dst []byte, p *plan, limit int) []byte {
	bottom := len(w.spans)
	for i := range p.members {
		m := &p.members[i]
		if m.label == "" {
			w.items = 0 // it has been charged for
			_ = w.check(m.plan)
			continue
		}
		if p.order != nil {
			w.spans = append(w.spans, len(dst))
		}
		dst = append(dst, m.label...)
		if m.plan == nil {
			dst = m.fallback.AppendTyped(dst)
		} else {
			dst = w.render(dst, m.plan, limit)
		}
		dst = append(dst, ',')
		if len(dst) > limit {
			w.spans = w.spans[:bottom]
			return dst
		}
	}
	if p.order != nil {
		w.spans = append(w.spans, len(dst))
		spans := w.spans[bottom:]
		end := len(dst)
		for _, i := range p.order {
			dst = append(dst, dst[spans[i]:spans[i+1]]...)
		}
		dst = append(dst[:spans[0]], dst[end:]...)
		w.spans = w.spans[:bottom]
	}
	return closeWith(dst, '}')
}
