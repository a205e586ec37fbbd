// Package processor runs a plan against Kafka, exactly-once, as one instance of a consumer group.
//
// [Run] is that instance. The other functions are the weir commands that act from outside: [Inspect] is status,
// [CheckSchemas] and [CheckDeployment] are check, and [Reshard], [Reset] and [Test] have their commands' names.
//
// This package is the loop and the wiring; its parts are in internal. It may import any package of weir but cmd.
package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/statedir"
	"github.com/weirstream/weir/statestore"
	"github.com/weirstream/weir/topology"
)

// maxWipes is how often a damaged state directory is rebuilt before the disk is held to be at fault.
const maxWipes = 3

// Run runs one instance until ctx ends, and then hands its tasks over and returns nil. With Config.UntilEnd it returns
// nil at the end of the input, and an error if ctx ends first.
//
// A broker or registry that goes down is waited for. Whatever Run returns, nothing is lost or repeated by running again.
//
// A full or failing disk under Config.StateDir ends the whole process with status 1, since the store cannot go on or be
// closed. That too loses nothing. The cause goes to Config.Logger, or to the default logger where there is none.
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
	defer showLeaving(live.From(ctx), false)
	for wipes := 0; ; wipes++ {
		err := runOnce(ctx, g, config, dir)
		for errors.Is(err, errStaleTable) {
			config.Logger.Info("starting again, to read a global table anew", "why", err)
			err = runOnce(ctx, g, config, dir)
		}
		if !errors.Is(err, statestore.ErrDamaged) || wipes == maxWipes {
			return cmp.Or(cluster.Refusal(err), err)
		}
		config.Logger.Warn("deleting the local copy of state, to restore it from the changelogs", "error", err)
		if err := dir.WipeDatabase(); err != nil {
			return fmt.Errorf("deleting damaged state: %w", err)
		}
	}
}

var errCutShort = errors.New("stopped before the end of the input; run again to go on from here")

func runOnce(ctx context.Context, g *graph.Graph, config Config, dir *statedir.Dir) (err error) {
	in := &instance{Config: config, graph: g, dir: dir, board: live.From(ctx)}
	in.showStart(live.Starting)
	defer func() { err = errors.Join(err, in.close()) }()
	if in.cluster, err = cluster.Connect(ctx, config.access(), config.Logger); err == nil {
		err = in.open(ctx)
	}
	switch {
	case err == nil:
		err = in.loop(ctx)
		in.show()
		showLeaving(in.board, true)
	case ctx.Err() != nil:
		err = nil
	}
	if err == nil && config.UntilEnd && !in.finished {
		return errCutShort
	}
	return err
}
