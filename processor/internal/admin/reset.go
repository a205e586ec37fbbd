package admin

import (
	"context"
	"errors"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/topics"
)

// Reset deletes the state of one step, or with none all state and the offsets. An error from confirm, unless that is nil, stops it.
func Reset(ctx context.Context, c *cluster.Cluster, g *graph.Graph, step string, confirm func(doomed []string) error) error {
	reset, err := topics.PlanReset(ctx, c, g, step)
	if err != nil || len(reset.Doomed) == 0 {
		return err
	}
	if confirm != nil {
		if err := confirm(reset.Doomed); err != nil {
			return err
		}
	}
	err = reset.Do(ctx)
	if errors.Is(err, context.Canceled) {
		return errors.Join(err, errors.New("the reset was cut short; run it again to finish it"))
	}
	return err
}
