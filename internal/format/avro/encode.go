package avro

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/weirstream/weir/internal/record"
)

// Encoder writes values by one schema. It is not safe for concurrent use.
type Encoder struct {
	root *node

	out   []byte
	limit int // on the length of out
	// budget bounds the JSON that is skipped, since trying the branches of nested unions can take exponential time.
	budget int
	// arena holds unescaped text. It is not the caller's, whose Buffer the output may be.
	arena   record.Arena
	slots   []slot // a stack of the fields of the records under way
	scratch []byte

	number       apd.Decimal
	factor, rest apd.BigInt
}

type slot struct {
	value record.Value
	given bool
}

// NewEncoder returns an Encoder for values of s.
func (s *Schema) NewEncoder() *Encoder { return &Encoder{root: s.root} }

// Append appends v, or else leaves dst as it is and says which field does not fit. It does not use the Arena, so dst
// may be its Buffer.
func (e *Encoder) Append(dst []byte, v record.Value, _ *record.Arena) ([]byte, error) {
	e.arena.Reset()
	e.out = dst
	e.limit = len(dst) + record.MaxBytes
	e.slots = e.slots[:0]
	e.budget = min(1<<20+4*record.MaxDepth*len(v.Text()), 1<<28)
	f := e.value(e.root, v)
	if f == nil && len(e.out) > e.limit {
		f = overflowing()
	}
	out := e.out
	e.out = nil
	if f != nil {
		return dst, fmt.Errorf("the value does not fit the Avro schema: %w", f)
	}
	return out, nil
}

func overflowing() *fault {
	return faultf("it would have more than the limit of %d bytes", record.MaxBytes)
}

func appendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendVarint(dst, int64(len(s))), s...)
}

func (e *Encoder) long(n int) { e.out = binary.AppendVarint(e.out, int64(n)) }

// fitness says how well a type other than a union suits a kind of value. Whether the value itself fits is not known yet.
type fitness uint8

const (
	unfit fitness = iota
	convertible
	native
)

// meaningFor leaves out what Connect's name means, where the value is as the type beneath is read.
func (n *node) meaningFor(k record.Kind) meaning { return n.meaning.under(k != baseKinds[n.base]) }

func (n *node) suits(k record.Kind) fitness {
	m := n.meaningFor(k)
	own := kindOf(n.base, m)
	number := k >= record.Int && k <= record.Decimal
	switch {
	case k == own && m.sort == plain && (n.base == tBytes || n.base == tFixed):
		return convertible
	case k == own:
		return native
	case number && (own >= record.Int && own <= record.Decimal || m.sort == date),
		k == record.Text && (own == record.Float || m.sort == timestamp):
		return convertible
	}
	return unfit
}

func misfit(n *node, v record.Value) *fault {
	if v.IsNull() {
		return faultf("it is null, and the schema wants %v", n)
	}
	if !v.IsNumber() && v.Kind() != record.Text {
		return faultf("it is of type %v, and the schema wants %v", v.Kind(), n)
	}
	return faultf("it is the %v %s, and the schema wants %v", v.Kind(), shown(v), n)
}

func (e *Encoder) value(n *node, v record.Value) *fault {
	switch {
	case n.base == tUnion:
		return e.union(n, v)
	case n.suits(v.Kind()) == unfit:
		return misfit(n, v)
	}
	return e.suited(n, v)
}

func (e *Encoder) suited(n *node, v record.Value) *fault {
	e.budget -= len(v.Text()) + 8
	if e.budget < 0 {
		return faultf("it takes too much work to choose among the branches of its unions, or it is too large for its depth")
	}
	if len(e.out) > e.limit {
		return overflowing()
	}
	switch v.Kind() {
	case record.Null:
		return nil
	case record.Bool:
		e.out = appendBool(e.out, v.Bool())
		return nil
	case record.List, record.Object:
		if n.base == tRecord {
			return e.record(n, v)
		}
		return e.items(n, v)
	}
	return e.scalar(n, v)
}

// union reports the fault of the branch that suits best.
func (e *Encoder) union(n *node, v record.Value) (first *fault) {
	start := len(e.out)
	slots := len(e.slots)
	members := -1
	if v.Kind() == record.Object && (len(n.branches) > 2 || n.nullBranch() < 0) {
		members = v.Len()
	}
	for _, wanted := range [...]fitness{native, convertible} {
		for i, b := range n.branches {
			suits := b.suits(v.Kind())
			if suits == native && b.base == tRecord && members >= 0 && members != len(b.fields) {
				suits = convertible
			}
			if suits != wanted {
				continue
			}
			e.long(i)
			f := e.suited(b, v)
			if f == nil || e.budget < 0 {
				return f
			}
			e.out = e.out[:start]
			e.slots = e.slots[:slots]
			if first == nil {
				first = f
			}
		}
	}
	if first == nil {
		return misfit(n, v)
	}
	return first
}

func (n *node) nullBranch() int {
	return slices.IndexFunc(n.branches, func(b *node) bool { return b.base == tNull })
}

// items writes an array or a map as one block.
func (e *Encoder) items(n *node, v record.Value) *fault {
	count := v.Len()
	e.long(count)
	if count == 0 {
		return nil
	}
	elements := v.Elements()
	members := v.Members()
	for i := range count {
		if n.base == tArray {
			item, _ := elements.Next(&e.arena)
			if f := e.value(n.item, item); f != nil {
				return f.inItem(i)
			}
			continue
		}
		key, item, _ := members.Next(&e.arena)
		e.out = appendString(e.out, key)
		if f := e.value(n.item, item); f != nil {
			return f.inEntry(key)
		}
	}
	e.long(0)
	return nil
}

func (e *Encoder) record(n *node, v record.Value) *fault {
	bottom := len(e.slots)
	e.budget -= len(n.fields)
	e.slots = append(e.slots, make([]slot, len(n.fields))...)
	members := v.Members()
	for i := 0; ; i++ {
		name, member, more := members.Next(&e.arena)
		if !more {
			break
		}
		if i >= len(n.fields) || n.fields[i].name != name { // members mostly come in the schema's order
			var known bool
			i, known = n.index[name]
			if !known {
				return faultf("%v has no such field; add it there, or remove it with select or drop_fields", n).inMember(name)
			}
		}
		e.slots[bottom+i] = slot{member, true}
	}
	for i := range n.fields {
		if f := e.field(&n.fields[i], e.slots[bottom+i]); f != nil {
			return f.inField(n.fields[i].name)
		}
	}
	e.slots = e.slots[:bottom]
	return nil
}

func (e *Encoder) field(f *field, s slot) *fault {
	switch {
	case !s.given && f.valid:
		e.out = append(e.out, f.fallback...)
		return nil
	case !s.given && f.node.base != tNull && f.node.nullBranch() < 0:
		return faultf("it is missing, and the schema gives it no valid default")
	}
	return e.value(f.node, s.value)
}

func (e *Encoder) text(s string) *fault {
	if !utf8.ValidString(s) {
		return faultf("the text is not valid UTF-8")
	}
	e.out = appendString(e.out, s)
	return nil
}
