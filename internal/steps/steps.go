// Package steps holds the table of step kinds, and the stateless kinds themselves. It imports step, spec, expr,
// record and the keyed kinds in its folders, and knows nothing of Kafka or of the graph.
package steps

import (
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/aggregate"
)

// Kinds returns every kind of step, in the order of the reference.
func Kinds() []step.Kind {
	return []step.Kind{filterKind, selectKind, setKind, dropFieldsKind, explodeKind, routeKind, aggregate.Kind}
}
