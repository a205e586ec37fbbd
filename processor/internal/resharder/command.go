// Package resharder starts, watches and finishes a reshard, for `weir reshard` and for the instances.
//
// The manifest is the truth about shard counts, so a reshard goes on whoever crashes:
//
//  1. [Command.Begin] or [BeginAuto] adds partitions, and records the target in the manifest.
//  2. Each instance reads the manifest, and its tasks move the slots of one shuffle by the protocol of package reshard.
//  3. The owner of that shuffle's first shard calls [Advance], which records that its state has been copied. Later it
//     records that the next shuffle moves, or that all have.
package resharder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/topics"
)

// Progress is processor.Resharding, which documents the fields.
type Progress struct {
	From, To int
	Slots    int
	Moves    []SegmentMove
	Staying  []string
	UnderWay bool
	Stalled  bool
}

// SegmentMove is one segment's part of a Progress.
type SegmentMove struct {
	Steps       []string
	Bytes, Sent int64
	SlotsSent   int
	Waiting     int64
	Done        bool
}

const (
	// reshardInterval is how often Reshard looks how far the instances have come.
	reshardInterval = 200 * time.Millisecond
	// manifestTimeout bounds one read of the meta topic, which would wait for ever for one that has been deleted.
	manifestTimeout = 4 * time.Second
)

// Command is a reshard as the command sees it.
type Command struct {
	*topics.Deployed
	cluster  *cluster.Cluster
	target   int32
	sharding reshard.Sharding // as last read
	state    Progress
}

// Prepare works out what a reshard to target would move, or says why there can be none. It changes nothing.
func Prepare(ctx context.Context, c *cluster.Cluster, g *graph.Graph, target int32) (*Command, error) {
	cmd := &Command{cluster: c, target: target}
	return cmd, cmd.inspect(ctx, g)
}

// Begin records the reshard, which the instances then carry out.
func (cmd *Command) Begin(ctx context.Context) error {
	return begin(ctx, cmd.cluster, cmd.Deployed, cmd.target)
}

func (cmd *Command) inspect(ctx context.Context, g *graph.Graph) (err error) {
	cmd.Deployed, err = topics.FindDeployed(ctx, cmd.cluster, g)
	if err != nil {
		return err
	}
	if err := checkTarget(cmd.Deployed, cmd.target); err != nil {
		return err
	}
	cmd.sharding = cmd.Manifest.Sharding
	has, loses := reshard.Move{From: cmd.sharding.Shards, To: cmd.target}.Leaving()
	cmd.state = Progress{From: int(cmd.sharding.Shards), To: int(cmd.target), UnderWay: cmd.sharding.Target != 0}
	for _, slots := range loses {
		cmd.state.Slots += slots
	}
	for _, segment := range cmd.Graph.Segments {
		var steps []string
		for _, node := range segment.Stores {
			steps = append(steps, node.ID)
		}
		if segment.Head == nil {
			cmd.state.Staying = append(cmd.state.Staying, steps...)
			continue
		}
		commits, err := cmd.commits(ctx, segment)
		if err != nil {
			return err
		}
		move := SegmentMove{Steps: steps}
		for n := range has {
			move.Bytes += commits[n].Bytes * int64(loses[n]) / int64(has[n])
		}
		cmd.state.Moves = append(cmd.state.Moves, move)
	}
	return cmd.refresh(ctx)
}

// commits returns those of all the shards that take part.
func (cmd *Command) commits(ctx context.Context, segment *graph.Segment) ([]groupview.Commit, error) {
	topic := cmd.Graph.InputTopic(segment)
	all := make([]groupview.Commit, max(cmd.state.From, cmd.state.To))
	tasks := int32(cmd.state.From)
	if cmd.sharding.Epoch > cmd.Manifest.Epoch || cmd.sharding.Target != 0 { // until then the new partitions may not exist
		tasks = int32(len(all))
	}
	found, err := groupview.Reader{Cluster: cmd.cluster, Group: cmd.Graph.Name}.Read(ctx, group.Segment{Topic: topic, Tasks: tasks})
	for at, c := range found {
		all[at.Number] = c
	}
	return all, err
}

// Done reports whether the target is reached. That holds also where a further reshard has begun since, which it can only do from this one's count.
func (cmd *Command) Done() bool {
	return cmd.sharding.Shards == cmd.target || cmd.sharding.Epoch > cmd.Manifest.Epoch && cmd.sharding.Target != cmd.target
}

// refresh brings the moves up to date.
func (cmd *Command) refresh(ctx context.Context) error {
	for i, segment := range topics.Shuffles(cmd.Graph) {
		topic := cmd.Graph.InputTopic(segment)
		move := &cmd.state.Moves[i]
		current, moving := cmd.sharding.Move(topic)
		done := cmd.Done() || cmd.sharding.Count(topic) == cmd.target
		if move.Done || !moving && !done || cmd.state.From == cmd.state.To {
			continue
		}
		commits, err := cmd.commits(ctx, segment)
		if err != nil {
			return err
		}
		move.Sent = 0
		move.SlotsSent = 0
		move.Waiting = 0
		move.Done = done
		for _, c := range commits {
			if done || c.Moving.Epoch == current.Epoch {
				move.Sent = move.Sent + c.Moving.Bytes
				move.SlotsSent = move.SlotsSent + c.Moving.Slots
				move.Waiting = move.Waiting + c.Moving.Waiting
			}
		}
	}
	return nil
}

// Progress returns how far the reshard had come when it was last polled.
func (cmd *Command) Progress() Progress {
	state := cmd.state
	state.Moves = append([]SegmentMove(nil), state.Moves...)
	return state
}

// Wait polls until the reshard is done, and calls report after each poll.
func (cmd *Command) Wait(ctx context.Context, report func(Progress)) error {
	watch := topics.Watch{Meta: cmd.Meta}
	tick := time.NewTicker(reshardInterval)
	defer tick.Stop()
	for !cmd.Done() {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return fmt.Errorf("stopped waiting (%w); the instances go on with the reshard, and the same command waits for it again", ctx.Err())
		}
		stalled := cmd.state.Stalled
		err := cmd.poll(ctx, &watch)
		if stalled || err != nil { // only a stopped topology can be reset
			err = cmp.Or(cmd.CheckKept(ctx, cmd.cluster), err)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		report(cmd.Progress())
	}
	return nil
}

func (cmd *Command) poll(ctx context.Context, watch *topics.Watch) error {
	bounded, cancel := context.WithTimeout(ctx, manifestTimeout)
	defer cancel()
	sharding, err := watch.Poll(bounded, cmd.cluster)
	if err != nil {
		return cmp.Or(bounded.Err(), err)
	}
	if sharding.Epoch > cmd.sharding.Epoch {
		cmd.sharding = sharding
	}
	if err := cmd.refresh(ctx); err != nil {
		return err
	}
	cmd.state.Stalled, err = group.Empty(ctx, cmd.cluster, cmd.Graph.Name)
	return err
}
