package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// tail is one partition that is read up to end.
type tail struct {
	end     int64
	records []*kgo.Record
}

// Committed returns the committed records of distinct topics, by topic, then partition, then offset. Nothing may be
// writing to them.
func (b *Broker) Committed(ctx context.Context, topics []string) ([]*kgo.Record, error) {
	tails := map[string][]tail{}
	starts := map[string]map[int32]kgo.Offset{}
	unread := 0
	for _, topic := range topics {
		partitions := b.cluster.PartitionInfos(topic)
		tails[topic] = make([]tail, len(partitions))
		for _, p := range partitions {
			if p.LastStableOffset == 0 {
				continue
			}
			if starts[topic] == nil {
				starts[topic] = map[int32]kgo.Offset{}
			}
			starts[topic][p.Partition] = kgo.NewOffset().AtStart()
			tails[topic][p.Partition].end = p.LastStableOffset
			unread++
		}
	}
	if unread == 0 {
		return nil, nil
	}
	client, err := b.connect(
		kgo.ConsumePartitions(starts),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// A partition's last offset is usually a transaction's marker, and only seeing it tells that the end is reached.
		kgo.KeepControlRecords(),
		kgo.FetchMaxWait(10*time.Millisecond),
	)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for unread > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, fmt.Errorf("reading results from the embedded broker: %w", err)
		}
		for r := range fetches.RecordsAll() {
			t := &tails[r.Topic][r.Partition]
			if !r.Attrs.IsControl() {
				t.records = append(t.records, r)
			}
			if r.Offset == t.end-1 {
				unread--
			}
		}
	}
	var records []*kgo.Record
	for _, topic := range topics {
		for _, t := range tails[topic] {
			records = append(records, t.records...)
		}
	}
	return records, nil
}
