package processor_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/task"
)

// The job's topics, as its methods name them.
const (
	letters   = "dead-letters"
	changelog = "counts.changelog"
	shuffle   = "counts.shuffle"
)

// counting returns a file that counts the records of each k, with further options for its source and its step.
func counting(source, step string) string {
	return `
shards: 2
sources:
  in: {topic: NAME.in, time: t, grace: 0s, ` + source + `}
steps:
  - id: counts
    aggregate: {by: k, fields: {n: count()}, ` + step + `}
sinks:
  - topic: NAME.out
`
}

const (
	windows = "window: {tumbling: 10s}"
	copying = "sources: {in: {topic: NAME.in}}\nsinks: [{topic: NAME.out}]\n"
)

var totals = counting("", "")

// at returns the event of a key at a time in seconds.
func at(key string, second int64) string { return fmt.Sprintf(`{"k":%q,"t":%d}`, key, second*1000) }

func times(n int, event string) []string { return slices.Repeat([]string{event}, n) }

func (j *job) topic(short string) string { return j.name + "." + short }

func (j *job) newClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(j.config.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(10*time.Millisecond), kgo.ProducerLinger(0), kgo.UnknownTopicRetries(-1), kgo.DisableClientMetrics(),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }))...)
	j.must(err)
	return client
}

func (j *job) create(short string, partitions int32, configs map[string]*string) {
	var id kadm.TopicID
	j.await("a topic to be made", func() bool { // one of that name may still be on its way out
		made, err := j.admin.CreateTopic(j.Context(), partitions, -1, configs, j.topic(short))
		if !errors.Is(err, kerr.TopicAlreadyExists) {
			j.must(err)
		}
		id = made.ID
		return err == nil
	})
	j.await("the broker to know of it", func() bool { // and no longer of an earlier one of that name
		request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new(j.topic(short))}}}
		response, err := request.RequestWith(j.Context(), j.client)
		j.must(err)
		return response.Topics[0].TopicID == id
	})
	j.awaitPartitions(short, int(partitions))
}

func (j *job) grow(partitions int) {
	answers, err := j.admin.UpdatePartitions(j.Context(), partitions, j.topic("in"))
	j.must(errors.Join(err, answers.Error()))
	j.awaitPartitions("in", partitions)
}

func (j *job) awaitPartitions(short string, n int) {
	j.await("the partitions of "+short, func() bool { return len(j.offsets(j.admin.ListEndOffsets, short)) == n })
	j.client.Close() // it remembers the topic as it was
	j.client = j.newClient()
	j.admin = kadm.NewClient(j.client)
}

// deleteAll deletes the job's topics and its group.
func (j *job) deleteAll() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	j.await("the topics to go", func() bool {
		all, err := j.admin.ListTopics(ctx)
		j.must(err)
		own := slices.DeleteFunc(all.Names(), func(name string) bool { return !strings.HasPrefix(name, j.topic("")) })
		_, err = j.admin.DeleteTopics(ctx, own...)
		j.must(err)
		return len(own) == 0
	})
	_, _ = j.admin.DeleteGroup(ctx, j.name) // there may be none
}

// offsets returns none for a topic that is not there yet.
func (j *job) offsets(list func(context.Context, ...string) (kadm.ListedOffsets, error), short string) map[int32]int64 {
	listed, err := list(j.Context(), j.topic(short))
	if err != nil || listed.Error() != nil {
		return nil
	}
	offsets := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) { offsets[o.Partition] = o.Offset })
	return offsets
}

func (j *job) produce(client *kgo.Client, records ...*kgo.Record) {
	j.Helper()
	ctx, cancel := context.WithTimeout(j.Context(), patience)
	defer cancel()
	j.must(client.ProduceSync(ctx, records...).FirstErr())
}

// send writes to a partition of the source.
func (j *job) send(partition int32, values ...string) {
	j.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: j.topic("in"), Partition: partition, Value: []byte(value)})
	}
	j.produce(j.client, records...)
}

// awaitCommit waits until the source's tasks have committed all that was sent.
func (j *job) awaitCommit() {
	j.Helper()
	ends := j.offsets(j.admin.ListEndOffsets, "in")
	j.await("the input to be committed", func() bool {
		committed, _ := j.admin.FetchOffsets(j.Context(), j.name)
		for partition, end := range ends {
			if o, ok := committed.Lookup(j.topic("in"), partition); !ok || o.At != end {
				return false
			}
		}
		return true
	})
}

// awaitIdleness waits until every partition of the source has gone idle, and the shards of counts have heard so.
func (j *job) awaitIdleness() {
	j.Helper()
	j.awaitCommit()
	j.await("the source to be idle", func() bool {
		committed, err := j.admin.FetchOffsets(j.Context(), j.name)
		idle := err == nil && len(committed[j.topic("in")]) > 0
		for _, o := range committed[j.topic("in")] {
			var position task.Position
			idle = idle && json.Unmarshal([]byte(o.Metadata), &position) == nil && position.Floor == task.UnknownFloor
		}
		return idle
	})
	ends := j.offsets(j.admin.ListEndOffsets, "counts.shuffle")
	if len(ends) == 0 {
		j.Fatal("the shuffle's offsets cannot be listed")
	}
	j.await("the shards to hear of it", func() bool {
		committed, _ := j.admin.FetchOffsets(j.Context(), j.name)
		for partition, end := range ends {
			if o, ok := committed.Lookup(j.topic("counts.shuffle"), partition); !ok || o.At < end {
				return false
			}
		}
		return true
	})
}

// read returns a topic's committed records, once every transaction that has written to it so far has ended.
func (j *job) read(short string) (records []*kgo.Record) {
	j.Helper()
	ends := j.offsets(j.admin.ListEndOffsets, short)
	client := j.newClient(kgo.ConsumeTopics(j.topic(short)), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.FetchMaxWait(20*time.Millisecond))
	defer client.Close()
	j.await("the end of "+short, func() bool {
		starts := j.offsets(j.admin.ListStartOffsets, short) // a shuffle's may move at any time
		maps.DeleteFunc(ends, func(partition int32, end int64) bool { return starts[partition] >= end })
		if len(ends) == 0 {
			return true
		}
		ctx, cancel := context.WithTimeout(j.Context(), 200*time.Millisecond)
		defer cancel()
		for _, r := range client.PollFetches(ctx).Records() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= ends[r.Partition] {
				delete(ends, r.Partition)
			}
		}
		return len(ends) == 0
	})
	return records
}

// results spells the sink's records, sorted: "a=2", "a@10=2" in the window from 10 s, and "a=gone" for a tombstone.
// Of a running count only each key's last update is kept, since which others appear is not promised.
func (j *job) results() (all []string) {
	j.Helper()
	last := map[string]string{}
	for _, r := range j.read("out") {
		var result struct {
			N     json.Number
			Start *int64 `json:"window_start"`
		}
		if r.Value == nil {
			result.N = "gone"
		} else {
			j.must(json.Unmarshal(r.Value, &result))
		}
		if result.Start != nil {
			all = append(all, fmt.Sprintf("%s@%d=%s", r.Key, *result.Start/1000, result.N))
		} else {
			last[string(r.Key)] = fmt.Sprintf("%s=%s", r.Key, result.N)
		}
	}
	return slices.Sorted(slices.Values(slices.AppendSeq(all, maps.Values(last))))
}

func (j *job) wantResults(want ...string) {
	j.Helper()
	if got := j.results(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		j.Fatalf("the results are %q, want %q", got, want)
	}
}

func (j *job) awaitResult(want string) {
	j.Helper()
	j.await("the result "+want, func() bool { return slices.Contains(j.results(), want) })
}

func (j *job) wantValues(want ...string) {
	j.Helper()
	var got []string
	for _, r := range j.read("out") {
		got = append(got, string(r.Value))
	}
	if !slices.Equal(got, want) {
		j.Fatalf("the sink has %q, want %q", got, want)
	}
}

// wantLetters takes each dead letter as its reason, a space and its value.
func (j *job) wantLetters(want ...string) {
	j.Helper()
	var got []string
	for _, r := range j.read(letters) {
		got = append(got, header(r, "weir-reason")+" "+string(r.Value))
	}
	if !slices.Equal(got, want) {
		j.Fatalf("the dead letters are %.200q, want %q", got, want)
	}
}

func header(r *kgo.Record, name string) string {
	for _, h := range r.Headers {
		if h.Key == name {
			return string(h.Value)
		}
	}
	return ""
}
