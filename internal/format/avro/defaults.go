package avro

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/record"
)

// defaulter encodes defaults, which are spelled in Avro's own JSON and not in weir's. A default can take in those of
// other fields, even itself, so all of a schema's share one budget.
type defaulter struct {
	out    []byte
	budget int
}

func encodeDefaults(records []*node) {
	d := defaulter{budget: record.MaxBytes}
	for _, n := range records {
		for i := range n.fields {
			if f := &n.fields[i]; f.has {
				d.out = nil
				f.valid = d.value(f.node, f.written, 0)
				f.fallback = d.out
			}
		}
	}
}

func (d *defaulter) long(n int) { d.out = binary.AppendVarint(d.out, int64(n)) }

func (d *defaulter) value(n *node, v any, depth int) bool {
	d.budget -= 8
	if d.budget < 0 || depth > record.MaxDepth {
		return false
	}
	if n.base == tUnion {
		start := len(d.out)
		for i, b := range n.branches {
			d.long(i)
			if d.value(b, v, depth) {
				return true
			}
			d.out = d.out[:start]
		}
		return false
	}
	switch v := v.(type) {
	case bool:
		d.out = appendBool(d.out, v)
		return n.base == tBoolean
	case json.Number:
		return d.number(n, string(v))
	case string:
		return d.text(n, v)
	case []any:
		if n.base != tArray {
			return false
		}
		d.long(len(v))
		if len(v) > 0 {
			defer d.long(0)
		}
		return !slices.ContainsFunc(v, func(item any) bool { return !d.value(n.item, item, depth+1) })
	case object:
		return d.object(n, v, depth+1)
	}
	return n.base == tNull
}

func (d *defaulter) number(n *node, digits string) bool {
	var err error
	var whole int64
	var f float64
	switch n.base {
	case tInt, tLong:
		whole, err = strconv.ParseInt(digits, 10, 32<<(n.base-tInt))
		d.out = binary.AppendVarint(d.out, whole)
	case tFloat, tDouble:
		f, err = strconv.ParseFloat(digits, 32<<(n.base-tFloat))
		d.out = appendFloat(d.out, n.base, f)
	default:
		return false
	}
	return err == nil
}

func (d *defaulter) text(n *node, s string) bool {
	d.budget -= len(s)
	switch n.base {
	case tString:
		d.out = appendString(d.out, s)
		return true
	case tEnum:
		i, ok := n.index[s]
		d.long(i)
		return ok
	case tFloat, tDouble:
		f, ok := unbounded(s)
		d.out = appendFloat(d.out, n.base, f)
		return ok
	case tBytes, tFixed: // a character stands for the byte of its number
		characters := []rune(s)
		if n.base == tBytes {
			d.long(len(characters))
		}
		for _, c := range characters {
			d.out = append(d.out, byte(c))
			if c > math.MaxUint8 {
				return false
			}
		}
		return n.base == tBytes || len(characters) == n.size
	}
	return false
}

func (d *defaulter) object(n *node, members object, depth int) bool {
	if n.base == tMap {
		d.long(len(members))
		if len(members) > 0 {
			defer d.long(0)
		}
		for _, key := range slices.Sorted(maps.Keys(members)) {
			d.budget -= len(key)
			d.out = appendString(d.out, key)
			if !d.value(n.item, members[key], depth) {
				return false
			}
		}
		return true
	}
	for _, f := range n.fields {
		v, given := members[f.name]
		if !given {
			v = f.written
		}
		if !given && !f.has || !d.value(f.node, v, depth) {
			return false
		}
	}
	return n.base == tRecord
}
