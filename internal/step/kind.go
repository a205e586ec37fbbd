package step

import "github.com/weirstream/weir/internal/spec"

// Kind declares a kind of step: the key that names it in a file, what may stand under that key, and how to read it.
type Kind struct {
	Name, Doc string
	// Type is the shape of what stands under Name.
	Type spec.Type
	// Options lists the keys under Name, where Type is spec.Keys. Parse hands them to spec.Node.Mapping.
	Options []spec.Option
	// Parse reads what stands under Name, and reports what is wrong through the node. It returns a Step even then,
	// of which only the type is looked at, so that a keyed step's missing id is reported in the same run.
	Parse func(spec.Node) Step
}
