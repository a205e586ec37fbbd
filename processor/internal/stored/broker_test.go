package stored

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/fake"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
)

const (
	name = "kept" // of every fixture's topology
	// patience bounds every wait. Only a test that fails uses it up.
	patience = 90 * time.Second
)

// broker is a cluster in memory, and the settings of the instances that run on it.
type broker struct {
	*testing.T
	ctx    context.Context
	fake   *kfake.Cluster
	client *kgo.Client
	admin  *kadm.Client
	config processor.Config
}

func newBroker(t *testing.T, options ...kfake.Opt) *broker {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	b := &broker{T: t, ctx: ctx, fake: must(fake.NewCluster(append(options, kfake.NumBrokers(1))...))(t), config: processor.DefaultConfig()}
	t.Cleanup(b.fake.Close)
	b.client = b.connect()
	b.admin = kadm.NewClient(b.client)
	b.config.Brokers = b.fake.ListenAddrs()
	b.config.StateDir = ""
	b.config.BatchInterval = 20 * time.Millisecond
	b.config.GroupTimeout = time.Minute // a busy machine must not pass for a crash
	b.config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	return b
}

func (b *broker) connect(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(b.fake.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.ProducerLinger(0), kgo.DisableClientMetrics())...))(b.T)
	b.Cleanup(client.Close)
	return client
}

// load returns a broker with the fixture's topics, under their ids and with every record at its offset, since the
// manifest, checkpoints and offset metadata name both. Only from its own files does kfake take an id.
func load(t *testing.T, f *fixture) *broker {
	var topics []map[string]any
	for _, topic := range f.Topics {
		topics = append(topics, map[string]any{"name": topic.Name, "id": topic.ID, "partitions": len(topic.Partitions), "replicas": 1, "configs": topic.Configs})
	}
	dir := t.TempDir()
	for _, file := range []string{"meta.json", "topics.json"} {
		check(t, os.WriteFile(filepath.Join(dir, file), must(json.Marshal(map[string]any{"version": 1, "cluster_id": name, "topics": topics}))(t), 0o600))
	}
	b := newBroker(t, kfake.DataDir(dir))
	transactional := b.connect(kgo.TransactionalID("loader"))
	offsets := kadm.Offsets{}
	for _, topic := range f.Topics {
		for n, p := range topic.Partitions {
			b.fill(transactional, kgo.Record{Topic: topic.Name, Partition: int32(n)}, p)
			if c := p.Committed; c != nil {
				offsets.Add(kadm.Offset{Topic: topic.Name, Partition: int32(n), At: c.Offset, LeaderEpoch: -1, Metadata: c.Metadata})
			}
		}
	}
	check(t, b.admin.CommitAllOffsets(b.ctx, name, offsets))
	return b
}

// fill writes a partition. A gap of one offset is made by a commit's marker, and a longer one by an aborted transaction.
func (b *broker) fill(transactional *kgo.Client, place kgo.Record, p *partition) {
	transact := func(records []*kgo.Record, end kgo.TransactionEndTry) {
		check(b.T, errors.Join(transactional.BeginTransaction(), transactional.ProduceSync(b.ctx, records...).FirstErr(), transactional.EndTransaction(b.ctx, end)))
	}
	filler := func(n int64) (records []*kgo.Record) {
		for range n {
			records = append(records, &kgo.Record{Topic: place.Topic, Partition: place.Partition, Key: []byte("filler")})
		}
		return records
	}
	run := filler(p.Start)
	next := p.Start
	for _, m := range append(slices.Clone(p.Records), &message{Offset: p.End}) {
		switch gap := m.Offset - next; {
		case gap == 1:
			transact(run, kgo.TryCommit)
			run = nil
		case gap > 1:
			check(b.T, b.client.ProduceSync(b.ctx, run...).FirstErr())
			transact(filler(gap-1), kgo.TryAbort)
			run = nil
		}
		r := &kgo.Record{Topic: place.Topic, Partition: place.Partition, Key: m.Key, Value: m.Value, Timestamp: time.UnixMilli(m.Time)}
		for key, value := range m.Headers {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
		}
		run = append(run, r)
		next = m.Offset + 1
	}
	check(b.T, b.client.ProduceSync(b.ctx, run[:len(run)-1]...).FirstErr())
	check(b.T, b.fake.DeleteRecords(place.Topic, place.Partition, p.Start))
	if end := b.fake.PartitionInfo(place.Topic, place.Partition).HighWatermark; end != p.End {
		b.Fatalf("%s, partition %d, was loaded up to offset %d, not %d", place.Topic, place.Partition, end, p.End)
	}
}

// dump returns all topics, with the group's offsets. No transaction may be open.
func (b *broker) dump() (topics []*topic) {
	offsets, err := b.admin.FetchOffsets(b.ctx, name)
	check(b.T, err)
	from := map[string]map[int32]kgo.Offset{}
	byName := map[string]*topic{}
	unread := 0
	for _, listed := range must(kadm.NewClient(b.connect()).ListTopics(b.ctx))(b.T).Names() {
		info := b.fake.TopicInfo(listed)
		t := &topic{Name: listed, ID: info.TopicID[:], Configs: map[string]string{}}
		for key, value := range info.Configs {
			t.Configs[key] = *value
		}
		from[listed] = map[int32]kgo.Offset{}
		for n := range int32(len(b.fake.PartitionInfos(listed))) {
			log := b.fake.PartitionInfo(listed, n)
			p := &partition{Start: log.LogStartOffset, End: log.HighWatermark}
			if o, ok := offsets.Lookup(listed, n); ok {
				p.Committed = &committed{o.At, o.Metadata}
			}
			t.Partitions = append(t.Partitions, p)
			if p.Start < p.End {
				from[listed][n] = kgo.NewOffset().At(p.Start)
				unread++
			}
		}
		topics = append(topics, t)
		byName[listed] = t
	}
	reader := b.connect(kgo.ConsumePartitions(from), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer reader.Close()
	for unread > 0 {
		fetches := reader.PollFetches(b.ctx)
		check(b.T, fetches.Err())
		for _, r := range fetches.Records() {
			p := byName[r.Topic].Partitions[r.Partition]
			if r.Offset+1 == p.End {
				unread--
			}
			if r.Attrs.IsControl() {
				continue
			}
			m := &message{Offset: r.Offset, Time: r.Timestamp.UnixMilli(), Key: r.Key, Value: r.Value, Headers: map[string]string{}}
			for _, h := range r.Headers {
				m.Headers[h.Key] = string(h.Value)
			}
			p.Records = append(p.Records, m)
		}
	}
	return topics
}

func (b *broker) send(inputs []input) {
	var records []*kgo.Record
	for _, in := range inputs {
		var value []byte // an empty one stands for a tombstone
		if in.Value != "" {
			value = []byte(in.Value)
		}
		records = append(records, &kgo.Record{
			Topic: in.Topic, Partition: in.Partition, Key: []byte(in.Key), Value: value,
			Headers: []kgo.RecordHeader{{Key: "via", Value: []byte("test")}},
		})
	}
	check(b.T, b.client.ProduceSync(b.ctx, records...).FirstErr())
}

// finish processes all input, and closes every window.
func (b *broker) finish(plan *topology.Plan) error {
	config := b.config
	config.UntilEnd = true
	config.CloseWindows = true
	return processor.Run(b.ctx, plan, config)
}

// serve starts an instance, and returns once it has its tasks, with its claim and grant.
func (b *broker) serve(plan *topology.Plan) (claim, grant []byte, stop func()) {
	ctx, cancel := context.WithCancel(b.ctx)
	done := make(chan error, 1)
	go func() {
		defer cancel()
		done <- processor.Run(ctx, plan, b.config)
	}()
	if _, err := b.fake.WaitGroupStable(ctx, name, 1); err != nil {
		b.Fatal(err, <-done)
	}
	member := b.member()
	return member.ProtocolMetadata, member.MemberAssignment, func() {
		cancel()
		check(b.T, <-done)
	}
}

func (b *broker) member() kmsg.DescribeGroupsResponseGroupMember {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{name}
	return must(request.RequestWith(b.ctx, b.client))(b.T).Groups[0].Members[0]
}
