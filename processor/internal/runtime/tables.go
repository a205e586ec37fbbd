package runtime

import (
	"context"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/steps/lookup"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// shardedTables holds lookups back until their sharded tables are loaded.
type shardedTables struct {
	*env
	membership *membership
	tasks      *taskSet

	loading map[*graph.Source]*loadingTable
}

// loadingTable is a sharded table that may not yet have reached its lookups as far as it went when the instance started.
//
// Its rows travel in the lookups' own shuffles. So it is enough that no task sends a record there before the table's
// tasks have committed those ends: the log's order does the rest, and no shard has to hold anything back.
//
// If the table has an index, its rows cross that step's shuffle first. The same wait then follows for that topic, up to
// the ends that it has once the table's tasks are done.
type loadingTable struct {
	segment *graph.Segment // the source's, and later the index's
	ends    []int64
	left    int64     // offsets, when last counted
	told    time.Time // when the wait began, or was last logged
}

// tableReport is how often a wait for a table is logged.
const tableReport = 5 * time.Second

func (st *shardedTables) findTableEnds(ctx context.Context) error {
	st.loading = map[*graph.Source]*loadingTable{}
	for _, s := range st.graph.Segments {
		if !readsShardedTable(s) {
			continue
		}
		ends, err := st.cluster.Offsets(ctx, cluster.End, s.Source.Topic)
		if err != nil {
			return err
		}
		st.loading[s.Source] = &loadingTable{segment: s, ends: ends[s.Source.Topic], told: st.edge.Now()}
	}
	return nil
}

func (st *shardedTables) awaitsTable(s *graph.Segment) bool {
	return len(st.loading) > 0 && slices.ContainsFunc(s.Tables, func(t *graph.Source) bool { return st.loading[t] != nil })
}

// lookupsOf stands for the state that a table's task fills, and is zero for any other task. Where it changes, some
// lookup lacks the rows that were read before.
func (e *env) lookupsOf(s *graph.Segment) (digest uint32) {
	if s.Source != nil && s.Source.Table == graph.Sharded {
		for _, node := range s.Feeds {
			if with := node.Traits.With; with != nil && with.Table {
				id := e.layout.Written[e.graph.ChangelogTopic(node)].ID
				digest += uint32(xxhash.Sum64(id[:]))
			}
		}
	}
	return digest
}

// checkTables is the periodic job that has stale tables read again, and lets tasks start once their tables are loaded.
func (st *shardedTables) checkTables() asyncCall {
	st.tasks.reloadStaleTables()
	var segments []group.Segment
	var shuffles []string
	for _, table := range st.loading {
		topic := st.graph.InputTopic(table.segment)
		segments = append(segments, group.Segment{Topic: topic, Tasks: int32(len(table.ends))})
		if index := st.indexAfter(table.segment); index != nil {
			shuffles = append(shuffles, st.graph.InputTopic(index))
		}
	}
	if len(segments) == 0 {
		return nil
	}
	return func(ctx context.Context) (func() error, error) {
		view, err := st.offsets().Read(ctx, segments...)
		if err != nil {
			return nil, err
		}
		ends, err := st.cluster.Offsets(ctx, cluster.End, shuffles...) // after the view, so they cover all that it does
		return func() error {
			for source, table := range st.loading {
				st.follow(source, table, view, ends)
			}
			return nil
		}, err
	}
}

// follow notes how far a table has come. shuffleEnds has those of the indexes' topics.
func (st *shardedTables) follow(source *graph.Source, table *loadingTable, view groupview.View, shuffleEnds map[string][]int64) {
	epoch := st.setup.Sharding.Epoch
	if table.segment.Head != nil {
		topic := st.graph.InputTopic(table.segment)
		shards := min(len(table.ends), int(st.setup.Sharding.Width(topic))) // nothing reads the partitions of retired shards
		table.left = view.IndexLeft(topic, table.ends[:shards], epoch)
	} else {
		table.left = view.TableLeft(source.Topic, table.ends, st.membership.assigned.Run, st.lookupsOf(table.segment), epoch)
	}
	switch index := st.indexAfter(table.segment); {
	case table.left == 0 && index != nil:
		table.segment = index
		table.ends = shuffleEnds[st.graph.InputTopic(index)]
	case table.left == 0:
		delete(st.loading, source)
	case st.edge.Since(table.told) >= tableReport:
		table.told = st.edge.Now()
		st.Logger.Info("lookups wait for their table to be loaded", "table", source.Name, "offsets_left", table.left)
	}
}

// indexAfter returns the segment of the index that a table's segment feeds, or nil.
func (st *shardedTables) indexAfter(table *graph.Segment) *graph.Segment {
	for _, s := range st.graph.Segments {
		if s.Head != nil && s.Head.Kind == lookup.IndexKind && s.Upstream[0] == table {
			return s
		}
	}
	return nil
}

// A sharded table's task keeps no rows itself: its lookups do. If compaction passes the task, tombstones may have gone
// unread, so it reads its partition again and the lookups delete the rows that are no longer there.

func readsShardedTable(s *graph.Segment) bool {
	return s.Source != nil && s.Source.Table == graph.Sharded && len(s.Feeds) > 0
}

// needsTombstones also holds where a step stores the source's rows, which is swept in the same way.
func needsTombstones(s *graph.Segment) bool { return readsShardedTable(s) || storesRows(s) }

// admitRows reports whether a task may take its queued input. A table's task may not if it could have missed a tombstone.
func (r *activeTask) admitRows() bool {
	if !needsTombstones(r.segment) || len(r.queue) == 0 {
		return true
	}
	gap := false
	offset := r.offset
	for _, b := range r.queue {
		gap = gap || b.HasGapFrom(offset)
		offset = b.Next
	}
	r.missedDeletes = !r.task.Table.AdmitRows(gap, r.clock.Now())
	return !r.missedDeletes
}

// endTableBatch tells a table's task, before a commit, if it has caught up.
func (r *activeTask) endTableBatch() {
	draining := r.limit == 0
	if needsTombstones(r.segment) && !r.status.Asked.IsZero() && !draining && !r.behind() {
		r.task.Table.CaughtUp(r.offset)
	}
}

// reloadStaleTables loads the tasks that may have missed a tombstone again, which sets them back to the start.
func (ts *taskSet) reloadStaleTables() {
	for _, local := range ts.local {
		if local.active != nil && local.missedDeletes && !local.active.uncommitted() {
			ts.Logger.Info("reading a table again, since compaction may have removed tombstones that were not read", "task", local.id.String())
			ts.execute(ts.roles.Reload(local.id))
		}
	}
}
