package simulation

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/resharder"
)

var reshardPhases = []reshard.Phase{reshard.Copying, reshard.Copied, reshard.HandingOver, reshard.Deleting}

func sawCrashIn(phase reshard.Phase) string { return "a shard crashed in the phase: " + string(phase) }

// reshard begins a reshard, as `weir reshard` does, and leaves it to the instances under the faults that follow.
func (w *world) reshard(ctx context.Context) bool {
	target := pick[int32](w, 1, 3, 4)
	c, err := cluster.Connect(ctx, cluster.Access{Brokers: w.kafka.ListenAddrs(), Dial: w.user.dial}, w.log)
	if err != nil {
		w.finish(err)
		return false
	}
	defer c.Close()
	command, err := resharder.Prepare(ctx, c, w.openGraph(), target)
	if err == nil && command.Done() {
		return false
	}
	if err == nil {
		err = command.Begin(ctx)
	}
	if err == nil {
		w.target = target
	}
	w.log.Info("RESHARD", "to", target, "refusal", err) // as while another is under way
	return err == nil
}

// crashInReshard begins a reshard, and kills the first instance that has a shard in some phase of it.
func (w *world) crashInReshard(ctx context.Context) bool {
	client, err := w.connect()
	if err != nil {
		w.finish(err)
		return false
	}
	defer client.Close()
	phase := pick(w, reshardPhases...)
	keepDisk := pick(w, true, false)
	w.reshard(ctx)
	for began := time.Now(); w.target != 0 && time.Since(began) < time.Second; time.Sleep(5 * time.Millisecond) {
		offsets, _ := kadm.NewClient(client).FetchOffsets(ctx, w.openGraph().Name) // it is asked again
		for _, o := range offsets.Sorted() {
			at := group.Partition{Topic: o.Topic, Number: o.Partition}
			if metadata, err := groupview.ParseMetadata(at, o.Metadata); err != nil || metadata.Moving.Phase != phase {
				continue
			}
			if owner := w.ownerOf(at); owner != nil {
				w.seen[sawCrashIn(phase)]++
				w.replace(ctx, w.kill(owner, keepDisk))
				return true
			}
		}
	}
	return false
}

// ownerOf returns the instance that last showed itself running the task of a partition, or nil.
func (w *world) ownerOf(at group.Partition) *instance {
	g := w.openGraph()
	segment := g.Segments[slices.IndexFunc(g.Segments, func(s *graph.Segment) bool { return g.InputTopic(s) == at.Topic })]
	for _, in := range w.staying {
		for _, t := range in.board.Snapshot().Tasks {
			if t.Segment == segment.Name && t.Partition == at.Number && t.Role == live.RoleRunning {
				return in
			}
		}
	}
	return nil
}
