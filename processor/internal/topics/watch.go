package topics

import (
	"context"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/reshard"
)

// Watch follows the Sharding in the meta topic, reading only what has been added.
type Watch struct {
	Meta   cluster.Topic
	offset int64
	epoch  int32 // of the leader that offset is from
}

// Poll returns the Sharding if the manifest has been written since the last call, and otherwise a zero one.
func (w *Watch) Poll(ctx context.Context, c *cluster.Cluster) (reshard.Sharding, error) {
	from := w.offset
	news, err := w.News(ctx, c)
	if err != nil {
		return reshard.Sharding{}, err
	}
	m, err := news.Manifest()
	if err != nil {
		w.offset = from
	}
	return m.Sharding, err
}

// News returns the records that have been written since the last call. After a change of leader it returns all of them
// again, since an unclean election gives the offsets of lost records to new ones.
func (w *Watch) News(ctx context.Context, c *cluster.Cluster) (Meta, error) {
	if epoch := c.Leader(w.Meta.Name, 0).Epoch; epoch != w.epoch {
		w.offset = 0
		w.epoch = epoch
	}
	end, err := c.Offset(ctx, cluster.End, w.Meta.Name, 0)
	if err != nil || end <= w.offset {
		return nil, err
	}
	news := Meta{}
	if err := readToEnd(ctx, c, place{topic: w.Meta, offset: w.offset}, news.take); err != nil {
		return nil, err
	}
	w.offset = end
	return news, nil
}
