// Package topology reads a topology file, checks it and plans it. It knows nothing of Kafka clients: the processor
// package runs a Plan. Of weir it may import only its own folders and internal.
package topology

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/steps"
	"github.com/weirstream/weir/topology/internal/check"
	"github.com/weirstream/weir/topology/internal/decompose"
	"github.com/weirstream/weir/topology/internal/render"
	"github.com/weirstream/weir/topology/internal/rewrite"
	"github.com/weirstream/weir/topology/internal/updating"
	"github.com/weirstream/weir/topology/internal/yaml"
	"github.com/weirstream/weir/topology/operator"
)

// Plan is a checked topology, ready to run. Only Load and Parse make one. It never changes, so goroutines may share it.
type Plan graph.Sealed

// Load reads and plans the topology in a file, whose `use` steps may name operators. The error for a wrong file is a
// Diagnostics.
func Load(path string, operators ...operator.Definition) (*Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the topology: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, spec.MaxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the topology: %w", err)
	}
	return Parse(path, text, operators...)
}

// Parse plans the topology in text, with ${VAR} and secrets taken from the environment. Files are found from the
// folder of name. The error is a Diagnostics, whose entries have name as their File.
func Parse(name string, text []byte, operators ...operator.Definition) (*Plan, error) {
	world := yaml.World{LookupEnv: os.LookupEnv, ReadFile: beside(name), ReadSecret: secretsBeside(name)}
	draft, report := yaml.Read(text, steps.Kinds(operators...), world)
	return newPlan(name, sha256.Sum256(text), draft, report)
}

// newPlan checks and plans what a front end has read from the file of that name.
func newPlan(name string, textDigest [32]byte, draft *check.Draft, report *diag.List) (*Plan, error) {
	g := check.Build(draft, report)
	if g == nil {
		return nil, inFile(name, report.Errors())
	}
	g.TextDigest = textDigest
	for _, d := range inFile(name, report.Warnings()) {
		g.Warnings = append(g.Warnings, d.String())
	}
	g.Recheck = func(schemas map[string]format.Schema) error {
		if wrong := check.WithSchemas(draft, schemas); len(wrong) > 0 {
			return inFile(name, wrong)
		}
		return nil
	}
	g.Replan = func(g *graph.Graph, typedKeys map[string]bool) *graph.Graph {
		again := rewrite.Replan(g, typedKeys)
		decompose.Plan(again)
		return again
	}
	updating.Plan(g)
	if wrong := check.TopicCollisions(draft); len(wrong) > 0 {
		return nil, inFile(name, wrong)
	}
	rewrite.Plan(g)
	decompose.Plan(g)
	plan := Plan(graph.Seal(g))
	return &plan, nil
}

func inFile(name string, found []diag.Diagnostic) Diagnostics {
	all := make(Diagnostics, len(found))
	for i, d := range found {
		all[i] = Diagnostic{File: name, Line: d.Line, Column: d.Column, Message: d.Message}
	}
	return all
}

// Name returns the topology's name, which is also that of its consumer group.
func (p *Plan) Name() string { return graph.Sealed(*p).Open().Name }

// Warnings returns what in the file is valid but probably a mistake, each as file:line:column: message.
func (p *Plan) Warnings() []string { return slices.Clone(graph.Sealed(*p).Open().Warnings) }

// RenderOptions says how a plan is shown.
type RenderOptions struct {
	// Format is "text" (the default), "json" or "mermaid".
	Format string
	// Each segment is planned as if Tasks of its tasks were busy, and had Cores free cores to themselves. Cores alone
	// means one task, and Tasks alone the cores of this process. With neither, tasks are fully fused.
	Cores, Tasks int
	// NoOptimize and the rest are those of processor.Config. Zero leaves each at its default.
	NoOptimize           bool
	StageRatio           float64
	MinStages, MaxStages int
}

// Render writes to w the graph as it was written and as it would run, with the reason for each rewrite, merge and cut.
func (p *Plan) Render(w io.Writer, o RenderOptions) error {
	if o.Cores == 0 && o.Tasks > 0 {
		o.Cores = runtime.GOMAXPROCS(0)
	}
	return render.Write(w, graph.Sealed(*p).Open(), render.Options(o))
}

// Diagnostic is one error in a topology file. Line and Column count from 1, and Column counts characters.
type Diagnostic struct {
	File         string
	Line, Column int
	Message      string
}

// String returns file:line:column: message.
func (d Diagnostic) String() string {
	return fmt.Sprintf("%s:%d:%d: %s", d.File, d.Line, d.Column, d.Message)
}

// Diagnostics is all that is wrong with a file, in the file's order.
type Diagnostics []Diagnostic

// Error returns one line for each diagnostic, as file:line:column: message.
func (ds Diagnostics) Error() string {
	lines := make([]string, len(ds))
	for i, d := range ds {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}
