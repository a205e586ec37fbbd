package avro

import (
	"encoding/base64"
	"encoding/binary"
	"math"

	"github.com/cockroachdb/apd/v3"

	"github.com/weirstream/weir/internal/record"
)

var strictBase64 = base64.StdEncoding.Strict()

// scalar writes a number or text to a type that suits its kind, exactly or not at all.
func (e *Encoder) scalar(n *node, v record.Value) *fault {
	m := n.meaningFor(v.Kind())
	switch m.sort {
	case decimal:
		return e.decimal(n, v)
	case uuid:
		var ok bool
		e.scratch, ok = appendUUIDBytes(e.scratch[:0], record.Bytes(v.Text()))
		if !ok {
			return faultf("%s is no UUID", shown(v))
		}
		if n.base == tFixed {
			return e.blob(n)
		}
	}
	switch n.base {
	case tInt, tLong:
		whole, f := e.whole(m, v)
		if f == nil && n.base == tInt && whole != int64(int32(whole)) {
			return faultf("%s is out of range for %v", shown(v), n)
		}
		e.out = binary.AppendVarint(e.out, whole)
		return f
	case tFloat, tDouble:
		return e.float(n, v)
	case tString:
		return e.text(v.Text())
	case tEnum:
		i, known := n.index[v.Text()]
		e.long(i)
		if !known {
			return faultf("%s is no symbol of %v", shown(v), n)
		}
		return nil
	}
	var err error
	e.scratch, err = strictBase64.AppendDecode(e.scratch[:0], record.Bytes(v.Text()))
	if err != nil {
		return faultf("%s is not base64, which is how %v is spelled", shown(v), n)
	}
	return e.blob(n)
}

// blob writes scratch as bytes or a fixed.
func (e *Encoder) blob(n *node) *fault {
	if n.base != tFixed {
		e.long(len(e.scratch))
	} else if len(e.scratch) != n.size {
		return faultf("it takes %d bytes, and %v has %d", len(e.scratch), n, n.size)
	}
	e.out = append(e.out, e.scratch...)
	return nil
}

// whole returns the number that an int or a long holds for v.
func (e *Encoder) whole(m meaning, v record.Value) (int64, *fault) {
	switch m.sort {
	case clock:
		n, ok := parseClock(v.Text(), m.scale)
		if !ok || !m.allowsClock(n) {
			return 0, faultf("%s is no time of day like 09:30:00, with at most %d places", shown(v), m.scale)
		}
		return n, nil
	case date:
		if days, ok := parseSignedDate(v.Text()); ok && v.Kind() == record.Text {
			return days, nil
		}
		const day = secondsPerDay * 1000
		ms, f := e.whole(meaning{sort: timestamp}, v)
		if f == nil && ms%day != 0 {
			f = faultf("%s is no date: give text like 2024-01-31, or the epoch milliseconds of a midnight in UTC", shown(v))
		}
		return ms / day, f
	}
	if v.Kind() == record.Text {
		return instant(v, m.scale)
	}
	if v.Kind() == record.Int && m.scale == 0 {
		return v.Int(), nil
	}
	if f := e.unscale(v, m.scale); f != nil {
		return 0, f
	}
	if e.number.Negative {
		e.number.Coeff.Neg(&e.number.Coeff)
	}
	if !e.number.Coeff.IsInt64() {
		return 0, outOfRange(v, m)
	}
	return e.number.Coeff.Int64(), nil
}

func outOfRange(v record.Value, m meaning) *fault {
	if m.sort == timestamp {
		return faultf("%s is out of range for the timestamp; a number must count milliseconds", shown(v))
	}
	return faultf("%s is out of range for 64 bits", shown(v))
}

// instant reads ISO 8601 text as epoch milliseconds times ten to the power of scale.
func instant(v record.Value, scale int) (int64, *fault) {
	at, err := record.ParseTime(v.Text())
	if err != nil {
		return 0, &fault{cause: err}
	}
	ms := at.Millis
	part, exact := fraction(belowMilliseconds(v.Text()), scale)
	if !exact {
		return 0, faultf("%s has more than the %d places of a second that the schema keeps", shown(v), scale+3)
	}
	unit := powersOfTen[scale]
	if ms > (math.MaxInt64-part)/unit || ms < math.MinInt64/unit {
		return 0, outOfRange(v, meaning{sort: timestamp})
	}
	return ms*unit + part, nil
}

func (e *Encoder) setNumber(v record.Value) *fault {
	if f := v.Float(); v.Kind() == record.Float && v.Text() == "" && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		v = record.OfInt(int64(f)) // the shortest digits of a great float are not its value
	}
	if err := v.AsDecimal(&e.number); err != nil {
		return &fault{cause: err}
	}
	return nil
}

// unscale sets the sign and the coefficient of e.number to v times ten to the power of scale, which must be whole.
func (e *Encoder) unscale(v record.Value, scale int) *fault {
	if f := e.setNumber(v); f != nil {
		return f
	}
	c := &e.number.Coeff
	for shift := int(e.number.Exponent) + scale; shift != 0 && c.Sign() != 0; {
		step := min(max(shift, -shift), len(powersOfTen)-1)
		e.factor.SetInt64(powersOfTen[step])
		if shift > 0 {
			c.Mul(c, &e.factor)
			shift -= step
			continue
		}
		c.QuoRem(c, &e.factor, &e.rest)
		if e.rest.Sign() == 0 {
			shift += step
		} else if scale == 0 {
			return faultf("%s is not whole, and nothing is rounded unasked; use round(x)", shown(v))
		} else {
			return faultf("%s has more than %d places, and nothing is rounded unasked; use round(x, %[2]d)", shown(v), scale)
		}
	}
	return nil
}

func (e *Encoder) decimal(n *node, v record.Value) *fault {
	var f *fault
	if n.base != tRecord {
		f = e.unscale(v, n.meaning.scale)
	} else if f = e.setNumber(v); f == nil { // it keeps the scale that it has
		e.long(-int(e.number.Exponent))
		if max(e.number.Exponent, -e.number.Exponent) > maxDigits {
			f = longDecimal()
		}
	}
	if f != nil {
		return f
	}
	c := &e.number.Coeff
	if precision := min(n.meaning.precision, maxDigits); apd.NumDigits(c) > int64(precision) {
		return faultf("%s has more than the %d digits of %v", shown(v), precision, n)
	}
	negative := e.number.Negative && c.Sign() != 0
	if negative { // two's complement: one less, and then every bit flipped
		c.Sub(c, e.factor.SetInt64(1))
	}
	e.scratch = append(e.scratch[:0], make([]byte, max(c.BitLen()/8+1, n.size))...)
	c.FillBytes(e.scratch)
	if negative {
		for i := range e.scratch {
			e.scratch[i] ^= 0xff
		}
	}
	return e.blob(n)
}

// float takes a number that the type holds exactly, or that is read back from it with the same digits.
func (e *Encoder) float(n *node, v record.Value) *fault {
	if v.Kind() == record.Text {
		f, ok := unbounded(v.Text())
		e.out = appendFloat(e.out, n.base, f)
		if !ok {
			return misfit(n, v)
		}
		return nil
	}
	f := v.AsFloat()
	fits := !math.IsInf(f, 0)
	if fits && v.Kind() != record.Float {
		back := record.OfFloat(f)
		if v.Kind() == record.Decimal { // beside a float, it would be compared as one
			e.scratch = back.AppendJSON(e.scratch[:0])
			back = record.OfDecimal(record.String(e.scratch))
		}
		order, err := record.Compare(v, back)
		fits = err == nil && order == 0
	}
	if n.base == tFloat && fits && float64(float32(f)) != f {
		narrow := reformat(f, 64, 32)
		fits = widen(float32(narrow)) == f
		f = narrow
	}
	if !fits && n.base != tFloat && v.Kind() != record.Float {
		return faultf("%v cannot hold %s, and nothing is rounded unasked; use float(x) for the nearest that it can", n, shown(v))
	}
	if !fits {
		return faultf("%v cannot hold %s, and nothing is rounded unasked; use round(x, digits), or a wider type", n, shown(v))
	}
	e.out = appendFloat(e.out, n.base, f)
	return nil
}
