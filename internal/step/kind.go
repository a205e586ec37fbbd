package step

import "github.com/weirstream/weir/internal/spec"

// Kind declares a kind of step: the key that names it in a file, what may stand under that key, and how to read it.
//
// Parse only fills the kind's typed config, and hands that to its constructor. Another front end calls the constructor
// itself, and must enforce the conditions that the config states.
type Kind struct {
	Name, Doc string
	// Example is a step as a file would have it, and Notes is the rest of its section in the reference, in Markdown.
	Example, Notes string
	// Type is the shape of what stands under Name.
	Type spec.Type
	// Options lists the keys under Name, where Type is spec.Keys. Parse hands them to spec.Node.Mapping.
	Options []spec.Option
	// Siblings lists further keys of the step that stand beside Name. Parse finds them in Scope.Step.
	Siblings []spec.Option
	// Parse reads what stands under Name, and reports what is wrong through the node. It returns a Step even then,
	// of which only the type is looked at, so that a keyed step's missing id is reported in the same run.
	Parse func(spec.Node, Scope) Step
}

// Scope is the rest of the file, as a step that is being read may need it. It reports what is wrong through the node.
type Scope interface {
	// Step returns the whole mapping of the step.
	Step() spec.Mapping
	// Table returns the table that a node names.
	Table(spec.Node) (Table, bool)
	// Body reads a list of steps that run inside another. They are Stateless, and have no branches.
	Body(spec.Node) []Inner
}

// Table is a source that lookups read.
type Table struct {
	Name   string
	Global bool
	// Indexed says that its rows reach a lookup through a step that keeps them by their Kafka key.
	Indexed bool
	// Definition describes what its rows and their keys depend on.
	Definition string
}

// Inner is a step inside another.
type Inner struct {
	ID, Kind string
	Step     Stateless
}
