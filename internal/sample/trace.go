package sample

import (
	"cmp"
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// tracer carries the shapes of the sampled records through the graph, and notes what each step asks of them.
type tracer struct {
	sample *Sample
	inputs map[graph.Edge]shapes

	misses    []miss
	orderings []ordering
}

// miss is a name that none of the sampled values has.
type miss struct {
	reader string // a source, step or sink, as a message names it
	verb   string
	name   string
	among  shapes
}

// The things that a step does with a name.
const (
	reads = "reads"
	names = "names"
	drops = "drops"
	sets  = "sets"
)

// ordering is a step's use of the order of a field's values.
type ordering struct {
	reader string
	path   expr.Path
	values shapes
	// compared says that it compares two fields, and does not rank the values of one.
	compared bool
}

func (s *Sample) trace() *tracer {
	t := &tracer{sample: s, inputs: map[graph.Edge]shapes{}}
	for _, source := range s.graph.Sources {
		records := shapes{s.sources[source].shape}
		t.read("the source "+source.Name, records, append([]*expr.Expr{source.Time, source.Key}, source.KeyedBy...))
		t.send(records, source.Readers)
	}
	for _, node := range s.graph.Nodes {
		t.send(shapes{t.through(node)}, node.Readers())
	}
	for _, sink := range s.graph.Sinks {
		exprs := []*expr.Expr{sink.Key, sink.Timestamp}
		for _, header := range sink.Headers {
			exprs = append(exprs, header.Value)
		}
		t.read("the sink "+sink.Topic, t.inputs[graph.Edge{Sink: sink}], exprs)
	}
	return t
}

func (t *tracer) send(records shapes, readers []graph.Edge) {
	for _, edge := range readers {
		edge.Merge = 0
		t.inputs[edge] = t.inputs[edge].with(records)
	}
}

// through checks a step, and returns the shape of its output.
func (t *tracer) through(node *graph.Node) *shape {
	traits, reader := node.Traits, "the step "+cmp.Or(node.Blame, node.ID)
	records := t.inputs[graph.Edge{Node: node}]
	others := t.inputs[graph.Edge{Node: node, With: true}]
	delete(t.inputs, graph.Edge{Node: node})

	visible := mergeRecords(records)
	if !node.InFile() { // it changes no record, and reads only what a source or a sink does
		return visible
	}
	for _, field := range traits.Binds {
		if traits.With == nil {
			visible.members[field.Name] = records
		} else { // a join's key may read a field of that name
			visible.members[field.Name] = visible.members[field.Name].with(others)
		}
	}
	if len(traits.Body) > 0 { // a round sees what the round before has set
		visible.open = visible.open || traits.Opaque
		for _, field := range traits.Sets {
			visible.members[field.Name] = visible.members[field.Name].with(computed())
		}
	}
	in := shapes{visible}
	t.read(reader, in, traits.Reads)
	if traits.With != nil {
		t.read(reader, others, traits.With.Reads)
	}
	for _, e := range traits.Orders {
		if path := e.AsPath(); path != nil {
			t.orderings = append(t.orderings, ordering{reader: reader, path: path, values: t.find(in, path, "")})
		}
	}
	t.checkWrites(reader, traits, in)
	return t.output(traits, visible, others)
}

// checkWrites notes the fields that are dropped or overwritten and are not there, since the field that was meant passes.
func (t *tracer) checkWrites(reader string, traits step.Traits, in shapes) {
	dropped := traits.Drops
	for _, inner := range traits.Inners() {
		dropped = slices.Concat(dropped, inner.Step.Traits().Drops)
	}
	for _, field := range dropped {
		t.member(in, field.Name, reader, drops)
	}
	for _, field := range traits.Sets {
		if traits.Copies[field] != nil && !traits.Replaces {
			t.member(in, field.Name, reader, sets)
		}
	}
}

func (t *tracer) output(traits step.Traits, in *shape, others shapes) *shape {
	if len(traits.Body) > 0 {
		return in
	}
	out := mergeRecords(shapes{in})
	if traits.Replaces {
		out = &shape{members: map[string]shapes{}}
		if !traits.CreatesRecords {
			out.members["$key"] = in.members["$key"]
			out.members["$headers"] = in.members["$headers"]
		}
	}
	out.open = out.open || traits.Opaque
	if len(traits.Sets)+len(traits.Drops) > 0 {
		delete(out.members, "$value")
	}
	for _, field := range traits.Drops {
		delete(out.members, field.Name)
	}
	for _, field := range traits.Sets {
		out.members[field.Name] = t.valueOf(field, traits, shapes{in}, others)
	}
	return out
}

// valueOf returns the shapes of a field that a step sets.
func (t *tracer) valueOf(field *record.Field, traits step.Traits, in, others shapes) (value shapes) {
	switch {
	case traits.Copies[field] != nil:
		value = t.find(in, traits.Copies[field].AsPath(), "")
	case traits.Picks[field] != nil:
		value = t.find(in, traits.Picks[field].AsPath(), "")
	case traits.EndsUpdates:
		value = in
	case slices.Contains(traits.Binds, field):
		value = in.member(field.Name)
	case traits.With != nil:
		value = others
	case len(traits.Globals) > 0:
		value = t.table(traits.Globals[0])
	case traits.Multiplies && len(traits.Reads) == 1:
		value = t.find(in, traits.Reads[0].AsPath(), "").elements()
	}
	if value == nil {
		return computed()
	}
	return value
}

func computed() shapes { return shapes{{open: true}} }

func (t *tracer) table(name string) shapes {
	sources := t.sample.graph.Sources
	source := sources[slices.IndexFunc(sources, func(s *graph.Source) bool { return s.Name == name })]
	return shapes{t.sample.sources[source].shape}
}

func (t *tracer) read(reader string, records shapes, exprs []*expr.Expr) {
	for _, e := range exprs {
		if e == nil {
			continue
		}
		for _, path := range e.Paths() {
			t.find(records, path, reader)
		}
		for _, pair := range e.ComparedPaths() {
			left, right := t.find(records, pair[0], ""), t.find(records, pair[1], "")
			if left.onlyNumericText() && right.onlyNumericText() {
				t.orderings = append(t.orderings, ordering{reader: reader, path: pair[0], values: left.with(right), compared: true})
			}
		}
	}
}

// find returns the shapes at the end of a path. Given a reader, it notes the first name that is missing on the way.
func (t *tracer) find(records shapes, path expr.Path, reader string) shapes {
	if path == nil {
		return nil
	}
	at := records
	for _, part := range path {
		switch part.Kind {
		case expr.Member:
			at = t.member(at, part.Name, reader, reads)
		case expr.Named:
			at = t.member(at, part.Name, reader, names)
		case expr.Element:
			at = at.elements()
		case expr.Computed:
			for _, name := range at.memberNames() {
				at.member(name).markRead()
			}
			at = at.elements()
		}
	}
	return at
}

func (t *tracer) member(among shapes, name, reader, verb string) shapes {
	found := among.member(name)
	found.markRead()
	if found == nil && among != nil && reader != "" && !among.open() {
		t.misses = append(t.misses, miss{reader: reader, verb: verb, name: name, among: among})
	}
	return found
}
