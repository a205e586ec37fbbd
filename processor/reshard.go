package processor

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/resharder"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/topology"
)

// ReshardOptions says what Reshard does.
type ReshardOptions struct {
	// Shards is the count to go to, from 1 to 1,024.
	Shards int
	// DryRun stops after the first report.
	DryRun bool
	// Report, unless it is nil, is called with the cost before anything changes, then several times a second, and last
	// when all is done.
	Report func(Resharding)
}

// Resharding is what a change of the shard count moves, and how far it has come.
type Resharding struct {
	// From and To are shard counts.
	From, To int
	// Slots is how many of each segment's 16,384 slots move.
	Slots int
	// Moves has one entry for each segment behind a shuffle, in the order in which they move.
	Moves []SegmentMove
	// Staying lists the steps under keyed_by, whose state follows their source's partitions.
	Staying []string
	// UnderWay says that an earlier call began it.
	UnderWay bool
	// Stalled says that no instance is running, so nothing moves until one starts.
	Stalled bool
}

// SegmentMove is one segment's part of a Resharding.
type SegmentMove struct {
	// Steps lists those with state, which move together.
	Steps []string
	// Bytes is the share of its state on disk that moves, and Sent what has been sent, before compression.
	Bytes, Sent int64
	// SlotsSent counts those that are with their new shards, and Waiting the rows that wait there for state.
	SlotsSent int
	Waiting   int64
	// Done says that the segment runs on the new count.
	Done bool
}

// Reshard has the running instances of a topology change its shard count, and returns when they have. They go on
// if ctx ends first, and a further call with that count waits for them again.
func Reshard(ctx context.Context, plan *topology.Plan, config Config, options ReshardOptions) error {
	if options.Shards < 1 || options.Shards > shuffle.MostShards {
		return fmt.Errorf("the shard count must be from 1 to %d, not %d", shuffle.MostShards, options.Shards)
	}
	if err := graph.Sealed(*plan).Open().NeedsSecrets(); err != nil {
		return err
	}
	report := func(p resharder.Progress) {
		if options.Report != nil {
			options.Report(reshardingOf(p))
		}
	}
	begin, cancel := context.WithTimeout(ctx, 2*inspectTimeout) // a killed call may have left a transaction open
	defer cancel()
	return config.visit(begin, func(c *cluster.Cluster) error {
		command, err := resharder.Prepare(begin, c, graph.Sealed(*plan).Open(), int32(options.Shards))
		if err != nil {
			return err
		}
		report(command.Progress())
		if options.DryRun || command.Done() {
			return nil
		}
		if err := command.Begin(begin); err != nil {
			return err
		}
		return command.Wait(ctx, report)
	})
}

func reshardingOf(p resharder.Progress) Resharding {
	r := Resharding{From: p.From, To: p.To, Slots: p.Slots, Staying: p.Staying, UnderWay: p.UnderWay, Stalled: p.Stalled}
	for _, move := range p.Moves {
		r.Moves = append(r.Moves, SegmentMove(move))
	}
	return r
}
