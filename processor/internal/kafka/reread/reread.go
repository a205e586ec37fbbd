// Package reread reads parts of a source's partitions once, beside the tasks that consume them: a sample of the
// records, or the originals of dead letters.
package reread

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

// budget is the bytes that are fetched ahead. Little is needed, and what is not read is wasted.
const budget = 1 << 20

// Reader is for one goroutine at a time.
type Reader struct {
	fetcher *fetch.Fetcher
	batches *wire.Reader
	wake    chan struct{}
}

// New returns a Reader with connections of its own.
func New(c *cluster.Cluster) (*Reader, error) {
	fetcher, err := fetch.New(c, budget)
	if err != nil {
		return nil, err
	}
	return &Reader{fetcher: fetcher, batches: wire.NewReader(), wake: make(chan struct{}, 1)}, nil
}

// Close closes its connections.
func (r *Reader) Close() { r.fetcher.Close() }

// Done ends a read, when it is given as the next offset.
const Done = math.MaxInt64

// Visit takes a record, which is valid until it returns, and returns the least offset that is wanted next.
type Visit func(*record.Message) (next int64, err error)

// Read visits the committed records of a partition from an offset on, until visit returns Done or the log has no more.
// It skips offsets that the log has lost.
func (r *Reader) Read(ctx context.Context, topic cluster.Topic, partition int32, from int64, visit Visit) (err error) {
	for from != Done {
		from, err = r.readStream(ctx, r.fetcher.Open(topic, partition, from, r.wake), from, visit)
		if err != nil {
			return fmt.Errorf("reading %s, partition %d: %w", topic.Name, partition, err)
		}
	}
	return nil
}

// readStream returns where to open the next stream, once the wanted offset lies beyond all that has been fetched.
func (r *Reader) readStream(ctx context.Context, stream *fetch.Stream, wanted int64, visit Visit) (int64, error) {
	defer stream.Close()
	reached := wanted
	for {
		batches, status := stream.Peek()
		for _, batch := range batches {
			reached = batch.Next
			if reached <= wanted {
				continue
			}
			err := r.batches.Read(batch, wanted, Done, func(m *record.Message) (err error) {
				if m.Offset >= wanted {
					wanted, err = visit(m)
				}
				return err
			})
			if err != nil {
				return 0, err
			}
		}
		stream.Pop(len(batches))
		gap, outOfRange := errors.AsType[*fetch.OutOfRange](status.Err)
		switch {
		case wanted == Done:
			return Done, nil
		case outOfRange && gap.Offset < gap.Start:
			return max(wanted, gap.Start), nil
		case outOfRange:
			return Done, nil
		case status.Err != nil:
			return 0, status.Err
		case !status.Asked.IsZero() && max(reached, wanted) >= status.Stable:
			return Done, nil
		case wanted > reached:
			return wanted, nil
		}
		select {
		case <-r.wake:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// Offsets visits those of the records at the offsets, which are sorted, that the partition still has.
func (r *Reader) Offsets(ctx context.Context, topic cluster.Topic, partition int32, offsets []int64, visit func(*record.Message)) error {
	return r.Read(ctx, topic, partition, offsets[0], func(m *record.Message) (int64, error) {
		for len(offsets) > 0 && offsets[0] <= m.Offset {
			if offsets[0] == m.Offset {
				visit(m)
			}
			offsets = offsets[1:]
		}
		if len(offsets) == 0 {
			return Done, nil
		}
		return offsets[0], nil
	})
}
