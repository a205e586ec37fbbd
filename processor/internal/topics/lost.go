package topics

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// ErrStateLost is in the error for a changelog that no longer holds all of a step's state.
var ErrStateLost = errors.New("state was lost")

// StateLost returns the error for a step whose changelog has lost records, with what the user can do about it.
func StateLost(step, cause string) error {
	return fmt.Errorf("%w: %s; stop every instance, and then either start step %s empty with `weir reset --step %[3]s`, "+
		"or read all input again after `weir reset`", ErrStateLost, cause, step)
}

// ChangelogLostHead is StateLost for a partition that no longer starts at offset 0. Compaction never moves the start
// of a log: only retention and DeleteRecords do.
func ChangelogLostHead(step, topic string, partition int32, start int64) error {
	return StateLost(step, fmt.Sprintf("%s, partition %d, has lost its records before offset %d, "+
		"as happens while its cleanup.policy includes delete", topic, partition, start))
}

// checkChangelogStarts refuses to keep the state of a step whose changelog has lost its first records.
func (l *ledger) checkChangelogStarts(ctx context.Context, e *edit) error {
	var names []string
	for _, node := range keyedSteps(e.graph) {
		if _, kept := e.before(node); kept {
			names = append(names, e.graph.ChangelogTopic(node))
		}
	}
	starts, err := l.cluster.Offsets(ctx, cluster.Start, names...)
	if err != nil {
		return err
	}
	var faults []error
	for _, node := range keyedSteps(e.graph) {
		name := e.graph.ChangelogTopic(node)
		partition := slices.IndexFunc(starts[name], isPositive)
		if partition >= 0 {
			e.refused[node] = true
			faults = append(faults, ChangelogLostHead(node.ID, name, int32(partition), starts[name][partition]))
		}
	}
	return errors.Join(faults...)
}

// checkManifestNotLost refuses what looks like a first start, if the meta topic has lost records, the group has
// committed state, or a changelog holds some. Only the manifest says under which definition and shard count that state
// was written.
func (l *ledger) checkManifestNotLost(ctx context.Context, e *edit) error {
	if e.old.Version != 0 {
		return nil
	}
	lost := fmt.Errorf("%w: %s was deleted or has lost its first records, and with them the record of what this topology has stored; "+
		"read all input again after `weir reset`", ErrStateLost, l.graph.MetaTopic())
	truncated, err := l.metaLostHead(ctx)
	if err != nil {
		return err
	}
	committed, err := l.committedTopics(ctx)
	if err != nil {
		return err
	}
	if truncated || len(committed) > 0 {
		return lost
	}
	var names []string
	for _, node := range keyedSteps(e.graph) {
		names = append(names, e.graph.ChangelogTopic(node))
	}
	names, err = existing(ctx, l.cluster, names)
	if err != nil {
		return err
	}
	ends, err := l.cluster.Offsets(ctx, cluster.End, names...)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(ends))...), isPositive) {
		return lost
	}
	return nil
}

// committedTopics returns the changelogs and shuffles that the group's offsets name. Without a manifest, nothing else
// leads to those of a step that has been renamed or reset.
func (l *ledger) committedTopics(ctx context.Context) ([]string, error) {
	offsets, err := group.AllOffsets(ctx, l.cluster, l.graph.Name)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for at, committed := range offsets {
		var metadata struct {
			Changelogs map[string]int64 `json:"changelogs"`
		}
		if json.Unmarshal([]byte(committed.Metadata), &metadata) != nil { // set by hand, or by another program
			continue
		}
		for key := range metadata.Changelogs {
			stored, _, _ := strings.Cut(key, "/")
			changelog, _ := l.graph.StoredTopics(stored)
			names[changelog] = true
			if strings.HasPrefix(at.Topic, l.graph.Name+".") && strings.HasSuffix(at.Topic, ".shuffle") {
				names[at.Topic] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// metaLostHead reports whether records have been deleted from the start of the meta topic.
func (l *ledger) metaLostHead(ctx context.Context) (bool, error) {
	if !l.exists() {
		return false, nil
	}
	start, err := l.cluster.Offset(ctx, cluster.Start, l.topic.Name, 0)
	return start > 0, err
}

func isPositive(offset int64) bool { return offset > 0 }
