package processor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/compaction"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/processor/internal/topics"
)

func (in *instance) partition(h *holding) group.Partition {
	return group.Partition{Topic: in.graph.InputTopic(h.segment), Number: h.id.Partition}
}

// load finds where a task's last owner left it, brings its state to that point, and has the loop run it from there.
func (in *instance) load(h *holding) {
	at, input := in.partition(h), in.layout.Input(in.graph, h.segment)
	note, started := in.layout.Meta[topics.StartedKey(input, at.Number)]
	missedDeletes := h.missedDeletes
	h.missedDeletes = false
	history := in.layout.Meta.History(input)
	lookups, known, granted := in.lookupsOf(h.segment), in.setup.Sharding.Epoch, in.grant.Epoch()
	in.start(h, func(ctx context.Context) (func() error, error) {
		found, err := group.Offsets(ctx, in.cluster, in.graph.Name, []group.Partition{at}, true)
		if err != nil {
			return nil, err
		}
		if err := dropStaleOffset(found, at, history, started); err != nil {
			return nil, err
		}
		committed, resumed := found[at]
		founder := in.founder(h) && (resumed || !history.Recreated())
		mark, err := readBookmark(at, committed.Metadata)
		switch {
		case err != nil:
			return nil, err
		case !resumed && started && h.segment.Source != nil:
			return nil, topics.LostOffsets(in.graph.Name, topics.LostOffset{Partition: at, Started: note})
		case !resumed:
			if committed.Offset, err = in.firstOffset(ctx, h, history); err != nil {
				return nil, err
			}
			if founder {
				mark.Floor = record.NoTime
			}
			if lookups != 0 {
				mark.Table.Pass = compaction.FirstPass(time.Now())
			}
		case lookups != 0 && (lookups != mark.Lookups || missedDeletes):
			if err := in.rereadTable(ctx, h, &committed.Offset, &mark, lookups != mark.Lookups); err != nil {
				return nil, err
			}
		case !founder: // an edit may have made it feed a shuffle that has gone on without it
			mark.Floor = task.UnknownFloor
		}
		if mark.Heard == 0 {
			mark.Heard = time.Now().UnixMilli()
		}
		err = h.replica.Load(ctx, mark.Commit)
		if errors.Is(err, topics.ErrStateLost) && hasNewerCommit(ctx, in.cluster, in.graph.Name, at, committed) {
			return func() error {
				in.load(h)
				return nil
			}, nil
		}
		if err != nil {
			return nil, err
		}
		if h.segment.Head != nil && committed.Metadata == "" { // the offset has expired, or was set by hand
			if offset, stored := task.StoredOffset(h.replica.Shards()[0], at.Topic); stored {
				committed.Offset = offset
				mark.Floor = task.UnknownFloor
			}
		}
		// A partition that was added can be younger than the list of those whose markers a reshard waits for.
		var sharding reshard.Sharding
		if known < max(granted, mark.Epoch) || !resumed && h.segment.Source != nil && !founder {
			if sharding, err = (&topics.Watch{Meta: in.layout.MetaTopic}).Poll(ctx, in.cluster); err != nil {
				return nil, err
			}
		}
		return func() error {
			in.adopt(sharding)
			return in.run(h, resumePosition(found[at], committed.Offset), mark.Position)
		}, nil
	})
}

// hasNewerCommit reports whether another owner has committed since read was. That happens while an instance is frozen,
// and compaction may then have rightly removed the changelog record that the older commit names.
func hasNewerCommit(ctx context.Context, c *cluster.Cluster, name string, at group.Partition, read group.Committed) bool {
	found, err := group.Offsets(ctx, c, name, []group.Partition{at}, true)
	return err == nil && found[at].Metadata != read.Metadata
}

// firstOffset applies the source's start, except to a partition that was added later or a topic that was recreated. Those
// hold only new records.
func (in *instance) firstOffset(ctx context.Context, h *holding, history topics.History) (int64, error) {
	at, start := in.partition(h), graph.Earliest
	if h.segment.Source != nil && at.Number < in.layout.Manifest.Sources[at.Topic] && !history.Recreated() {
		start = h.segment.Source.Start
	}
	return in.cluster.StableOffset(ctx, int64(start), at.Topic, at.Number)
}

// founder reports whether every shuffle that a task feeds has waited for it from the start.
func (in *instance) founder(h *holding) bool {
	at := in.partition(h)
	return !slices.ContainsFunc(h.segment.Feeds, func(node *graph.Node) bool {
		return at.Number >= in.layout.Manifest.Stores[node.ID].Founders[at.Topic]
	})
}

// run starts a loaded task. Its first batch is committed even if empty, which pins a start of `latest`.
func (in *instance) run(h *holding, from fetch.Position, at task.Position) error {
	t, err := task.New(in.setup, h.segment, h.id.Partition, h.replica.Shards(), at)
	if err != nil {
		return err
	}
	if h.gained {
		t.DoubtIdleness()
		h.gained = false
	}
	r := &running{
		holding: h, task: t, checkBytes: checkBytes(h.segment), spending: spending{since: time.Now()},
		cursor: cursor{input: in.layout.Input(in.graph, h.segment), offset: from.Offset, epoch: from.Epoch, committed: from.Offset, fresh: true},
	}
	if r.schemas = in.view(h.segment.Source, in.wake); r.schemas != nil {
		t.Consult(r.schemas)
	}
	r.stream = in.input.Resume(r.input, h.id.Partition, from, in.wake)
	in.restage(r, in.restingStages(h.segment))
	h.running, in.running = r, append(in.running, r)
	in.observed.taskStarted(h, from.Offset)
	in.nudge()
	return nil
}

// halt stops running a task, if it does.
func (in *instance) halt(h *holding) {
	if r := h.running; r != nil {
		r.stream.Close()
		h.running, in.running = nil, slices.DeleteFunc(in.running, func(other *running) bool { return other == r })
	}
}
