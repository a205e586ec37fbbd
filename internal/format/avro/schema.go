// Package avro reads and writes Avro's binary encoding as weir's values; docs/formats.md has the mapping. The rest of
// weir uses it through [Codec].
package avro

import (
	"slices"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/record"
)

// Schema is a parsed schema. It is immutable.
type Schema struct {
	root *node
	text string
}

// Text returns the schema as JSON that refers to no other schema.
func (s *Schema) Text() string { return s.text }

// base is one of Avro's types.
type base uint8

const (
	tNull base = iota
	tBoolean
	tInt
	tLong
	tFloat
	tDouble
	tBytes
	tString
	tFixed
	tEnum
	tRecord
	tArray
	tMap
	tUnion
)

var baseNames = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string", "fixed", "enum", "record", "array", "map", "union"}

func (b base) String() string { return baseNames[b] }

// node is one type in a schema. A recursive schema is a cycle of nodes.
type node struct {
	base    base
	meaning meaning
	name    string // in full; only a fixed, an enum and a record have one
	aliases []string

	size     int // of a fixed
	symbols  []string
	fallback string // an enum's default
	fields   []field
	index    map[string]int // of symbols or fields
	item     *node          // of an array or a map
	branches []*node
}

type field struct {
	name    string
	aliases []string
	node    *node

	written any // the default as the schema spells it
	has     bool
	// fallback is the default, encoded. Registries hold schemas with invalid defaults, which harm nobody until one
	// is needed, so such a default is only noted.
	fallback []byte
	valid    bool
}

func (n *node) String() string {
	switch {
	case n.meaning.sort != plain && !n.meaning.connect:
		return n.meaning.name
	case n.name != "":
		return n.base.String() + " " + n.name
	case n.base == tUnion:
		text := n.branches[0].String()
		for _, b := range n.branches[1:] {
			text += " or " + b.String()
		}
		return text
	}
	return n.base.String()
}

// choices returns the branches of a union, or else n alone.
func (n *node) choices() []*node {
	if n.base == tUnion {
		return n.branches
	}
	return []*node{n}
}

var baseKinds = [...]record.Kind{
	tBoolean: record.Bool, tInt: record.Int, tLong: record.Int, tFloat: record.Float, tDouble: record.Float, tBytes: record.Text,
	tString: record.Text, tFixed: record.Text, tEnum: record.Text, tRecord: record.Object, tArray: record.List, tMap: record.Object,
}

// kindOf returns the kind that a type other than a union is read as.
func kindOf(b base, m meaning) record.Kind {
	switch {
	case m.sort == plain:
		return baseKinds[b]
	case m.sort == timestamp && m.scale == 0:
		return record.Int
	case m.sort == timestamp || m.sort == decimal:
		return record.Decimal
	}
	return record.Text
}

// Fields returns the fields of a schema that is a record, or a union of records and null.
func (s *Schema) Fields() ([]format.Field, bool) {
	fields := describer{}.fields(s.root)
	return fields, fields != nil
}

// describer holds what has been described. A record whose description is under way has nil.
type describer map[*node][]format.Field

func (d describer) fields(n *node) []format.Field {
	var all []format.Field
	for _, c := range n.choices() {
		if c.base != tRecord && c.base != tMap {
			continue
		}
		own := d.record(c)
		if own == nil {
			return nil
		}
		if all == nil {
			all = own
		} else {
			all = merge(all, own)
		}
	}
	return all
}

func (d describer) record(n *node) []format.Field {
	if known, seen := d[n]; seen || n.base == tMap {
		return known
	}
	d[n] = nil
	fields := make([]format.Field, len(n.fields))
	for i, f := range n.fields {
		var kinds []record.Kind
		for _, c := range f.node.choices() {
			kinds = append(kinds, kindOf(c.base, c.meaning.under(true)), kindOf(c.base, c.meaning.under(false)))
		}
		fields[i] = format.Field{Name: f.name, Kinds: distinct(kinds), Fields: d.fields(f.node)}
	}
	d[n] = fields
	return fields
}

// merge describes a value that is one of two records.
func merge(a, b []format.Field) []format.Field {
	all := make([]format.Field, 0, len(a)+len(b))
	for _, f := range slices.Concat(a, b) {
		if i := slices.IndexFunc(all, func(g format.Field) bool { return g.Name == f.Name }); i >= 0 {
			all[i] = format.Field{Name: f.Name, Kinds: distinct(slices.Concat(all[i].Kinds, f.Kinds))}
		} else {
			all = append(all, format.Field{Name: f.Name, Kinds: distinct(append(slices.Clone(f.Kinds), record.Null)), Fields: f.Fields})
		}
	}
	return all
}

func distinct(kinds []record.Kind) []record.Kind {
	slices.Sort(kinds)
	return slices.Compact(kinds)
}
