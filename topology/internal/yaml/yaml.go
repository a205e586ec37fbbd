// Package yaml is the front end for topology files: it reads one into a check.Draft. It does no I/O of its own, and
// knows kinds of step only through step.Kind and step.Traits.
package yaml

import (
	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/topology/internal/check"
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

// World is what a file can refer to outside itself.
type World struct {
	LookupEnv func(name string) (string, bool)
	// ReadFile returns a file that the topology names, of which more than MaxSchemaBytes+1 are never needed.
	ReadFile func(path string) ([]byte, error)
	// ReadSecret returns the value of secret(name).
	ReadSecret func(name string) (string, error)
}

type parser struct {
	World
	file    *spec.File
	kinds   []step.Kind
	graph   *graph.Graph
	schemas map[schemaPath]schemaFile

	draft  *check.Draft
	inputs int // in all from lists so far
}

// Read returns what text declares, and a report of what is wrong with the way that it is written. Even then the draft
// is to be checked, so that one run finds every error.
func Read(text []byte, kinds []step.Kind, world World) (*check.Draft, *diag.List) {
	file := spec.Read(text)
	g := &graph.Graph{Fields: file.Fields, Secrets: file.Secrets}
	p := &parser{
		file: file, kinds: kinds, World: world, schemas: map[schemaPath]schemaFile{},
		graph: g, draft: &check.Draft{Graph: g, Spans: file.Spans},
	}
	top := file.Root().Mapping(fileOptions)
	p.readSettings(top)
	p.readSources(top.Get("sources"))
	p.readSteps(top.Get("steps"))
	p.readSinks(top.Get("sinks"))
	p.readTests(top.Get("tests"))
	return p.draft, file.Report
}

func (p *parser) readSettings(top spec.Mapping) {
	spec.ReadEnum(top.Get("version"), "1")
	p.graph.Name = p.readName(top.Get("name"))
	p.draft.NameAt = top.Get("name").At()
	p.file.Secrets.Salt = p.graph.Name
	p.file.Secrets.Read = p.ReadSecret
	p.graph.Shards, _ = spec.ReadInt(top.Get("shards"), 1, graph.MostShards)
	policy, _ := spec.ReadEnum(top.Get("on_error"), errorPolicies...)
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
		items = n.List("a list, each entry after a dash, as in " + example)
		if len(items) > maxParts {
			items[maxParts].Errorf("this entry passes the limit of %d; split the topology", maxParts)
			items = nil
		}
	})
	return items, ok
}
