package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// Widen gives topics at least so many partitions, but only if the brokers say that they would, and rehearse succeeds.
func Widen(ctx context.Context, c *cluster.Cluster, names []string, partitions int32, rehearse func() error) error {
	var narrow []string
	list := func() error {
		found, err := c.Describe(ctx, names...)
		narrow = slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return found[name].Partitions >= partitions })
		return err
	}
	if err := c.Retry(ctx, "finding the topics of state", list); err != nil || len(narrow) == 0 {
		return err
	}
	add := func(validate bool) error {
		update := c.Admin.UpdatePartitions
		if validate {
			update = c.Admin.ValidateUpdatePartitions
		}
		return c.Retry(ctx, "adding partitions", func() error {
			answers, err := update(ctx, int(partitions), narrow...)
			for _, name := range narrow {
				if answer := answers[name]; answer.Err != nil && !errors.Is(answer.Err, kerr.InvalidPartitions) { // then it has them
					err = cmp.Or(err, fmt.Errorf("topic %s: %w %s", name, cluster.OnTopic(answer.Err, "Alter", name), answer.ErrMessage))
				}
			}
			return err
		})
	}
	if err := add(true); err != nil {
		return err
	}
	if err := rehearse(); err != nil {
		return err
	}
	if err := add(false); err != nil {
		return err
	}
	return c.Retry(ctx, "waiting for the new partitions", func() error {
		if err := list(); err != nil || len(narrow) == 0 {
			return err
		}
		return errors.New("they have yet to appear")
	})
}
