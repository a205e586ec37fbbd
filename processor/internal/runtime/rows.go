package runtime

import (
	"context"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/task"
)

// storesRows reports whether a segment reads a source whose rows a step stores.
func storesRows(s *graph.Segment) bool { return s.Source != nil && s.Source.Rows() != nil }

// rowsOf stands for the state that holds the rows of a task's source, and is zero for any other task. Where it changes,
// that state lacks the rows that were read before.
func (e *env) rowsOf(s *graph.Segment) uint32 {
	if !storesRows(s) {
		return 0
	}
	id := e.layout.Written[e.graph.ChangelogTopic(s.Source.Rows())].ID
	return uint32(xxhash.Sum64(id[:])) | 1
}

// refillsSilently reports whether the steps and sinks after a source's new store of rows have had those rows already.
func (e *env) refillsSilently(source *graph.Source) bool {
	return !e.graph.Rebuild.Fill[source.Rows()]
}

// readAgain sets a source's task back to the start of its partition, if a lookup or the step that stores its rows is
// new, or if it may have missed a tombstone.
func (ld *loader) readAgain(ctx context.Context, req loadRequest, start *startPoint) error {
	at := &start.metadata
	newLookup := req.lookups != 0 && req.lookups != at.Lookups
	newRows := req.rows != 0 && req.rows != at.RowsStore && start.committed.Metadata != "" // an offset set by hand says nothing
	switch {
	case !newLookup && !newRows && !req.missedDeletes:
		return nil
	case newRows:
		at.Rows = task.RowsRead{}
		if ld.refillsSilently(req.task.segment.Source) {
			at.Rows.Silent = max(start.offset, at.Reread)
		}
	case req.rows != 0:
		at.Rows.ReadAgain(start.offset)
	}
	return ld.rereadTable(ctx, req.task, start, newLookup)
}
