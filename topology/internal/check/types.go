package check

import (
	"maps"
	"math/big"
	"slices"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// known is what schemas tell of a stream. It is zero where none is upstream, and then no types are judged.
type known struct {
	// types is shared between streams, and so is never changed. A field that it lacks may be anything.
	types map[*record.Field]*expr.Type
	// rows lists the schemas whose fields still pass, even those that the file never names and that have no column.
	rows []*expr.Type
}

// start returns the stream of a source that has a schema.
func (c *checker) start(row *expr.Type) (*big.Int, known) {
	k := known{types: map[*record.Field]*expr.Type{}, rows: []*expr.Type{row}}
	fields := new(big.Int)
	for name, t := range row.Members {
		if f := c.draft.Graph.Fields.Find(name); f != nil {
			k.types[f] = t
			fields.SetBit(fields, f.Column, 1)
		}
	}
	return fields, k
}

// merge keeps the types on which two streams agree.
func (k known) merge(other known) known {
	all := known{rows: slices.Clone(k.rows)}
	for _, row := range other.rows {
		if !slices.Contains(all.rows, row) {
			all.rows = append(all.rows, row)
		}
	}
	if k.types != nil && other.types != nil {
		all.types = maps.Clone(k.types)
		maps.DeleteFunc(all.types, func(f *record.Field, t *expr.Type) bool { return other.types[f] != t })
	}
	return all
}

// without forgets the types of what a step may set.
func (k known) without(t step.Traits) known {
	switch {
	case t.Opaque:
		k.types = nil
	case k.types != nil && len(t.Sets) > 0:
		k.types = maps.Clone(k.types)
		for _, f := range t.Sets {
			delete(k.types, f)
		}
	}
	return k
}

// after returns what is known once a step has run. table is the row that it looks up, if a schema gives that.
func (k known) after(t step.Traits, table *expr.Type) known {
	out := k.without(t)
	if t.Replaces {
		out.rows = nil
		if out.types != nil {
			out.types = map[*record.Field]*expr.Type{}
		}
	}
	if table != nil {
		if out.types == nil {
			out.types = map[*record.Field]*expr.Type{}
		}
		out.types[t.Sets[0]] = table
	}
	if out.types != nil && len(t.Body) == 0 {
		for _, f := range t.Sets {
			if e := t.Copies[f]; e != nil {
				out.types[f], _ = e.Infer(k.typeOf)
			}
		}
	}
	return out
}

func (k known) typeOf(f *record.Field) *expr.Type { return k.types[f] }

// tableRow returns the row of the table that a step sets its one field to, if a schema gives that.
func (c *checker) tableRow(pt *part) *expr.Type {
	switch t := pt.Node.Traits; {
	case len(t.Sets) != 1 || len(t.Body) > 0 || t.Opaque:
	case pt.with != nil && t.With.Table:
		return pt.with.part.row
	case len(t.Globals) == 1 && c.byName[t.Globals[0]] != nil:
		return c.byName[t.Globals[0]].row
	}
	return nil
}

// checkTypes reports what a part's expressions certainly cannot do with the fields that reach it.
func (c *checker) checkTypes(pt *part, in *stream) {
	if in.types == nil {
		return
	}
	var t step.Traits
	if pt.Node != nil {
		t = pt.Node.Traits
	}
	typeOf := func(f *record.Field) *expr.Type {
		if !in.has(f) || slices.Contains(t.Binds, f) {
			return nil
		}
		return in.types[f]
	}
	for _, e := range pt.Reads {
		span := c.draft.Spans[e]
		if span == nil {
			continue
		}
		result, misfits := e.Infer(typeOf)
		for _, m := range misfits {
			if m.Name != "" {
				m.Message += "; " + c.report.Suggest(m.Name, slices.Sorted(maps.Keys(m.Members)))
			}
			c.report.Errorf(span.At(m.Offset), "%s", m.Message)
		}
		isTime := pt.Source != nil && e == pt.Source.Time || pt.Sink != nil && e == pt.Sink.Timestamp
		switch {
		case e == t.Keeps && !result.Can(record.Bool):
			c.report.Errorf(span.Start, "a filter must be true or false, and this is %v; compare it with something", result)
		case isTime && !result.CanBeNumber() && !result.Can(record.Text):
			c.report.Errorf(span.Start, "a time must be a number or text, and this is %v; name another field", result)
		case slices.Contains(t.Sums, e) && !result.CanBeNumber():
			c.report.Errorf(span.Start, "only numbers can be summed or averaged, and %s is %v; convert it with int(), float() or decimal()", e, result)
		}
	}
}

// checkRequired reports the fields that a sink's schema cannot do without, and that cannot be there.
func (c *checker) checkRequired(pt *part, in *stream) {
	if pt.Sink.Values.Schema == nil {
		return
	}
	c.checkSurplus(pt, in)
	c.checkKinds(pt, in)
	for _, name := range pt.Sink.Values.Schema.Required() {
		present := in.fields.Sign() < 0 || slices.ContainsFunc(in.rows, func(row *expr.Type) bool {
			_, has := row.Members[name]
			return has
		})
		if f := c.draft.Graph.Fields.Find(name); f != nil {
			present = in.has(f)
		}
		if !present {
			c.report.Errorf(pt.BodyAt, "this schema requires the field %q, which cannot exist here; set it in a step, or give it a default in the schema", name)
		}
	}
}

// checkSurplus warns of the fields of a source's schema that reach a sink whose schema lacks them.
func (c *checker) checkSurplus(pt *part, in *stream) {
	target := rowOf(pt.Sink.Values.Schema, false)
	if target == nil || in.fields.Sign() < 0 {
		return
	}
	var surplus []string
	for _, row := range in.rows {
		for name := range row.Members {
			if f := c.draft.Graph.Fields.Find(name); target.Members[name] == nil && (f == nil || in.has(f)) {
				surplus = append(surplus, name)
			}
		}
	}
	slices.Sort(surplus)
	if len(surplus) > 0 {
		c.report.Warnf(pt.BodyAt, "this schema lacks %s, so records would be dead letters; add a select or drop_fields step",
			diag.Join(slices.Compact(surplus), "and"))
	}
}

// checkKinds warns of the fields that a sink's schema cannot take. It is no error, since such a field may always be null.
func (c *checker) checkKinds(pt *part, in *stream) {
	if in.types == nil {
		return
	}
	fields, _ := pt.Sink.Values.Schema.Fields()
	for _, field := range fields {
		var types []*expr.Type
		if f := c.draft.Graph.Fields.Find(field.Name); f == nil {
			for _, row := range in.rows {
				types = append(types, row.Members[field.Name])
			}
		} else if in.has(f) {
			types = append(types, in.types[f])
		}
		if i := slices.IndexFunc(types, func(t *expr.Type) bool { return t != nil && !pt.Sink.Values.Schema.Takes(field.Name, t.Kinds) }); i >= 0 {
			c.report.Warnf(pt.BodyAt, "the field %q is %v here, which this schema does not take, so records would be dead letters; convert it in a set step",
				field.Name, types[i])
		}
	}
}

// rowOf returns the type of the records that a schema gives, or nil unless it names all their fields.
func rowOf(schema format.Schema, changes bool) *expr.Type {
	if schema == nil {
		return nil
	}
	fields, _ := schema.Fields()
	members := describer{}.members(fields)
	if changes {
		if members["after"] == nil {
			return nil
		}
		members = members["after"].Members
	}
	if members == nil {
		return nil
	}
	return &expr.Type{Kinds: []record.Kind{record.Object}, Members: members}
}

// describer converts each record once, by its first field. A schema may use one in exponentially many places.
type describer map[*format.Field]map[string]*expr.Type

func (d describer) members(fields []format.Field) map[string]*expr.Type {
	if len(fields) == 0 {
		return nil
	}
	if d[&fields[0]] == nil {
		members := map[string]*expr.Type{}
		for _, f := range fields {
			members[f.Name] = nil
			if kinds := slices.DeleteFunc(slices.Clone(f.Kinds), func(k record.Kind) bool { return k == record.Null }); len(kinds) > 0 {
				members[f.Name] = &expr.Type{Kinds: kinds, Members: d.members(f.Fields)}
			}
		}
		d[&fields[0]] = members
	}
	return d[&fields[0]]
}
