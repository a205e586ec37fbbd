// Package runtime is the event loop of one instance: it gives tasks their turns, commits, and follows the group.
//
// One goroutine, the loop, owns everything here. Whatever may wait on the network for long is an async call, which hands
// the loop a function to call with its result. Workers run tasks only while the loop waits for them. The loop takes the
// time, its timers and its async calls from an [Edge].
//
// A turn is a short stretch of processing that the loop gives one task. A batch is one Kafka transaction. Start reading
// at loop.go, and then the comment of type commit. For a handoff, read the comment of package assignment, and then instance.apply.
package runtime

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
)

// maxWipes is how often a damaged state directory is rebuilt before the disk is held to be at fault.
const maxWipes = 3

// Run runs one instance as processor.Run describes. It starts the instance again where its state must be rebuilt.
func Run(ctx context.Context, g *graph.Graph, config Config, dir *statedir.Dir, edge Edge) error {
	defer showLeaving(live.From(ctx), false)
	wipes := 0
	for {
		err := runOnce(ctx, g, config, dir, edge)
		if failure, ok := errors.AsType[*statestore.WriteError](err); ok {
			return failure // alone, since each part that met it has reported it
		}
		if errors.Is(err, errStaleTable) {
			config.Logger.Info("starting again, to read a global table anew", "why", err)
			continue
		}
		if !errors.Is(err, statestore.ErrDamaged) || wipes == maxWipes {
			return cmp.Or(cluster.AuthorizationError(err), err)
		}
		wipes++
		config.Logger.Warn("deleting the local copy of state, to restore it from the changelogs", "error", err)
		if err := dir.WipeDatabase(); err != nil {
			return fmt.Errorf("deleting damaged state: %w", err)
		}
	}
}

var errCutShort = errors.New("stopped before the end of the input; run again to go on from here")

func runOnce(ctx context.Context, g *graph.Graph, config Config, dir *statedir.Dir, edge Edge) (err error) {
	in := newInstance(&env{Config: config, edge: edge, graph: g, dir: dir, board: live.From(ctx)})
	in.monitor.showStart(live.Starting)
	defer func() { err = errors.Join(err, in.close()) }()
	in.cluster, err = cluster.Connect(ctx, config.Access, config.Logger)
	if err == nil {
		err = in.open(ctx)
	}
	switch {
	case err == nil:
		err = in.loop(ctx)
		in.monitor.show()
		showLeaving(in.board, true)
	case ctx.Err() != nil:
		err = nil
	}
	if err == nil && config.UntilEnd && !in.finished {
		return errCutShort
	}
	return err
}
