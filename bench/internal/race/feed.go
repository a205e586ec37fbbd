package race

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/bench/internal/load"
	"github.com/weirstream/weir/internal/harness"
)

// A feed copies an input file into one engine's topics, a run at a time.
//
// A run's input is written behind an open transaction, past which a read-committed engine cannot see, and released by the
// abort. So the engine is running and warm when its clock starts, and none of the loading shares the cores with it.
type feed struct {
	cluster *harness.Cluster
	client  *kgo.Client
	prefix  string
	topics  []string
}

// newFeed creates the topics that q reads.
func newFeed(ctx context.Context, cluster *harness.Cluster, j job, q query) (*feed, error) {
	f := &feed{cluster: cluster, prefix: j.name}
	for _, name := range q.source.topics() {
		f.topics = append(f.topics, f.topic(name))
	}
	err := cluster.CreateTopics(ctx, int32(j.partitions), f.topics...)
	if err == nil && q.side {
		err = writeSide(ctx, cluster, j.name+"-side")
	}
	if err != nil {
		return nil, err
	}
	f.client, err = cluster.Client(
		kgo.TransactionalID(j.name+"-feed"),
		kgo.TransactionTimeout(10*time.Minute),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
	)
	return f, err
}

func (f *feed) topic(name string) string { return f.prefix + "-" + name }

func writeSide(ctx context.Context, cluster *harness.Cluster, topic string) error {
	if err := cluster.CreateTopics(ctx, 1, topic); err != nil {
		return err
	}
	sender, err := load.NewSender(cluster, kgo.DefaultProduceTopic(topic))
	if err != nil {
		return err
	}
	defer sender.Close()
	return sender.Burst(ctx, sideRows, func(key int) {
		sender.Send(ctx, kgo.KeyStringRecord(strconv.Itoa(key), sideValue(int64(key))))
	})
}

// load writes a run's input unseen. It returns the offsets that an engine has committed once it has read it.
func (f *feed) load(ctx context.Context, t *inputFile, run int) (kadm.Offsets, error) {
	topics, err := f.cluster.Admin.ListTopics(ctx, f.topics...)
	if err == nil {
		err = f.block(ctx, topics)
	}
	if err != nil {
		return nil, fmt.Errorf("holding back input: %w", err)
	}
	var records []byte
	for _, b := range t.runs[run] {
		records = slices.Grow(records[:0], b.size)[:b.size]
		_, err = t.file.ReadAt(records, b.at)
		if err == nil {
			err = f.write(ctx, topics[f.topic(b.topic)], int32(b.partition), records)
		}
		if err != nil {
			return nil, fmt.Errorf("loading input: %w", err)
		}
	}
	return f.cluster.Ends(ctx, f.topics...)
}

// block opens a transaction in every partition.
func (f *feed) block(ctx context.Context, topics kadm.TopicDetails) error {
	if err := f.client.BeginTransaction(); err != nil {
		return err
	}
	var blocks []*kgo.Record
	topics.EachPartition(func(p kadm.PartitionDetail) {
		blocks = append(blocks, &kgo.Record{Topic: p.Topic, Partition: p.Partition})
	})
	return f.client.ProduceSync(ctx, blocks...).FirstErr()
}

func (f *feed) write(ctx context.Context, topic kadm.TopicDetail, partition int32, records []byte) error {
	request := &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic.Topic, TopicID: topic.ID,
		Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: records}},
	}}}
	response, err := request.RequestWith(ctx, f.client.Broker(int(topic.Partitions[partition].Leader)))
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

// release lets the engine see what was loaded.
func (f *feed) release(ctx context.Context) error {
	if err := f.client.EndTransaction(ctx, kgo.TryAbort); err != nil {
		return fmt.Errorf("releasing input: %w", err)
	}
	return nil
}
