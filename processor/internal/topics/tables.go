package topics

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// tableStarts is the meta record of where a table's partitions started when the topology first read it. Rows that
// were gone by then have never been part of the table.
type tableStarts struct {
	Version int     `json:"version"`
	Starts  []int64 `json:"starts"`
}

func tableKey(topic cluster.Topic) string { return fmt.Sprintf("table/%s/%x", topic.Name, topic.ID) }

// checkTables refuses to build a table from a topic that has lost rows, or a global one from a topic that will.
func (s *sourceChecker) checkTables(ctx context.Context, e *edit) error {
	var faults []error
	for _, segment := range e.graph.Segments {
		source := segment.Source
		if source == nil || source.Table == graph.Stream {
			continue
		}
		topic := e.sources[source.Topic]
		if source.Table == graph.Global {
			faults = append(faults, s.checkKeepsRows(ctx, source, topic))
		}
		faults = append(faults, s.checkTableStarts(ctx, e, segment, topic))
	}
	return errors.Join(faults...)
}

// checkKeepsRows refuses a global table whose topic expires records, since a new instance builds it from what is left.
func (s *sourceChecker) checkKeepsRows(ctx context.Context, source *graph.Source, topic cluster.Topic) error {
	settings, err := s.settingsOf(ctx, topic)
	if cluster.AuthorizationError(err) != nil {
		return nil // a source needs no DescribeConfigs, and checkTableStarts still refuses once rows have expired
	}
	if err != nil {
		return err
	}
	if !settings.Expires || settings.Policy == "compact" {
		return nil
	}
	return fmt.Errorf("the topic %s expires records, and the global table %s, which each new instance reads from its start, would lose those rows; "+
		"set cleanup.policy=compact on the topic, or retention.ms=-1 and retention.bytes=-1, with kafka-configs; "+
		"or write `table: true`, which keeps the rows as state", topic.Name, source.Name)
}

func (s *sourceChecker) checkTableStarts(ctx context.Context, e *edit, segment *graph.Segment, topic cluster.Topic) error {
	var first tableStarts
	known := json.Unmarshal(s.meta[tableKey(topic)], &first) == nil
	isNew := func(lookup *graph.Node) bool {
		_, kept := e.before(lookup)
		return !kept && lookup.Added == "" // a lookup keeps the rows that its table's new index cannot read
	}
	readFromStart := segment.Source.Table == graph.Global || slices.ContainsFunc(segment.Feeds, isNew)
	if known && !readFromStart {
		return nil
	}
	offsets, err := s.cluster.Offsets(ctx, cluster.Start, topic.Name)
	if err != nil {
		return err
	}
	starts := offsets[topic.Name]
	if known {
		partition := first.movedIn(starts)
		if partition < 0 {
			return nil
		}
		if !s.skipMissingInput {
			return fmt.Errorf("the table %s must be read from its start, and %s, partition %d, has lost its rows before offset %d; "+
				"write the rows that are still wanted to the topic again, and then start once with --skip-missing-input",
				segment.Source.Name, topic.Name, partition, starts[partition])
		}
	}
	s.notes[tableKey(topic)], err = json.Marshal(tableStarts{Version: noteVersion, Starts: starts})
	return err
}

// movedIn returns a partition that starts later in now, or -1. One that has been added started at 0.
func (t tableStarts) movedIn(now []int64) int {
	before := make([]int64, len(now))
	copy(before, t.Starts)
	for partition, start := range now {
		if start > before[partition] {
			return partition
		}
	}
	return -1
}
