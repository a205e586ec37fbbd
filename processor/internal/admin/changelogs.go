package admin

import (
	"context"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/replica"
	"github.com/weirstream/weir/processor/internal/topics"
)

// checkMemory is how much of the changelogs a check may fetch at once.
const checkMemory = 1 << 20

// checkChangelogs verifies the changelogs as each task does when it loads.
func checkChangelogs(ctx context.Context, c *cluster.Cluster, file *graph.Graph) error {
	found, err := c.Describe(ctx, file.MetaTopic())
	if err != nil || len(found) == 0 {
		return err
	}
	s := inspection{graph: file}
	if err := s.readMeta(ctx, c); err != nil {
		return err
	}
	fetcher, err := fetch.New(c, checkMemory)
	if err != nil {
		return err
	}
	defer fetcher.Close()
	for _, segment := range s.graph.Segments {
		if err := checkSegmentChangelogs(ctx, c, fetcher, s.graph, segment); err != nil {
			return err
		}
	}
	return nil
}

func checkSegmentChangelogs(ctx context.Context, c *cluster.Cluster, fetcher *fetch.Fetcher, g *graph.Graph, segment *graph.Segment) error {
	written := map[string]topics.Topic{}
	input := group.Segment{Topic: g.InputTopic(segment)}
	for _, node := range segment.Stores {
		found, err := c.Describe(ctx, g.ChangelogTopic(node))
		if err != nil {
			return err
		}
		for name, topic := range found { // a new step has none
			written[name] = topics.Topic{Topic: topic}
			input.Tasks = max(input.Tasks, topic.Partitions)
		}
	}
	if input.Tasks == 0 {
		return nil
	}
	commits, err := groupview.Reader{Cluster: c, Group: g.Name}.Read(ctx, input)
	if err != nil {
		return err
	}
	for _, log := range replica.ChangelogsOf(g, segment, written) {
		for n := range log.Topic.Partitions {
			committed := commits[group.Partition{Topic: input.Topic, Number: n}]
			if _, err := log.Verify(ctx, c, fetcher, n, committed.Commit); err != nil {
				return err
			}
		}
	}
	return nil
}
