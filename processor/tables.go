package processor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// loadingTable is a sharded table that may not yet have reached its lookups as far as it went when the instance started.
//
// Its rows travel in the lookups' own shuffles. So it is enough that no task sends a record there before the table's
// tasks have committed those ends: the log's order does the rest, and no shard has to hold anything back.
type loadingTable struct {
	segment *graph.Segment
	ends    []int64
	left    int64     // offsets, when last counted
	told    time.Time // when the wait began, or was last logged
}

// tableReport is how often a wait for a table is logged.
const tableReport = 5 * time.Second

func (in *instance) findTableEnds(ctx context.Context) error {
	in.loading = map[*graph.Source]*loadingTable{}
	for _, s := range in.graph.Segments {
		if !readsShardedTable(s) {
			continue
		}
		ends, err := in.cluster.Offsets(ctx, cluster.End, s.Source.Topic)
		if err != nil {
			return err
		}
		in.loading[s.Source] = &loadingTable{segment: s, ends: ends[s.Source.Topic], told: time.Now()}
	}
	return nil
}

func (in *instance) awaitsTable(s *graph.Segment) bool {
	return len(in.loading) > 0 && slices.ContainsFunc(s.Tables, func(t *graph.Source) bool { return in.loading[t] != nil })
}

// lookupsOf stands for the state that a table's task fills, and is zero for any other task. Where it changes, some
// lookup lacks the rows that were read before.
func (in *instance) lookupsOf(s *graph.Segment) (digest uint32) {
	if s.Source != nil && s.Source.Table == graph.Sharded {
		for _, node := range s.Feeds {
			id := in.layout.Written[in.graph.ChangelogTopic(node)].ID
			digest += uint32(xxhash.Sum64(id[:]))
		}
	}
	return digest
}

// checkTables is the chore that has stale tables read again, and lets tasks start once their tables are loaded.
func (in *instance) checkTables() errand {
	in.reloadStaleTables()
	var segments []group.Segment
	for source, table := range in.loading {
		segments = append(segments, group.Segment{Topic: source.Topic, Tasks: int32(len(table.ends))})
	}
	if len(segments) == 0 {
		return nil
	}
	return func(ctx context.Context) (func() error, error) {
		commits, err := readCommits(ctx, in.cluster, in.graph.Name, segments)
		return func() error {
			for source, table := range in.loading {
				if table.left = in.rowsLeft(table, commits); table.left == 0 {
					delete(in.loading, source)
				} else if time.Since(table.told) >= tableReport {
					table.told = time.Now()
					in.Logger.Info("lookups wait for their table to be loaded", "table", source.Name, "offsets_left", table.left)
				}
			}
			return nil
		}, err
	}
}

func (in *instance) rowsLeft(table *loadingTable, commits map[group.Partition]commit) (left int64) {
	topic := table.segment.Source.Topic
	for n, end := range table.ends {
		if run := in.grant.Run; run != nil { // the table's tasks go no further
			end = min(end, run.End(topic, int32(n)))
		}
		c := commits[group.Partition{Topic: topic, Number: int32(n)}]
		if c.Table.SweepDue && end > 0 { // the lookups still hold rows that were deleted
			left++
		}
		if c.Lookups == in.lookupsOf(table.segment) &&
			c.Epoch <= in.setup.Sharding.Epoch { // else its rows may have gone to shards that this instance does not send to yet
			end -= c.offset
		}
		left += max(end, 0)
	}
	return left
}

// rereadTable sets a table's task back to the start, for a lookup that is new or to find deleted rows.
func (in *instance) rereadTable(ctx context.Context, h *holding, offset *int64, mark *bookmark, newLookup bool) error {
	at := in.partition(h)
	start, err := in.cluster.Offset(ctx, cluster.Start, at.Topic, at.Number)
	if err != nil {
		return fmt.Errorf("finding the start of the table %s: %w", h.segment.Name, err)
	}
	mark.ReadAgain(*offset, start, newLookup, time.Now())
	*offset = start
	return nil
}
