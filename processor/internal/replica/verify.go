package replica

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/statestore"
)

// hangingAfter is how long a transaction may stay open before the last committed record. It is three times the
// timeout of weir's transactions.
const hangingAfter = 90 * time.Second

// Commit is what a task commits about its changelogs, by step. Either map may lack a step.
type Commit struct {
	// Offsets has the offset up to which each changelog holds the task's state as of this commit.
	Offsets map[string]int64 `json:"changelogs,omitempty"`
	// Last has the last record that was committed to each changelog.
	Last map[string]Record `json:"last_records,omitempty"`
}

// Record identifies a record of a changelog.
type Record struct {
	Offset    int64  `json:"at"`
	Checksum  uint32 `json:"crc"`
	Tombstone bool   `json:"tombstone,omitempty"`
}

func (c Changelog) lostHead(partition int32, start int64) error {
	return topics.ChangelogLostHead(c.ID, c.Topic.Name, partition, start)
}

func (c Changelog) lostTail(partition int32, offset int64) error {
	return topics.StateLost(c.ID, fmt.Sprintf("%s, partition %d, has lost committed records before offset %d, "+
		"as happens in an unclean leader election", c.Topic.Name, partition, offset))
}

// Verify returns the end of a partition of the changelog. If the partition no longer holds all that was committed to
// it, the error wraps topics.ErrStateLost.
func (c Changelog) Verify(ctx context.Context, brokers *cluster.Cluster, fetcher *fetch.Fetcher, partition int32, committed Commit) (int64, error) {
	start, err := brokers.Offset(ctx, cluster.Start, c.Topic.Name, partition)
	if err != nil {
		return 0, err
	}
	if start > 0 {
		return 0, c.lostHead(partition, start)
	}
	end, err := brokers.Offset(ctx, cluster.End, c.Topic.Name, partition)
	if err != nil {
		return 0, err
	}
	if target := committed.Offsets[c.key()]; end < target {
		return 0, c.lostTail(partition, target)
	}
	last, known := committed.Last[c.key()]
	if !known {
		return end, nil
	}
	// A log that was truncated may have grown past the committed offset again, if only with aborted records.
	batch, err := c.fetchBatch(ctx, fetcher, partition, last.Offset)
	if err != nil {
		return 0, err
	}
	held, err := last.isIn(batch)
	if err == nil && !held {
		err = c.lostTail(partition, last.Offset+1)
	}
	return end, err
}

// fetchBatch returns the first batch that ends after offset.
func (c Changelog) fetchBatch(ctx context.Context, fetcher *fetch.Fetcher, partition int32, offset int64) (wire.Batch, error) {
	wake := make(chan struct{}, 1)
	stream := fetcher.Open(c.Topic.Topic, partition, offset, wake)
	defer stream.Close()
	var firstAnswer time.Time
	for {
		batches, status := stream.Peek()
		if firstAnswer.IsZero() {
			firstAnswer = status.Asked
		}
		switch {
		case len(batches) > 0:
			return batches[0], nil
		case status.Err != nil:
			return wire.Batch{}, fmt.Errorf("reading %s, partition %d: %w", c.Topic.Name, partition, status.Err)
		case status.Stable <= offset && status.Asked.Sub(firstAnswer) > hangingAfter:
			return wire.Batch{}, fmt.Errorf("%s, partition %d, has a transaction at offset %d that does not end; "+
				"find and abort it with kafka-transactions, and start weir again", c.Topic.Name, partition, status.Stable)
		}
		select {
		case <-wake:
		case <-time.After(time.Second):
		case <-ctx.Done():
			return wire.Batch{}, ctx.Err()
		}
	}
}

// isIn reports whether the batch that a log returns for r's offset shows r to be there. Nothing has replaced r, which
// is the last record of its key, so compaction can have removed it only if it is a tombstone.
func (r Record) isIn(b wire.Batch) (bool, error) {
	held := r.Tombstone && b.HasGapFrom(r.Offset)
	err := wire.NewReader().Read(b, r.Offset, r.Offset+1, func(m *record.Message) error {
		held = statestore.Checksum(m.Key, m.Value) == r.Checksum
		return nil
	})
	return held, err
}

// wasTruncated reports whether a stream has ended because the log lost records that had been read.
func wasTruncated(err error) bool {
	if _, ok := errors.AsType[*fetch.Truncated](err); ok {
		return true
	}
	gap, ok := errors.AsType[*fetch.OutOfRange](err)
	return ok && gap.Offset > gap.End
}
