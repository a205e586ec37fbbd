// Package parse turns a topology file into a checked graph that is not yet cut into segments. It does no I/O of
// its own, and knows kinds of step only through step.Kind and step.Traits.
//
// One mistake gets one message. So a part that could not be read is kept, as one about which nothing is known: it
// may have any field and any branch, and whatever refers to it is let be.
package parse

import (
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

// Limits on a topology. They bound the passes that are quadratic in its size.
const (
	maxParts  = 5000  // of sources, of steps and of sinks
	maxInputs = 20000 // of all steps and sinks together
)

var fileOptions = []spec.Option{
	{Name: "version", Type: spec.Int, Default: "1", Doc: "the version of the file format"},
	{Name: "name", Type: spec.Text, Required: true, Doc: "the name of the consumer group, and the prefix of internal topics"},
	{Name: "sources", Type: spec.NamedKeys, Required: true, Options: sourceOptions, Doc: "the topics to read, by name"},
	{Name: "steps", Type: spec.ListOfKeys, Doc: "what is done to the records"},
	{Name: "sinks", Type: spec.ListOfKeys, Required: true, Options: sinkOptions, Doc: "a list of the topics to write"},
	{Name: "shards", Type: spec.Int, Doc: "the number of parts into which keyed state is split"},
	{Name: "on_error", Type: spec.Enum, Default: "dead_letter", Values: errorPolicies, Doc: "what becomes of a record that fails"},
	{Name: "tests", Type: spec.ListOfKeys, Options: testOptions, Doc: "what weir test runs"},
}

var (
	errorPolicies = []string{"dead_letter", "skip", "stop"}
	onError       = map[string]graph.OnError{"dead_letter": graph.DeadLetter, "skip": graph.Skip, "stop": graph.Stop}
)

// part is a source, a step or a sink, with the places in the file at which it may need an error.
type part struct {
	source *graph.Source
	node   *graph.Node
	sink   *graph.Sink

	name  string    // by which from refers to it; empty where it has none
	label string    // what messages call it
	at    spec.Node // its start
	kind  spec.Node // a step's key that names its kind
	body  spec.Node // what stands under that key, or a sink's schema
	topic spec.Node
	from  spec.Node

	unknown bool         // it could not be read well enough to say what it gives
	reads   []*expr.Expr // what it evaluates on incoming records
	inputs  []input
	with    *input // a step's second input
	read    bool
	output  *stream
	row     *expr.Type // of a source's records, where a schema gives it
}

// World is what a file can refer to outside itself.
type World struct {
	LookupEnv func(name string) (string, bool)
	// ReadFile returns a file that the topology names, of which more than MaxSchemaBytes+1 are never needed.
	ReadFile func(path string) ([]byte, error)
	// ReadSecret returns the value of secret(name).
	ReadSecret func(name string) (string, error)
	// Written has, by source, the schema to check against where the file names none.
	Written map[string]format.Schema
}

type parser struct {
	World
	file    *spec.File
	kinds   []step.Kind
	graph   *graph.Graph
	schemas map[schemaPath]schemaFile

	sources, steps, sinks []*part
	byName                map[string]*part
	names                 []string
	inputs                int
	innerIDs              map[string]bool

	// lostName says that a name could not be read, so one that is not found may be no mistake.
	lostName bool
}

// Parse returns the graph that text describes and its warnings, or else no graph and all that is wrong with it.
func Parse(text []byte, kinds []step.Kind, world World) (*graph.Graph, []spec.Diagnostic) {
	file := spec.Read(text)
	p := &parser{
		file: file, kinds: kinds, World: world, schemas: map[schemaPath]schemaFile{},
		graph: &graph.Graph{Fields: file.Fields, Secrets: file.Secrets}, byName: map[string]*part{}, innerIDs: map[string]bool{},
	}
	top := file.Root().Mapping(fileOptions)
	p.readSettings(top)
	p.readSources(top.Get("sources"))
	p.readSteps(top.Get("steps"))
	p.readSinks(top.Get("sinks"))
	p.checkTopics(top.Get("name"))
	p.readTests(top.Get("tests"))
	p.link()
	ordered := p.order()
	p.follow(ordered)
	if wrong := file.Diagnostics(); len(wrong) > 0 {
		return nil, wrong
	}
	p.build(ordered)
	return p.graph, file.Warnings()
}

func (p *parser) readSettings(top spec.Mapping) {
	top.Get("version").Enum("1")
	p.graph.Name = p.readName(top.Get("name"))
	p.file.Secrets.Salt = p.graph.Name
	p.file.Secrets.Read = p.ReadSecret
	p.graph.Shards, _ = top.Get("shards").Int(1, graph.MostShards)
	policy, _ := top.Get("on_error").Enum(errorPolicies...)
	p.graph.OnError = onError[policy]
}

// sound runs read, and reports whether it met no fault.
func (p *parser) sound(read func()) bool {
	before := p.file.Faults()
	read()
	return p.file.Faults() == before
}

// items returns the entries of steps or sinks, or false where they cannot be read.
func (p *parser) items(n spec.Node, example string) (items []spec.Node, ok bool) {
	ok = p.sound(func() {
		if items = n.List("a list, each entry after a dash, as in " + example); len(items) > maxParts {
			items[maxParts].Errorf("this entry passes the limit of %d; split the topology", maxParts)
			items = nil
		}
	})
	return items, ok
}

// declare makes a part known by the name that n holds.
func (p *parser) declare(pt *part, name string, n spec.Node) {
	if first, taken := p.byName[name]; taken {
		n.Errorf("%q already names a source or step, on line %d; choose another id", name, first.at.Line())
		p.lostName, first.unknown = true, true
		return
	}
	if p.innerIDs[name] {
		n.Errorf("%q already names a step inside a loop; choose another id", name)
	}
	pt.name, p.byName[name], p.names = name, pt, append(p.names, name)
}

// build fills the graph from parts in which nothing is wrong.
func (p *parser) build(ordered []*part) {
	g := p.graph
	for _, pt := range p.sources {
		g.Sources = append(g.Sources, pt.source)
	}
	for _, pt := range ordered {
		pt.node.Outputs = make([][]graph.Edge, max(1, len(pt.node.Traits.Branches)))
		pt.node.RevealedDefinition = g.Secrets.Revealed(pt.node.Traits.Definition)
		g.Nodes = append(g.Nodes, pt.node)
		connect(pt)
	}
	for _, pt := range p.sinks {
		g.Sinks = append(g.Sinks, pt.sink)
		connect(pt)
	}
}

func connect(reader *part) {
	for i, in := range reader.inputs {
		edge := graph.Edge{Node: reader.node, Sink: reader.sink}
		if len(reader.inputs) > 1 {
			edge.Merge = i + 1
		}
		in.attach(edge)
	}
	if reader.with != nil {
		reader.with.attach(graph.Edge{Node: reader.node, With: true})
	}
}

func (in input) attach(edge graph.Edge) {
	if source := in.part.source; source != nil {
		source.Readers = append(source.Readers, edge)
	} else {
		outputs := in.part.node.Outputs
		outputs[in.branch] = append(outputs[in.branch], edge)
	}
}
