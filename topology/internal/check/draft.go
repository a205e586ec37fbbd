// Package check turns the sources, steps and sinks that a front end has declared into a graph. It resolves the names
// by which they read each other, and checks fields, types and update modes along the edges. It knows no syntax.
//
// One mistake gets one message. So a part that could not be read is kept, as one about which nothing is known: it
// may have any field and any branch, and whatever refers to it is not checked.
package check

import (
	"fmt"

	"github.com/weirstream/weir/internal/diag"
	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
)

// Draft is a topology as a front end has read it: parts that refer to each other by name, and their positions.
type Draft struct {
	// Graph has the settings, fields, secrets and tests. Build adds the parts.
	Graph  *graph.Graph
	NameAt diag.Position

	// Sources are all declared before the first step is.
	Sources, Steps, Sinks []*Part
	// Spans says where expressions are written.
	Spans map[*expr.Expr]*diag.Span
	// LostName says that a name could not be read, so one that is not found may be no mistake.
	LostName bool

	names    []string // in the order of declaring
	byName   map[string]*Part
	innerIDs map[string]bool
}

// Part is a source, a step or a sink: one of Source, Node and Sink is set.
type Part struct {
	Source *graph.Source
	Node   *graph.Node
	Sink   *graph.Sink

	// Label is what messages call it.
	Label string
	// Unknown says that it could not be read well enough to tell what it gives.
	Unknown bool
	// BadName says that a step's id has been reported as malformed.
	BadName bool
	// Reads lists the expressions that it evaluates on incoming records.
	Reads []*expr.Expr

	// From names the inputs of a step or sink. With none it reads the step before it, unless LostInput says that an
	// input was written and could not be read.
	From      []diag.Reference
	LostInput bool

	// Schema, unless nil, describes a source's values, which are change events if Wrapped.
	Schema  format.Schema
	Wrapped bool

	// ForSteps lists the options of a table that mean nothing to a lookup.
	ForSteps []diag.Reference

	StartAt diag.Position            // a source's `start`
	At      diag.Position            // its start
	KindAt  diag.Position            // where a step's kind is named
	BodyAt  diag.Position            // a step's options, or a sink's schema
	TopicAt diag.Position            // the topic, or the id after which a step's topics are named
	DropAt  map[string]diag.Position // the fields that a step drops, by name; BodyAt stands for any that is missing

	name     string // by which others refer to it; empty where it has none
	lookedUp bool   // a lookup names it as its table
}

// IsTable reports whether the part is a source that has `table`.
func (pt *Part) IsTable() bool { return pt.Source != nil && pt.Source.Table != graph.Stream }

// IsKeyed reports whether the part is a step that keeps state.
func (pt *Part) IsKeyed() bool {
	_, keyed := pt.Node.Step.(step.Keyed)
	return keyed
}

// Declare makes a source or step known by a name.
func (d *Draft) Declare(pt *Part, name diag.Reference, report *diag.List) {
	if first, taken := d.byName[name.Name]; taken {
		report.Errorf(name.At, "%q already names a source or step, on line %d; choose another id", name.Name, first.At.Line)
		d.LostName = true
		first.Unknown = true
		return
	}
	if d.innerIDs[name.Name] {
		report.Errorf(name.At, "%q already names a step inside a loop; choose another id", name.Name)
	}
	if d.byName == nil {
		d.byName = map[string]*Part{}
	}
	pt.name = name.Name
	d.byName[name.Name] = pt
	d.names = append(d.names, name.Name)
}

// DeclareInner reserves the id of a step inside a loop, which nothing can read.
func (d *Draft) DeclareInner(id string) error {
	if d.innerIDs[id] {
		return errTaken(id)
	}
	if d.innerIDs == nil {
		d.innerIDs = map[string]bool{}
	}
	d.innerIDs[id] = true
	if d.byName[id] != nil {
		return errTaken(id)
	}
	return nil
}

func errTaken(id string) error {
	return fmt.Errorf("%q already names a source or step; choose another id", id)
}

// SourceNames returns the names of the sources, for suggestions.
func (d *Draft) SourceNames() []string { return d.names[:min(len(d.Sources), len(d.names))] }

// Table returns the table that a lookup names. It gives false and no error where an earlier error is the cause.
func (d *Draft) Table(name string, report *diag.List) (_ step.Table, found bool, _ error) {
	pt := d.byName[name]
	if pt != nil {
		pt.lookedUp = true
	}
	switch {
	case pt == nil && d.LostName || pt != nil && pt.Unknown && !pt.IsTable():
		return step.Table{}, false, nil
	case pt == nil || pt.Source == nil:
		return step.Table{}, false, fmt.Errorf("table names %q, which is no source; %s", name, report.Suggest(name, d.SourceNames()))
	case !pt.IsTable():
		return step.Table{}, false, fmt.Errorf("%s is a stream; add table: true to it, or pair the two streams with join", pt.Label)
	}
	s := pt.Source
	return step.Table{Name: name, Global: s.Table == graph.Global, Indexed: s.Indexed(), Definition: s.TableDefinition()}, true, nil
}
