package refmodel

import (
	"context"
	"fmt"
	"strings"

	"github.com/weirstream/weir/internal/graph"
)

type stateSize struct{ entries, bytes int }

// stateSizes returns, by step id, what compaction would leave of the changelogs. That includes timers, and rows that
// wait for an epoch or a reshard. It leaves out the few entries that a task keeps for itself.
func (tr *trial) stateSizes(ctx context.Context) (map[string]stateSize, error) {
	g := graph.Sealed(*tr.plan).Open()
	sizes := map[string]stateSize{}
	steps := map[string]string{}
	var topics []string
	for _, segment := range g.Segments {
		for _, node := range segment.Stores {
			sizes[node.ID] = stateSize{}
			steps[g.ChangelogTopic(node)] = node.ID
			topics = append(topics, g.ChangelogTopic(node))
		}
	}
	records, _, err := tr.read(ctx, topics)
	seen := map[string]bool{}
	for i := len(records) - 1; i >= 0; i-- {
		r := records[i]
		key := fmt.Sprintf("%s %d %s", r.Topic, r.Partition, r.Key)
		if !r.Attrs.IsControl() && !seen[key] && r.Value != nil && !isBookkeeping(r.Key) {
			size := sizes[steps[r.Topic]]
			sizes[steps[r.Topic]] = stateSize{size.entries + 1, size.bytes + len(r.Key) + len(r.Value)}
		}
		seen[key] = true
	}
	return sizes, err
}

// isBookkeeping reports whether a changelog's key is under the task's own slot, and is not of a waiting block, a
// changed key or a waiting row. docs/internals/stored-formats.md has the layout.
func isBookkeeping(key []byte) bool {
	rest, own := strings.CutPrefix(string(key[1:]), "\xff\xff")
	return own && !strings.ContainsAny(rest[:min(1, len(rest))], "bcq")
}
