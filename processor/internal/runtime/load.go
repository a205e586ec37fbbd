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

// load finds where a task's last owner left it, brings its state to that point, and has the loop run it from there.
func (ld *loader) load(h *localTask) {
	at, input := ld.partition(h), ld.layout.Input(ld.graph, h.segment)
	note, started := ld.layout.Meta[topics.StartedKey(input, at.Number)]
	missedDeletes := h.missedDeletes
	h.missedDeletes = false
	history := ld.layout.Meta.History(input)
	lookups, known, assigned := ld.lookupsOf(h.segment), ld.setup.Sharding.Epoch, ld.membership.assigned.Epoch()
	ld.tasks.start(h, func(ctx context.Context) (func() error, error) {
		found, err := ld.offsets().ReadStable(ctx, at)
		if err != nil {
			return nil, err
		}
		if err := dropStaleOffset(found, at, history, started); err != nil {
			return nil, err
		}
		committed, resumed := found[at]
		founder := ld.founder(h) && (resumed || !history.Recreated())
		metadata, err := groupview.ParseMetadata(at, committed.Metadata)
		switch {
		case err != nil:
			return nil, err
		case !resumed && started && h.segment.Source != nil:
			return nil, topics.LostOffsets(ld.graph.Name, topics.LostOffset{Partition: at, Started: note})
		case !resumed:
			if committed.Offset, err = ld.firstOffset(ctx, h, history); err != nil {
				return nil, err
			}
			if founder {
				metadata.Floor = record.NoTime
			}
			if lookups != 0 {
				metadata.Table.Pass = compaction.FirstPass(ld.edge.Now())
			}
		case lookups != 0 && (lookups != metadata.Lookups || missedDeletes):
			if err := ld.rereadTable(ctx, h, &committed.Offset, &metadata, lookups != metadata.Lookups); err != nil {
				return nil, err
			}
		case !founder: // an edit may have made it feed a shuffle that has gone on without it
			metadata.Floor = task.UnknownFloor
		}
		if metadata.Heard == 0 {
			metadata.Heard = ld.edge.Now().UnixMilli()
		}
		err = h.replica.Load(ctx, metadata.Commit)
		if errors.Is(err, topics.ErrStateLost) && hasNewerCommit(ctx, ld.offsets(), at, committed) {
			return func() error {
				ld.tasks.execute(ld.tasks.roles.Reload(h.id))
				return nil
			}, nil
		}
		if err != nil {
			return nil, err
		}
		if h.segment.Head != nil && committed.Metadata == "" { // the offset has expired, or was set by hand
			if offset, stored := task.StoredOffset(h.replica.Shards()[0], at.Topic); stored {
				committed.Offset = offset
				metadata.Floor = task.UnknownFloor
			}
		}
		// A partition that was added can be younger than the list of those whose markers a reshard waits for.
		var sharding reshard.Sharding
		if known < max(assigned, metadata.Epoch) || !resumed && h.segment.Source != nil && !founder {
			if sharding, err = (&topics.Watch{Meta: ld.layout.MetaTopic}).Poll(ctx, ld.cluster); err != nil {
				return nil, err
			}
		}
		return func() error {
			ld.resharding.adopt(sharding)
			return ld.tasks.run(h, resumePosition(found[at], committed.Offset), metadata.Position)
		}, nil
	})
}

// hasNewerCommit reports whether another owner has committed since read was. That happens while an instance is frozen,
// and compaction may then have rightly removed the changelog record that the older commit names.
func hasNewerCommit(ctx context.Context, offsets groupview.Reader, at group.Partition, read group.Committed) bool {
	found, err := offsets.ReadStable(ctx, at)
	return err == nil && found[at].Metadata != read.Metadata
}

// firstOffset applies the source's start, except to a partition that was added later or a topic that was recreated. Those
// hold only new records.
func (ld *loader) firstOffset(ctx context.Context, h *localTask, history topics.History) (int64, error) {
	at, start := ld.partition(h), graph.Earliest
	if h.segment.Source != nil && at.Number < ld.layout.Manifest.Sources[at.Topic] && !history.Recreated() {
		start = h.segment.Source.Start
	}
	return ld.cluster.StableOffset(ctx, int64(start), at.Topic, at.Number)
}

// founder reports whether every shuffle that a task feeds has waited for it from the start.
func (ld *loader) founder(h *localTask) bool {
	at := ld.partition(h)
	return !slices.ContainsFunc(h.segment.Feeds, func(node *graph.Node) bool {
		return at.Number >= ld.layout.Manifest.Stores[node.ID].Founders[at.Topic]
	})
}

// rereadTable sets a table's task back to the start, for a lookup that is new or to find deleted rows.
func (ld *loader) rereadTable(ctx context.Context, h *localTask, offset *int64, metadata *groupview.OffsetMetadata, newLookup bool) error {
	at := ld.partition(h)
	start, err := ld.cluster.Offset(ctx, cluster.Start, at.Topic, at.Number)
	if err != nil {
		return fmt.Errorf("finding the start of the table %s: %w", h.segment.Name, err)
	}
	metadata.ReadAgain(*offset, start, newLookup, ld.edge.Now())
	*offset = start
	return nil
}
