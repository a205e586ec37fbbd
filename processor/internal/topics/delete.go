package topics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// existing returns those of the names that are topics, sorted.
func existing(ctx context.Context, c *cluster.Cluster, names []string) ([]string, error) {
	found, err := describe(ctx, c, slices.Compact(slices.Sorted(slices.Values(names))))
	return slices.Sorted(maps.Keys(found)), err
}

// deleteTopics returns once the topics are gone. It asks for one at a time, so that a refusal can name it.
func deleteTopics(ctx context.Context, c *cluster.Cluster, names []string) error {
	for _, name := range names {
		err := c.Retry(ctx, "deleting "+name, func() error {
			if _, err := c.Admin.DeleteTopic(ctx, name); !errors.Is(err, kerr.UnknownTopicOrPartition) {
				return cluster.OnTopic(err, "Delete", name)
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("deleting %s: %w", name, err)
		}
	}
	return c.Retry(ctx, "deleting topics", func() error {
		left, err := existing(ctx, c, names)
		if err == nil && len(left) > 0 {
			err = fmt.Errorf("%v have yet to go", left)
		}
		return err
	})
}

func deleteGroup(ctx context.Context, c *cluster.Cluster, name string) error {
	return c.Retry(ctx, "deleting the group "+name, func() error {
		if _, err := c.Admin.DeleteGroup(ctx, name); !errors.Is(err, kerr.GroupIDNotFound) {
			return cluster.OnGroup(err, "Delete", name)
		}
		return nil
	})
}
