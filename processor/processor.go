// Package processor runs a plan against Kafka, exactly-once, as one instance of a consumer group.
//
// [Run] is that instance. The other functions are the weir commands that act from outside: [Inspect] is status,
// [CheckSchemas] and [CheckDeployment] are check, and [Reshard], [Reset] and [Test] have their commands' names.
//
// This package is the public API. The work is done in internal, whose runtime package is the loop. It may import any
// package of weir but cmd.
package processor

import (
	"context"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/runtime"
	"github.com/weirstream/weir/processor/internal/statedir"
	"github.com/weirstream/weir/topology"
)

// Run runs one instance until ctx ends, and then hands its tasks over and returns nil. With Config.UntilEnd it returns
// nil at the end of the input, and an error if ctx ends first.
//
// A broker or registry that goes down is waited for. Whatever Run returns, nothing is lost or repeated by running again.
//
// If the disk under Config.StateDir is full or failing, Run leaves the group, closes its files, and returns a
// [*statestore.WriteError] that names the directory and wraps the cause.
func Run(ctx context.Context, plan *topology.Plan, config Config) error {
	if err := config.Check(); err != nil {
		return err
	}
	config.Logger = config.logger()
	g := graph.Sealed(*plan).Open()
	if err := g.NeedsRegistry(); err != nil && config.Registry.URL == "" {
		return err
	}
	if err := g.NeedsSecrets(); err != nil {
		return err
	}
	dir, err := statedir.Open(config.StateDir, g.Name, config.Instance)
	if err != nil {
		return err
	}
	defer dir.Close()
	return runtime.Run(ctx, g, config.forRuntime(), dir, runtime.SystemEdge())
}
