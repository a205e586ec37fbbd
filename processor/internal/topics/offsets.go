package topics

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// Started is the record under StartedKey.
type Started struct {
	Version int `json:"version"`
	// StoppedAt, in epoch milliseconds, is set while a source's task is stopped, if it stopped gracefully. Offset is
	// then what it last committed. They are for the user, should the group lose that offset.
	StoppedAt int64 `json:"stopped_at,omitempty"`
	Offset    int64 `json:"offset,omitempty"`
}

// Encode returns the record's value.
func (s Started) Encode() []byte {
	s.Version = noteVersion
	encoded, _ := json.Marshal(s) // numbers cannot fail
	return encoded
}

// LostOffset is a partition of a source for which the group has had an offset, and has none now.
type LostOffset struct {
	group.Partition
	// Started is the partition's record in the meta topic.
	Started []byte
}

// LostOffsets returns the refusal to go on without some offsets.
func LostOffsets(name string, lost ...LostOffset) error {
	var lines []string
	for _, at := range lost {
		line := fmt.Sprintf("\n  %s, partition %d", at.Topic, at.Number)
		var started Started
		if json.Unmarshal(at.Started, &started) == nil && started.StoppedAt != 0 {
			line += fmt.Sprintf(": offset %d, if nothing has run since %s", started.Offset, time.UnixMilli(started.StoppedAt).UTC().Format(time.RFC3339))
		}
		lines = append(lines, line)
	}
	return fmt.Errorf("the group %s has lost its offsets, as happens after a week without instances, and starting over would count records twice; "+
		"start from nothing with `weir reset`, or stop every instance and use kafka-consumer-groups to set the offsets below "+
		"to the first record that was not processed (weir sets those of its shuffles itself):%s", name, strings.Join(lines, ""))
}

// checkOffsets refuses to start where the group has lost an offset that only the user can set.
func (l *ledger) checkOffsets(ctx context.Context, e *edit) error {
	lost, err := l.lostSourceOffsets(ctx, e)
	if err != nil {
		return err
	}
	var faults []error
	if len(lost) > 0 {
		faults = append(faults, LostOffsets(l.graph.Name, lost...))
	}
	if e.old.Version == 1 {
		for _, node := range keyedSteps(e.graph) {
			faults = append(faults, l.checkVersion1Shuffle(ctx, e, node))
		}
	}
	return errors.Join(faults...)
}

func (l *ledger) lostSourceOffsets(ctx context.Context, e *edit) ([]LostOffset, error) {
	recordsLost, err := l.metaLostHead(ctx)
	if err != nil {
		return nil, err
	}
	var started []LostOffset
	for _, source := range e.graph.Sources {
		topic := e.sources[source.Topic]
		for n := range topic.Partitions {
			note := l.meta[StartedKey(topic, n)]
			if note != nil || recordsLost && n < e.old.Sources[topic.Name] {
				started = append(started, LostOffset{group.Partition{Topic: topic.Name, Number: n}, note})
			}
		}
	}
	return l.withoutOffset(ctx, started)
}

// withoutOffset returns those of the candidates for which the group has no offset.
func (l *ledger) withoutOffset(ctx context.Context, candidates []LostOffset) ([]LostOffset, error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	var partitions []group.Partition
	for _, at := range candidates {
		partitions = append(partitions, at.Partition)
	}
	committed, err := group.Offsets(ctx, l.cluster, l.graph.Name, partitions, false)
	if err != nil {
		return nil, err
	}
	var lost []LostOffset
	for _, at := range candidates {
		if _, ok := committed[at.Partition]; !ok {
			lost = append(lost, at)
		}
	}
	return lost, nil
}

// checkVersion1Shuffle is for state of manifest version 1, which does not hold the offset in its shuffle. Without the
// group's offset, nothing says which of the rows there have been processed.
func (l *ledger) checkVersion1Shuffle(ctx context.Context, e *edit, node *graph.Node) error {
	was, kept := e.before(node)
	if !kept || !was.heads(e.graph) {
		return nil
	}
	found, err := l.cluster.Find(ctx, was.Input)
	if err != nil {
		return err
	}
	var started []LostOffset
	for n := range found[was.Input].Partitions {
		if l.meta[StartedKey(found[was.Input], n)] != nil {
			started = append(started, LostOffset{Partition: group.Partition{Topic: was.Input, Number: n}})
		}
	}
	lost, err := l.withoutOffset(ctx, started)
	if err != nil || len(lost) == 0 {
		return err
	}
	return fmt.Errorf("the group %s has lost its offsets for %s, and the earlier weir release that last ran kept no other record of them; "+
		"if its last instance drained the shuffles as it stopped, set them with kafka-consumer-groups --to-latest, "+
		"and otherwise start from nothing with `weir reset`", l.graph.Name, was.Input)
}
