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

// sourceChecker compares what the sources' topics hold with what the file needs of them.
type sourceChecker struct {
	cluster          *cluster.Cluster
	meta             Meta
	skipMissingInput bool
	// notes gets the meta records that a start must write.
	notes Meta
}

func (s *sourceChecker) settingsOf(ctx context.Context, topic cluster.Topic) (Topic, error) {
	var found map[string]Topic
	err := s.cluster.Retry(ctx, "reading the settings of "+topic.Name, func() (err error) {
		found, err = readConfigs(ctx, s.cluster, map[string]cluster.Topic{topic.Name: topic})
		return err
	})
	return found[topic.Name], err
}

// checkSources refuses a step whose state would be wrong for what its source's topic holds.
func (s *sourceChecker) checkSources(ctx context.Context, e *edit) error {
	var faults []error
	for _, source := range e.graph.Sources {
		switch {
		case source.Rows() != nil:
			faults = append(faults, s.checkHasAllRows(ctx, e, source))
		case !source.Updates() && !source.AsEvents:
			faults = append(faults, s.checkHasAllEvents(ctx, source, e.sources[source.Topic]))
		}
	}
	return errors.Join(faults...)
}

// checkHasAllEvents refuses to keep state made from a compacted topic's records, unless the file says that they are events.
func (s *sourceChecker) checkHasAllEvents(ctx context.Context, source *graph.Source, topic cluster.Topic) error {
	nodes, _ := source.Reach((*graph.Node).Accumulates)
	at := slices.IndexFunc(nodes, (*graph.Node).Accumulates)
	if at < 0 {
		return nil
	}
	settings, err := s.settingsOf(ctx, topic)
	switch {
	case cluster.AuthorizationError(err) != nil: // a source needs no DescribeConfigs
		return nil
	case err != nil || !settings.Compacted():
		return err
	}
	return fmt.Errorf("the topic %s is compacted, and step %s would take every version of a row that is still there for an event; "+
		"give the source %s `table: true` to work on its current rows, or `as_events: true` if each record is to count, as it has so far",
		topic.Name, nodes[at].ID, source.Name)
}

// rowsStart is the meta record of what the step that stores a source's rows began with.
type rowsStart struct {
	Version int `json:"version"`
	// Lacks says why it lacks some rows, and is empty if it has had them all.
	Lacks string `json:"lacks,omitempty"`
}

// checkHasAllRows refuses a new step over a table of which some rows are gone, unless the source accepts that. Rows that
// the job has stored are not lost when the topic loses them.
func (s *sourceChecker) checkHasAllRows(ctx context.Context, e *edit, source *graph.Source) error {
	topic := e.sources[source.Topic]
	key := fmt.Sprintf("rows/%s/%x", topic.Name, topic.ID)
	var began rowsStart
	if _, kept := e.before(source.Rows()); !kept || json.Unmarshal(s.meta[key], &began) != nil {
		offsets, err := s.cluster.Offsets(ctx, cluster.Start, topic.Name)
		if err != nil {
			return err
		}
		began = rowsStart{Version: noteVersion, Lacks: lackingRows(source, offsets[topic.Name])}
		s.notes[key], err = json.Marshal(began)
		if err != nil {
			return err
		}
	}
	nodes, _ := source.Reach(func(n *graph.Node) bool { return n.Traits.EndsUpdates })
	at := slices.IndexFunc(nodes, func(n *graph.Node) bool { return n.Accumulates() && e.old.Stores[e.predecessors[n]].Name == "" })
	if at < 0 || began.Lacks == "" || source.Partial {
		return nil
	}
	return fmt.Errorf("step %s is new, and would miss rows of the table %s, since %s; write every row to the topic again, as a snapshot "+
		"does, or do without them, and in both cases give the source `partial: true`", nodes[at].ID, source.Name, began.Lacks)
}

// lackingRows says why a source whose partitions start at those offsets does not give every row, or nothing.
func lackingRows(source *graph.Source, starts []int64) string {
	if source.Start != graph.Earliest {
		return source.Topic + " was not read from its start"
	}
	if partition := slices.IndexFunc(starts, func(start int64) bool { return start > 0 }); partition >= 0 {
		return fmt.Sprintf("%s, partition %d, has lost its records before offset %d", source.Topic, partition, starts[partition])
	}
	return ""
}
