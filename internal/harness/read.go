package harness

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Reader follows one topic from its start, as a read-committed consumer.
type Reader struct {
	cluster *Cluster
	client  *kgo.Client
	topic   string
	visit   func(*kgo.Record)
	next    map[int32]int64
}

// NewReader returns a reader that hands each committed record to visit, each partition's in order.
func (c *Cluster) NewReader(topic string, visit func(*kgo.Record)) (*Reader, error) {
	client, err := c.Client(
		kgo.ConsumeTopics(topic),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// A transactional topic ends in a marker: without it, the end would never be seen to be reached.
		kgo.KeepControlRecords(),
	)
	if err != nil {
		return nil, err
	}
	return &Reader{cluster: c, client: client, topic: topic, visit: visit, next: map[int32]int64{}}, nil
}

// Close releases the reader's connections.
func (r *Reader) Close() { r.client.Close() }

// Until reads until done says yes. It is asked between fetches.
func (r *Reader) Until(ctx context.Context, done func() bool) error {
	for !done() {
		fetches := r.client.PollFetches(ctx)
		if ctx.Err() != nil {
			return fmt.Errorf("reading %s: %w", r.topic, context.Cause(ctx))
		}
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("reading %s: %w", r.topic, err)
		}
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			for _, record := range p.Records {
				if !record.Attrs.IsControl() {
					r.visit(record)
				}
			}
			if n := len(p.Records); n > 0 {
				r.next[p.Partition] = p.Records[n-1].Offset + 1
			}
		})
	}
	return nil
}

// ToEnd reads all that has been written so far, waiting for open transactions to be decided.
func (r *Reader) ToEnd(ctx context.Context) error {
	ends, err := r.cluster.Ends(ctx, r.topic)
	if err != nil {
		return err
	}
	return r.Until(ctx, func() bool {
		reached := true
		ends.Each(func(end kadm.Offset) { reached = reached && r.next[end.Partition] >= end.At })
		return reached
	})
}

// ReadAll hands every committed record of the topic to visit.
func (c *Cluster) ReadAll(ctx context.Context, topic string, visit func(*kgo.Record)) error {
	r, err := c.NewReader(topic, visit)
	if err != nil {
		return err
	}
	defer r.Close()
	return r.ToEnd(ctx)
}
