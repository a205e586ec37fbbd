package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/compaction"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/processor/internal/topics"
)

// loader brings a task to its last commit. The work is done in async calls.
type loader struct {
	*env
	membership *membership
	resharding *resharding
	tasks      *taskSet
}

// loadRequest is what a load needs of the loop's state, copied before the async call begins.
type loadRequest struct {
	task    *localTask
	at      group.Partition
	history topics.History
	// started says that the meta topic knows of a commit in this partition, and startedRecord is its record of that.
	started       bool
	startedRecord []byte
	missedDeletes bool
	lookups, rows uint32 // see env.lookupsOf and env.rowsOf
	// The sharding epochs that the instance and its group know of. Reshards raise them. They are unrelated to the
	// membership epoch, and to Kafka's leader and producer epochs.
	knownEpoch, groupEpoch int64
}

// startPoint is where a task goes on from.
type startPoint struct {
	committed group.Committed // as it was read
	resumed   bool            // there was a committed offset
	awaited   bool            // the shuffles that the task feeds have never gone on without it
	offset    int64
	metadata  groupview.OffsetMetadata
}

// load finds where a task's last owner left it, brings its state to that point, and has the loop run it from there.
func (ld *loader) load(local *localTask) {
	input := ld.layout.Input(ld.graph, local.segment)
	req := loadRequest{
		task: local, at: ld.partition(local), history: ld.layout.Meta.History(input),
		missedDeletes: local.missedDeletes, lookups: ld.lookupsOf(local.segment), rows: ld.rowsOf(local.segment),
		knownEpoch: ld.setup.Sharding.Epoch, groupEpoch: ld.membership.assigned.Epoch(),
	}
	req.startedRecord, req.started = ld.layout.Meta[topics.StartedKey(input, req.at.Number)]
	local.missedDeletes = false
	local.loadedIn = ld.membership.assigned.MembershipEpoch
	ld.tasks.start(local, func(ctx context.Context) (func() error, error) { return ld.restore(ctx, req) })
}

// restore is the async call of a load.
func (ld *loader) restore(ctx context.Context, req loadRequest) (then func() error, err error) {
	local := req.task
	start, err := ld.findStart(ctx, req)
	if err != nil {
		return nil, err
	}
	err = local.replica.Load(ctx, start.metadata.Commit)
	doubtful := errors.Is(err, topics.ErrStateLost) || err == nil && stateIsAhead(req, start.offset)
	if doubtful && hasNewerCommit(ctx, ld.offsets(), req.at, start.committed) {
		return func() error {
			ld.tasks.execute(ld.tasks.roles.Reload(local.id))
			return nil
		}, nil
	}
	if err != nil {
		return nil, err
	}
	if local.segment.Head != nil && start.committed.Metadata == "" { // the offset has expired, or was set by hand
		if offset, stored := task.StoredOffset(local.replica.Shards()[0], req.at.Topic); stored {
			start.offset = offset
			start.metadata.Floor = task.UnknownFloor
		}
	}
	// A partition that was added can be younger than the list of those whose barriers a reshard waits for.
	added := !start.resumed && local.segment.Source != nil && !start.awaited
	var sharding reshard.Sharding
	if added || req.knownEpoch < max(req.groupEpoch, start.metadata.Epoch) {
		watch := topics.Watch{Meta: ld.layout.MetaTopic}
		sharding, err = watch.Poll(ctx, ld.cluster)
		if err != nil {
			return nil, err
		}
	}
	return func() error {
		ld.resharding.adopt(sharding)
		return ld.tasks.run(local, resumePosition(start.committed, start.offset), start.metadata.Position)
	}, nil
}

// findStart waits for a task's committed offset to be stable, and works out where the task goes on from.
func (ld *loader) findStart(ctx context.Context, req loadRequest) (start startPoint, err error) {
	local := req.task
	found, err := ld.offsets().ReadStable(ctx, req.at)
	if err != nil {
		return start, err
	}
	if err := dropStaleOffset(found, req.at, req.history, req.started); err != nil {
		return start, err
	}
	start.committed, start.resumed = found[req.at]
	start.offset = start.committed.Offset
	start.awaited = ld.awaited(local) && (start.resumed || !req.history.Recreated())
	start.metadata, err = groupview.ParseMetadata(req.at, start.committed.Metadata)
	switch {
	case err != nil:
		return start, err
	case !start.resumed && req.started && local.segment.Source != nil:
		return start, topics.LostOffsets(ld.graph.Name, topics.LostOffset{Partition: req.at, Started: req.startedRecord})
	case !start.resumed:
		start.offset, err = ld.firstOffset(ctx, local, req.history)
		if err != nil {
			return start, err
		}
		if start.awaited {
			start.metadata.Floor = record.NoTime
		}
		if req.lookups != 0 || req.rows != 0 {
			start.metadata.Table.Pass = compaction.FirstPass(ld.edge.Now())
		}
	case !start.awaited: // an edit may have made it feed a shuffle that has gone on without it
		start.metadata.Floor = task.UnknownFloor
	}
	if start.resumed {
		if err := ld.readAgain(ctx, req, &start); err != nil {
			return start, err
		}
	}
	if start.metadata.Heard == 0 {
		start.metadata.Heard = ld.edge.Now().UnixMilli()
	}
	return start, nil
}

// stateIsAhead reports whether a shard's loaded state has taken rows past the offset that it is to go on from.
func stateIsAhead(req loadRequest, offset int64) bool {
	if req.task.segment.Head == nil {
		return false
	}
	taken, stored := task.StoredOffset(req.task.replica.Shards()[0], req.at.Topic)
	return stored && taken > offset
}

// hasNewerCommit reports whether another owner has committed since read was. That happens when the group drops an instance
// during a load. Compaction may then have rightly removed the changelog record that the older commit names. Or the restore
// has applied the newer commit, and the shard would take a repeated message of a reshard for a damaged shuffle.
func hasNewerCommit(ctx context.Context, offsets groupview.Reader, at group.Partition, read group.Committed) bool {
	found, err := offsets.ReadStable(ctx, at)
	return err == nil && found[at].Metadata != read.Metadata
}

// firstOffset applies the source's start, except to a partition that was added later or a topic that was recreated. Those
// hold only new records.
func (ld *loader) firstOffset(ctx context.Context, local *localTask, history topics.History) (int64, error) {
	at := ld.partition(local)
	start := graph.Earliest
	if local.segment.Source != nil && at.Number < ld.layout.Manifest.Sources[at.Topic] && !history.Recreated() {
		start = local.segment.Source.Start
	}
	return ld.cluster.StableOffset(ctx, int64(start), at.Topic, at.Number)
}

// awaited reports whether every shuffle that a task feeds has waited for its watermark from the start. That is not so for
// a partition or source that was added later: the shards may have closed any window, which task.UnknownFloor stands for.
func (ld *loader) awaited(local *localTask) bool {
	at := ld.partition(local)
	return !slices.ContainsFunc(local.segment.Feeds, func(node *graph.Node) bool {
		return at.Number >= ld.layout.Manifest.Stores[node.ID].InitialPartitions[at.Topic]
	})
}

// rereadTable sets a table's task back to the start, for a step that is new or to find deleted rows.
func (ld *loader) rereadTable(ctx context.Context, local *localTask, start *startPoint, newLookup bool) error {
	at := ld.partition(local)
	first, err := ld.cluster.Offset(ctx, cluster.Start, at.Topic, at.Number)
	if err != nil {
		return fmt.Errorf("finding the start of the table %s: %w", local.segment.Name, err)
	}
	start.metadata.ReadAgain(start.offset, first, newLookup, ld.edge.Now())
	start.offset = first
	return nil
}
