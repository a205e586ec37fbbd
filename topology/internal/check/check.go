package check

import (
	"cmp"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
)

// part is a Part with what one run of the checks has found out about it.
type part struct {
	*Part
	inputs []input
	with   *input // a step's second input
	read   bool   // something reads it
	output *stream
	row    *expr.Type // of a source's records, where a schema gives it

}

// checker is one run of the checks. It changes nothing in the draft.
type checker struct {
	draft  *Draft
	report *diag.List

	sources, steps, sinks []*part
	byName                map[string]*part
	ordered               []*part // the steps, each after those that it reads
}

// Build checks a draft, and returns its graph, which is not yet cut into segments. It returns nil if report then has
// any error. It may be called once for a draft.
func Build(d *Draft, report *diag.List) *graph.Graph {
	c := run(d, nil, report)
	if len(report.Errors()) > 0 {
		return nil
	}
	return c.build()
}

// WithSchemas returns the errors that a valid draft would have if those of its sources that name no schema had these,
// which are given by the name of the source.
func WithSchemas(d *Draft, schemas map[string]format.Schema) []diag.Diagnostic {
	var report diag.List
	run(d, schemas, &report)
	return report.Errors()
}

func run(d *Draft, schemas map[string]format.Schema, report *diag.List) *checker {
	c := &checker{draft: d, report: report, byName: map[string]*part{}}
	c.sources = c.track(d.Sources)
	c.steps = c.track(d.Steps)
	c.sinks = c.track(d.Sinks)
	for _, pt := range c.sources {
		pt.row = rowOf(cmp.Or(pt.Schema, schemas[pt.Source.Name]), pt.Wrapped)
	}
	c.checkTopics()
	c.link()
	c.ordered = c.order()
	c.checkTables()
	c.follow()
	return c
}

func (c *checker) track(declared []*Part) (parts []*part) {
	for _, d := range declared {
		pt := &part{Part: d, read: d.lookedUp}
		if c.draft.byName[d.name] == d {
			c.byName[d.name] = pt
		}
		parts = append(parts, pt)
	}
	return parts
}

// build fills the graph from parts in which nothing is wrong.
func (c *checker) build() *graph.Graph {
	g := c.draft.Graph
	for _, pt := range c.sources {
		pt.Source.LookedUp = pt.lookedUp
		if pt.IsTable() && !c.readBySteps(pt) {
			pt.Source.Time = nil
			pt.Source.KeyedBy = nil
			pt.Source.Advance = false
		}
		g.Sources = append(g.Sources, pt.Source)
	}
	for _, pt := range c.ordered {
		pt.Node.Outputs = make([][]graph.Edge, max(1, len(pt.Node.Traits.Branches)))
		pt.Node.RevealedDefinition = g.Secrets.Revealed(pt.Node.Traits.Definition)
		g.Nodes = append(g.Nodes, pt.Node)
		connect(pt)
	}
	for _, pt := range c.sinks {
		g.Sinks = append(g.Sinks, pt.Sink)
		connect(pt)
	}
	return g
}

func connect(reader *part) {
	for i, in := range reader.inputs {
		edge := graph.Edge{Node: reader.Node, Sink: reader.Sink}
		if len(reader.inputs) > 1 {
			edge.Merge = i + 1
		}
		in.attach(edge)
	}
	if reader.with != nil {
		reader.with.attach(graph.Edge{Node: reader.Node, With: true})
	}
}

func (in input) attach(edge graph.Edge) {
	if source := in.part.Source; source != nil {
		source.Readers = append(source.Readers, edge)
	} else {
		outputs := in.part.Node.Outputs
		outputs[in.branch] = append(outputs[in.branch], edge)
	}
}
