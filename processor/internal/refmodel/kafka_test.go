package refmodel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/internal/fake"
)

// startCluster creates the sinks too, or weir would compact those of updates, which then refuse the null group.
func (tr *trial) startCluster() (err error) {
	options := []kfake.Opt{
		kfake.NumBrokers(pick(tr.generator, 1, 1, 3)),
		kfake.ListenFn(tr.faults.listen),
		kfake.DefaultNumPartitions(2),
	}
	if tr.oneIn(3) {
		options = append(options, kfake.MaxVersions(kversion.V3_9_0()))
		tr.logf("the brokers speak the older transaction protocol")
	}
	tr.cluster, err = fake.NewCluster(options...)
	if err != nil {
		return err
	}
	tr.faults.install(tr.cluster)
	for _, s := range tr.job.sources {
		err = errors.Join(err, tr.cluster.CreateTopic(s.name, int32(s.partitions), nil))
		tr.logf("%s has %d partitions", s.name, s.partitions)
	}
	for _, t := range tr.job.tables {
		err = errors.Join(err, tr.cluster.CreateTopic(t.name, int32(t.partitions), map[string]string{"retention.ms": "-1"}))
	}
	for _, s := range tr.job.sinks {
		err = errors.Join(err, tr.cluster.CreateTopic(s.topic, pick[int32](tr.generator, 1, 3), nil))
	}
	return err
}

func (tr *trial) connect(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options,
		kgo.SeedBrokers(tr.cluster.ListenAddrs()...), kgo.MetadataMinAge(10*time.Millisecond), kgo.DisableClientMetrics())...)
}

// load writes many small Kafka batches, since a transaction can end only between two.
func (tr *trial) load(ctx context.Context, input []*message) error {
	return tr.produce(ctx, each(input, (*message).record))
}

func (tr *trial) produce(ctx context.Context, records []*kgo.Record) error {
	client, err := tr.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer client.Close()
	for batch := range slices.Chunk(records, 1+len(records)/pick(tr.generator, 2, 15, 60)) {
		if err := client.ProduceSync(ctx, batch...).FirstErr(); err != nil {
			return fmt.Errorf("loading input: %w", err)
		}
	}
	return nil
}

// committed reads the sinks and dead letters, each partition in order, and counts the records that were aborted.
func (tr *trial) committed(ctx context.Context) (records []*kgo.Record, aborted int, err error) {
	topics := append(each(tr.job.sinks, func(s sink) string { return s.topic }), deadLetters)
	for _, topic := range topics {
		for _, p := range tr.cluster.PartitionInfos(topic) {
			if p.LastStableOffset != p.HighWatermark {
				return nil, 0, fmt.Errorf("a transaction was left open on %s, partition %d", topic, p.Partition)
			}
		}
	}
	records, aborted, err = tr.read(ctx, topics)
	return slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Attrs.IsControl() }), aborted, err
}

// read is committed for any topics. It keeps the markers of transactions, and stops at one that is open.
func (tr *trial) read(ctx context.Context, topics []string) (records []*kgo.Record, aborted int, err error) {
	starts := map[string]map[int32]kgo.Offset{}
	ends := map[string][]int64{}
	unread := 0
	for _, topic := range topics {
		starts[topic] = map[int32]kgo.Offset{}
		for _, p := range tr.cluster.PartitionInfos(topic) {
			ends[topic] = append(ends[topic], p.LastStableOffset)
			if p.LastStableOffset > 0 {
				starts[topic][p.Partition] = kgo.NewOffset().AtStart()
				unread = unread + 1
				aborted = aborted + int(p.LastStableOffset)
			}
		}
	}
	maps.DeleteFunc(starts, func(_ string, partitions map[int32]kgo.Offset) bool { return len(partitions) == 0 })
	client, err := tr.connect(
		kgo.ConsumePartitions(starts), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(10*time.Millisecond),
		kgo.KeepControlRecords(), // a partition ends in a marker
	)
	if err != nil {
		return nil, 0, err
	}
	defer client.Close()
	for unread > 0 {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, 0, fmt.Errorf("reading results: %w", err)
		}
		for r := range fetches.RecordsAll() {
			aborted--
			records = append(records, r)
			if r.Offset == ends[r.Topic][r.Partition]-1 {
				unread--
			}
		}
	}
	return records, aborted, nil
}
