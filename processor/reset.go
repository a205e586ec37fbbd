package processor

import (
	"context"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/admin"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/topology"
)

// ErrUnknownStep is in the error of a Reset whose Step is no stateful step of the plan or of the cluster.
var ErrUnknownStep = topics.ErrUnknownStep

// ResetOptions says what Reset deletes.
type ResetOptions struct {
	// Step is the id of the one step whose state goes. Empty means all state, and the offsets.
	Step string
	// Confirm is told what will be deleted, a line each, unless that is nothing. An error from it ends the reset
	// before it has begun. Nil agrees.
	Confirm func(doomed []string) error
}

// Reset deletes what a topology has stored on the cluster that config names, and refuses while instances run. It leaves
// sources, sinks and dead letters alone. If it is cut short, calling it again finishes the work.
func Reset(ctx context.Context, plan *topology.Plan, config Config, options ResetOptions) error {
	return config.visit(ctx, func(c *cluster.Cluster) error {
		return admin.Reset(ctx, c, graph.Sealed(*plan).Open(), options.Step, options.Confirm)
	})
}
