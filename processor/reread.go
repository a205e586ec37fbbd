package processor

import (
	"time"

	"github.com/weirstream/weir/internal/graph"
)

// A sharded table's task keeps no rows itself: its lookups do. If compaction passes the task, tombstones may have gone
// unread, so it reads its partition again and the lookups delete the rows that are no longer there.

func readsShardedTable(s *graph.Segment) bool {
	return s.Source != nil && s.Source.Table == graph.Sharded && len(s.Feeds) > 0
}

// admitRows reports whether a task may take its queued input. A table's task may not if it could have missed a tombstone.
func (r *running) admitRows() bool {
	if !readsShardedTable(r.segment) || len(r.queue) == 0 {
		return true
	}
	gap := false
	offset := r.offset
	for _, b := range r.queue {
		gap = gap || b.HasGapFrom(offset)
		offset = b.Next
	}
	r.missedDeletes = !r.task.AdmitRows(gap, time.Now())
	return !r.missedDeletes
}

// endTableBatch tells a table's task, before a commit, if it has caught up.
func (r *running) endTableBatch() {
	draining := r.limit == 0
	if readsShardedTable(r.segment) && !r.status.Asked.IsZero() && !draining && !r.behind() {
		r.task.TableCaughtUp(r.offset)
	}
}

// reloadStaleTables loads the tasks that may have missed a tombstone again, which sets them back to the start.
func (in *instance) reloadStaleTables() {
	for _, h := range in.holdings {
		if h.running != nil && h.missedDeletes && !h.running.dirty {
			in.Logger.Info("reading a table again, since compaction may have removed tombstones that were not read", "task", h.id.String())
			in.halt(h)
			in.load(h)
		}
	}
}
