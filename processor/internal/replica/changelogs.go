package replica

import (
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/topics"
)

// ChangelogsOf returns the changelogs of a segment, whose topics are in written.
func ChangelogsOf(g *graph.Graph, segment *graph.Segment, written map[string]topics.Topic) []Changelog {
	var logs []Changelog
	for _, node := range segment.Stores {
		logs = append(logs, Changelog{Step: g.StoredName(node), ID: node.ID, Topic: written[g.ChangelogTopic(node)], Moves: g.Stored(node).Moves})
	}
	return logs
}
