package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/topics"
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

const (
	// reshardInterval is how often Reshard looks how far the instances have come.
	reshardInterval = 200 * time.Millisecond
	// manifestPatience bounds one look at the meta topic, which would wait for ever for one that has been deleted.
	manifestPatience = 4 * time.Second
)

// Reshard has the running instances of a topology change its shard count, and returns when they have. They go on
// if ctx ends first, and a further call with that count waits for them again.
func Reshard(ctx context.Context, plan *topology.Plan, config Config, options ReshardOptions) error {
	if options.Shards < 1 || options.Shards > shuffle.MostShards {
		return fmt.Errorf("the shard count must be from 1 to %d, not %d", shuffle.MostShards, options.Shards)
	}
	if err := graph.Sealed(*plan).Open().NeedsSecrets(); err != nil {
		return err
	}
	if options.Report == nil {
		options.Report = func(Resharding) {}
	}
	begin, cancel := context.WithTimeout(ctx, 2*inspectTimeout) // a killed call may have left a transaction open
	defer cancel()
	return config.visit(begin, func(c *cluster.Cluster) error {
		f := &following{cluster: c, target: int32(options.Shards)}
		if err := f.survey(begin, graph.Sealed(*plan).Open()); err != nil {
			return err
		}
		if options.Report(f.report()); options.DryRun || f.done() {
			return nil
		}
		if err := topics.BeginReshard(begin, c, f.Deployed, f.target); err != nil {
			return err
		}
		return f.follow(ctx, options.Report)
	})
}

// following is a reshard as the command sees it.
type following struct {
	*topics.Deployed
	cluster  *cluster.Cluster
	target   int32
	sharding reshard.Sharding // as last read
	state    Resharding
}

func (f *following) survey(ctx context.Context, g *graph.Graph) (err error) {
	if f.Deployed, err = topics.FindDeployed(ctx, f.cluster, g); err != nil {
		return err
	}
	if err := f.CheckReshard(f.target); err != nil {
		return err
	}
	f.sharding = f.Manifest.Sharding
	has, loses := reshard.Move{From: f.sharding.Shards, To: f.target}.Leaving()
	f.state = Resharding{From: int(f.sharding.Shards), To: int(f.target), UnderWay: f.sharding.Target != 0}
	for _, slots := range loses {
		f.state.Slots += slots
	}
	for _, segment := range f.Graph.Segments {
		var steps []string
		for _, node := range segment.Stores {
			steps = append(steps, node.ID)
		}
		if segment.Head == nil {
			f.state.Staying = append(f.state.Staying, steps...)
			continue
		}
		commits, err := f.commits(ctx, segment)
		if err != nil {
			return err
		}
		move := SegmentMove{Steps: steps}
		for n := range has {
			move.Bytes += commits[n].Bytes * int64(loses[n]) / int64(has[n])
		}
		f.state.Moves = append(f.state.Moves, move)
	}
	return f.look(ctx)
}

// commits returns those of all the shards that take part.
func (f *following) commits(ctx context.Context, segment *graph.Segment) ([]commit, error) {
	topic, all := f.Graph.InputTopic(segment), make([]commit, max(f.state.From, f.state.To))
	tasks := int32(f.state.From)
	if f.sharding.Epoch > f.Manifest.Epoch || f.sharding.Target != 0 { // until then the new partitions may not exist
		tasks = int32(len(all))
	}
	found, err := readCommits(ctx, f.cluster, f.Graph.Name, []group.Segment{{Topic: topic, Tasks: tasks}})
	for at, c := range found {
		all[at.Number] = c
	}
	return all, err
}

// done holds also where a further reshard has begun since, which it can only do from this one's count.
func (f *following) done() bool {
	return f.sharding.Shards == f.target || f.sharding.Epoch > f.Manifest.Epoch && f.sharding.Target != f.target
}

// look brings the moves up to date.
func (f *following) look(ctx context.Context) error {
	for i, segment := range topics.Shuffles(f.Graph) {
		topic, move := f.Graph.InputTopic(segment), &f.state.Moves[i]
		_, moving := f.sharding.Move(topic)
		done := f.done() || f.sharding.Count(topic) == f.target
		if move.Done || !moving && !done || f.state.From == f.state.To {
			continue
		}
		commits, err := f.commits(ctx, segment)
		if err != nil {
			return err
		}
		move.Sent, move.SlotsSent, move.Waiting, move.Done = 0, 0, 0, done
		for _, c := range commits {
			if done || c.Moving.Epoch == f.sharding.Epoch {
				move.Sent, move.SlotsSent, move.Waiting = move.Sent+c.Moving.Bytes, move.SlotsSent+c.Moving.Slots, move.Waiting+c.Moving.Waiting
			}
		}
	}
	return nil
}

func (f *following) report() Resharding {
	state := f.state
	state.Moves = append([]SegmentMove(nil), state.Moves...)
	return state
}

func (f *following) follow(ctx context.Context, report func(Resharding)) error {
	watch, tick := topics.Watch{Meta: f.Meta}, time.NewTicker(reshardInterval)
	defer tick.Stop()
	for !f.done() {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return fmt.Errorf("stopped waiting (%w); the instances go on with the reshard, and the same command waits for it again", ctx.Err())
		}
		stalled := f.state.Stalled
		err := f.poll(ctx, &watch)
		if stalled || err != nil { // only a stopped topology can be reset
			err = cmp.Or(f.CheckKept(ctx, f.cluster), err)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		report(f.report())
	}
	return nil
}

func (f *following) poll(ctx context.Context, watch *topics.Watch) error {
	bounded, cancel := context.WithTimeout(ctx, manifestPatience)
	defer cancel()
	sharding, err := watch.Poll(bounded, f.cluster)
	if err != nil {
		return cmp.Or(bounded.Err(), err)
	}
	if sharding.Epoch > f.sharding.Epoch {
		f.sharding = sharding
	}
	if err := f.look(ctx); err != nil {
		return err
	}
	f.state.Stalled, err = group.Empty(ctx, f.cluster, f.Graph.Name)
	return err
}
