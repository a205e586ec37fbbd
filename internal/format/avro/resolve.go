package avro

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/record"
)

// Reading says how to read what was written with one schema. It is immutable.
type Reading struct{ root *plan }

// plan reads one type of the writer's as one type of the reader's.
type plan struct {
	base    base // as written
	as      base // as read
	meaning meaning
	kind    record.Kind
	// most bounds the JSON of a value, apart from the values within it and maxEscape for each byte that it takes up.
	most int
	// refusal, of a union's branch, says why no value of it can be read.
	refusal error

	size     int
	symbols  []string // as read; "" for one that cannot be
	written  []string
	item     *plan
	branches []*plan
	members  []member // the writer's fields, and then those that only the reader has
	order    []int    // the members in the reader's order, counting only those that are kept; nil if that is theirs
}

type member struct {
	name     string
	label    string       // the name as JSON, with its colon; empty for a field that is dropped
	plan     *plan        // nil for a field that was not written
	fallback record.Value // of such a field
}

// Resolve returns how to read writer's values as reader's, which may be nil. With debezium, the names that Kafka
// Connect gives to types count as logical types do.
func Resolve(writer, reader *Schema, debezium bool) (*Reading, error) {
	s := resolver{debezium: debezium, plans: map[[2]*node]*plan{}}
	root := s.resolve(writer.root, cmp.Or(reader, writer).root)
	err := root.refusal
	if err == nil {
		err = s.readDefaults()
	}
	if err != nil {
		return nil, fmt.Errorf("the writer's schema cannot be read with the reader's: %w", err)
	}
	return &Reading{root}, nil
}

type resolver struct {
	debezium bool
	plans    map[[2]*node]*plan
	defaults []pendingDefault
}

// pendingDefault waits until every plan is whole, since a default can be of a type that encloses it.
type pendingDefault struct {
	record, plan *plan
	member       int
	encoded      []byte
}

func (s *resolver) readDefaults() error {
	for _, d := range s.defaults {
		m := &d.record.members[d.member]
		v, err := (&Reading{d.plan}).NewDecoder(nil).Value(d.encoded, new(record.Arena))
		if err != nil {
			return fmt.Errorf("the default of field %s: %w", m.name, err)
		}
		m.fallback = v
		d.record.most += len(v.AppendTyped(nil))
	}
	return nil
}

// mostScalar bounds the JSON of any number, date or time, with its comma.
const mostScalar = 32

func (s *resolver) resolve(w, r *node) *plan {
	if w.base != tUnion && r.base == tUnion {
		r = cmp.Or(branchFor(w, r), r)
	}
	if p := s.plans[[2]*node{w, r}]; p != nil {
		return p
	}
	p := &plan{base: w.base, as: r.base, size: w.size, most: mostScalar}
	s.plans[[2]*node{w, r}] = p
	if w.base == tUnion {
		p.refusal = s.union(p, w, r)
		return p
	}
	p.refusal = mismatch(w, r)
	if p.refusal == nil {
		p.refusal = s.settleMeaning(p, w, r)
	}
	if p.refusal == nil {
		p.refusal = s.contents(p, w, r)
	}
	return p
}

// branchFor prefers the very name, then the same type, then a promotion.
func branchFor(w, union *node) *node {
	var same, promoted *node
	for _, b := range union.branches {
		switch {
		case mismatch(w, b) != nil:
		case b.base != w.base:
			promoted = cmp.Or(promoted, b)
		case b.name == w.name:
			return b
		default:
			same = cmp.Or(same, b)
		}
	}
	return cmp.Or(same, promoted)
}

func mismatch(w, r *node) error {
	promotes := w.base >= tInt && w.base < r.base && r.base <= tDouble ||
		w.base == tBytes && r.base == tString || w.base == tString && r.base == tBytes
	named := func(name string) bool { return shortName(name) == shortName(w.name) }
	switch {
	case w.base != r.base && !promotes:
		return fmt.Errorf("%v was written, and the reader wants %v", w, r)
	case !named(r.name) && !slices.ContainsFunc(r.aliases, named):
		return fmt.Errorf("%v was written, and the reader wants %v; if they are one type, add %q to its aliases", w, r, w.name)
	case w.size != r.size:
		return fmt.Errorf("%v was written with %d bytes, and the reader wants %d", w, w.size, r.size)
	}
	return nil
}

// settleMeaning takes the reader's meaning, but the writer's unit, so that no value changes.
func (s *resolver) settleMeaning(p *plan, w, r *node) error {
	written := w.meaning.under(s.debezium)
	wanted := r.meaning.under(s.debezium)
	switch {
	case written.sort == wanted.sort:
		p.meaning = written
	case written.sort != plain && wanted.sort != plain:
		return fmt.Errorf("%s was written, and the reader wants %s", written.name, wanted.name)
	case w.base != tRecord:
		p.meaning = wanted
	}
	p.kind = kindOf(p.as, p.meaning)
	if p.meaning.sort == decimal {
		p.most += maxDigits
	}
	return nil
}

func (s *resolver) union(p *plan, w, r *node) error {
	for _, b := range w.branches {
		p.branches = append(p.branches, s.resolve(b, r))
	}
	if slices.ContainsFunc(p.branches, func(b *plan) bool { return b.refusal == nil }) {
		return nil
	}
	return p.branches[len(p.branches)-1].refusal
}

func (s *resolver) contents(p *plan, w, r *node) error {
	switch w.base {
	case tArray, tMap:
		p.item = s.resolve(w.item, r.item)
		return p.item.refusal
	case tEnum:
		p.written = w.symbols
		for _, symbol := range w.symbols {
			if _, known := r.index[symbol]; !known {
				symbol = r.fallback
			}
			p.symbols = append(p.symbols, symbol)
			p.most = max(p.most, len(record.OfText(symbol).AppendJSON(nil))+mostScalar)
		}
	case tRecord:
		return s.record(p, w, r)
	}
	return nil
}

// sources returns the writer's field for each of the reader's, or -1. A field's name comes before any alias.
func sources(w, r *node) []int {
	from := make([]int, len(r.fields))
	taken := make([]bool, len(w.fields))
	for j, f := range r.fields {
		from[j] = -1
		for k, name := range append([]string{f.name}, f.aliases...) {
			_, own := r.index[name]
			if i, ok := w.index[name]; ok && !taken[i] && (k == 0 || !own) {
				from[j] = i
				taken[i] = true
				break
			}
		}
	}
	return from
}

var errNoDefault = errors.New("it was not written, and the reader gives it no valid default")

func (s *resolver) record(p *plan, w, r *node) error {
	p.members = make([]member, len(w.fields))
	from := sources(w, r)
	for j, f := range r.fields {
		m := member{name: f.name, label: string(record.OfText(f.name).AppendJSON(nil)) + ":"}
		p.most += len(m.label) + 1
		switch i := from[j]; {
		case i >= 0:
			m.plan = s.resolve(w.fields[i].node, f.node)
			if m.plan.refusal != nil {
				return fmt.Errorf("field %s: %w", f.name, m.plan.refusal)
			}
			p.members[i] = m
		case f.valid:
			from[j] = len(p.members)
			p.members = append(p.members, m)
			pending := pendingDefault{p, s.resolve(f.node, f.node), from[j], f.fallback}
			s.defaults = append(s.defaults, pending)
		default:
			return fmt.Errorf("field %s: %w", f.name, errNoDefault)
		}
	}
	for i, f := range w.fields {
		if p.members[i].plan == nil {
			p.members[i] = member{name: f.name, plan: s.resolve(f.node, f.node)}
		}
	}
	if !slices.IsSorted(from) {
		kept := slices.Sorted(slices.Values(from))
		for _, i := range from {
			place, _ := slices.BinarySearch(kept, i)
			p.order = append(p.order, place)
		}
	}
	return nil
}
