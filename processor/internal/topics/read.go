package topics

import (
	"context"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

type place struct {
	topic     cluster.Topic
	partition int32
	offset    int64
}

// readToEnd visits a partition's committed records from a place, or from its start if that is later.
func readToEnd(ctx context.Context, c *cluster.Cluster, from place, visit func(*record.Message) error) error {
	name := from.topic.Name
	end, err := c.Offset(ctx, cluster.End, name, from.partition)
	if err != nil || end <= from.offset {
		return err
	}
	at, err := c.Offset(ctx, cluster.Start, name, from.partition)
	if err != nil {
		return err
	}
	fetcher, err := fetch.New(c, 4<<20)
	if err != nil {
		return err
	}
	defer fetcher.Close()
	at = max(at, from.offset)
	wake := make(chan struct{}, 1)
	reader := wire.NewReader()
	for stream := fetcher.Open(from.topic, from.partition, at, wake); at < end; {
		select {
		case <-wake:
		case <-ctx.Done():
			return fmt.Errorf("reading %s: %w", name, ctx.Err())
		}
		batches, status := stream.Peek()
		for _, b := range batches {
			if err := reader.Read(b, at, math.MaxInt64, visit); err != nil {
				return fmt.Errorf("reading %s: %w", name, err)
			}
			at = b.Next
		}
		stream.Pop(len(batches))
		if status.Err != nil {
			return fmt.Errorf("reading %s: %w", name, status.Err)
		}
	}
	return nil
}
