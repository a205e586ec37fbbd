// Package steps holds the table of step kinds, and the stateless kinds themselves. It imports step, spec, expr,
// record and the keyed kinds in its folders, and knows nothing of Kafka or of the graph.
//
// To add a kind, declare a step.Kind and list it in [Kinds]. A stateless kind is a file here, like filter.go. A kind
// with state implements step.Keyed in a folder of its own, like dedupe. CONTRIBUTING.md has the rest.
package steps

import (
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/aggregate"
	"github.com/weirstream/weir/internal/steps/changes"
	"github.com/weirstream/weir/internal/steps/dedupe"
	"github.com/weirstream/weir/internal/steps/join"
	"github.com/weirstream/weir/internal/steps/lookup"
	"github.com/weirstream/weir/internal/steps/loop"
	"github.com/weirstream/weir/internal/steps/match"
	"github.com/weirstream/weir/internal/steps/top"
	"github.com/weirstream/weir/internal/steps/use"
	"github.com/weirstream/weir/topology/operator"
)

// Kinds returns every kind of step, in the order of docs/steps.md. operators are the Go operators that a `use` step may name.
func Kinds(operators ...operator.Definition) []step.Kind {
	return []step.Kind{
		filterKind, selectKind, setKind, dropFieldsKind, explodeKind, routeKind, loop.Kind, lookup.Kind,
		aggregate.Kind, dedupe.Kind, top.Kind, join.Kind, changes.Kind, match.Kind, use.Kind(operators),
	}
}
