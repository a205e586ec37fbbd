package harness

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
)

// UniqueName returns a name that no earlier run has used, to start the names of a run's topics and group with.
func UniqueName(prefix string) string {
	return prefix + "-" + strings.ToLower(rand.Text()[:8])
}

// CreateTopics makes topics that keep records of any age, and returns once every partition has a leader that answers.
func (c *Cluster) CreateTopics(ctx context.Context, partitions int32, topics ...string) error {
	configs := map[string]*string{"retention.ms": kadm.StringPtr("-1")}
	created, err := c.Admin.CreateTopics(ctx, partitions, -1, configs, topics...)
	if err == nil {
		err = created.Error()
	}
	if err != nil {
		return fmt.Errorf("creating topics %v: %w", topics, err)
	}
	return Until(ctx, fmt.Sprintf("leaders of %v", topics), func() (bool, error) {
		ends, err := c.Admin.ListEndOffsets(ctx, topics...)
		return err == nil && ends.Error() == nil && len(ends) == len(topics), nil
	})
}

// DeleteTopics deletes every topic whose name starts with a run's unique name.
func (c *Cluster) DeleteTopics(ctx context.Context, run string) error {
	all, err := c.Admin.ListTopics(ctx)
	if err != nil {
		return fmt.Errorf("listing the topics of %s: %w", run, err)
	}
	var topics []string
	for _, name := range all.Names() {
		if strings.HasPrefix(name, run+"-") || strings.HasPrefix(name, run+".") {
			topics = append(topics, name)
		}
	}
	deleted, err := c.Admin.DeleteTopics(ctx, topics...)
	if err == nil {
		err = deleted.Error()
	}
	if err != nil {
		return fmt.Errorf("deleting topics %v: %w", topics, err)
	}
	return nil
}

// Ends returns the offset that the next record of each partition of the topics will get.
func (c *Cluster) Ends(ctx context.Context, topics ...string) (kadm.Offsets, error) {
	ends, err := c.Admin.ListEndOffsets(ctx, topics...)
	if err == nil {
		err = ends.Error()
	}
	if err != nil {
		return nil, fmt.Errorf("listing the ends of %v: %w", topics, err)
	}
	return ends.Offsets(), nil
}

// AwaitCommitted returns once the group has committed at least these offsets.
func (c *Cluster) AwaitCommitted(ctx context.Context, group string, want kadm.Offsets) error {
	var lag int64
	var lastErr error
	err := Until(ctx, "group "+group+" to commit its input", func() (bool, error) {
		got, err := c.Admin.FetchOffsets(ctx, group)
		if err != nil {
			// A group that is new, or whose coordinator is moving, answers with errors for a while.
			lastErr = err
			return false, nil
		}
		lag = 0
		want.Each(func(end kadm.Offset) {
			committed, _ := got.Lookup(end.Topic, end.Partition)
			lag += max(0, end.At-max(0, committed.At))
		})
		return lag == 0, nil
	})
	if err != nil {
		return fmt.Errorf("%d records behind (last error from Kafka: %v): %w", lag, lastErr, err) //nolint:errorlint // lastErr is a hint, and often nil
	}
	return nil
}
