package yaml

import (
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

// Options returns the keys that a file may have, and those that a step may have, for the reference. A spec.ListOfKeys
// without Options of its own is a list of steps.
func Options(kinds []step.Kind) (ofFile, ofStep []spec.Option) {
	return fileOptions, stepOptions(kinds)
}
