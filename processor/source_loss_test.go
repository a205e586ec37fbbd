package processor_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/processor"
)

func (j *job) recreateSource(partitions int32) {
	_, err := j.admin.DeleteTopic(j.Context(), j.topic("in"))
	j.must(err)
	j.create("in", partitions, nil)
}

// sourceOffset returns the group's offset for the source's first partition.
func (j *job) sourceOffset() kadm.Offset {
	j.Helper()
	offsets, err := j.admin.FetchOffsets(j.Context(), j.name)
	j.must(err)
	committed, _ := offsets.Lookup(j.topic("in"), 0)
	return committed.Offset
}

func (j *job) setOffset(offset kadm.Offset) {
	j.Helper()
	var offsets kadm.Offsets
	offsets.Add(offset)
	j.await("the offset to be set", func() bool {
		err := j.admin.CommitAllOffsets(j.Context(), j.name, offsets)
		if !errors.Is(err, kerr.UnknownTopicOrPartition) && !errors.Is(err, kerr.UnknownTopicID) {
			j.must(err)
		}
		return err == nil
	})
}

func TestARecreatedSourceStopsTheJob(t *testing.T) {
	for _, partitions := range []int32{1, 3} {
		t.Run(fmt.Sprint("from 2 partitions to ", partitions), func(t *testing.T) {
			j := newJob(t, 2, counting("start: latest", windows))
			j.drain()
			j.send(0, at("a", 1))
			j.send(1, at("a", 2))
			j.drain()
			j.recreateSource(partitions)
			j.send(0, at("a", 3), at("a", 4))
			j.send(partitions-1, at("a", 5))

			const cause = "was deleted and created again"
			for range 2 {
				j.startToEnd().wantFailure("NAME.in "+cause, "--skip-missing-input")
			}
			if _, err := processor.CheckDeployment(t.Context(), j.plan, j.config); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("the check returns %v", err)
			}
			j.config.SkipMissingInput = true
			j.drain()
			j.config.SkipMissingInput = false
			_, err := processor.CheckDeployment(t.Context(), j.plan, j.config)
			j.must(err)
			j.finish()
			j.wantResults("a@0=5")
			j.wantLetters()
		})
	}
}

// An instance that runs while its source is recreated can commit an offset of the old topic under the new one's name.
func TestAnOffsetOfADeletedSourceIsNotUsed(t *testing.T) {
	for _, release := range []string{"this release", "the first release"} {
		t.Run(release, func(t *testing.T) {
			j := newJob(t, 1, copying)
			j.send(0, "1", "2")
			j.drain()
			stale := j.sourceOffset()
			if release == "the first release" { // which wrote the topic's id only in the meta topic's started/ records
				stale.LeaderEpoch = -1
				stale.Metadata = strings.Replace(stale.Metadata, `"topic_id"`, `"unused"`, 1)
				for _, r := range j.read("meta") {
					if strings.HasPrefix(string(r.Key), "source/") {
						j.produce(j.client, &kgo.Record{Topic: r.Topic, Key: r.Key})
					}
				}
			}
			j.recreateSource(1)
			j.send(0, "3", "4", "5")
			j.setOffset(stale)
			j.startToEnd().wantFailure("NAME.in was deleted and created again")
			j.config.SkipMissingInput = true
			j.drain()
			j.drain()
			j.wantValues("1", "2", "3", "4", "5")
		})
	}
}

// The broker in memory cannot lose records, so the offset is set to where a job would be that had read two more.
func TestATruncatedSourceStopsTheJob(t *testing.T) {
	for _, refill := range [][]string{{"3"}, {"3", "4"}, {"3", "4", "5"}} {
		t.Run(fmt.Sprint(len(refill), " new records"), func(t *testing.T) {
			j, fake := newFakeJob(t, 1, copying)
			j.must(fake.MoveTopicPartition(j.topic("in"), 0, 0))
			j.send(0, "1", "2")
			j.drain()
			offset := j.sourceOffset()
			if want := fake.PartitionInfo(j.topic("in"), 0).Epoch; offset.LeaderEpoch != want {
				t.Fatalf("the leader epoch %d is committed, want %d", offset.LeaderEpoch, want)
			}
			offset.At = 4
			j.setOffset(offset)
			j.must(fake.MoveTopicPartition(j.topic("in"), 0, 0))
			j.send(0, refill...)

			for range 2 {
				j.startToEnd().wantFailure("NAME.in, partition 0", "truncated to offset 2", "--skip-missing-input")
			}
			j.wantValues("1", "2")
			j.config.SkipMissingInput = true
			j.drain()
			j.wantValues(append([]string{"1", "2"}, refill...)...)
		})
	}
}

func TestATruncatedShuffleIsNeverSkipped(t *testing.T) {
	j, fake := newFakeJob(t, 1, totals)
	j.send(0, at("a", 1))
	j.drain()
	committed, err := j.admin.FetchOffsets(t.Context(), j.name)
	j.must(err)
	offset, _ := committed.Lookup(j.topic(shuffle), 0)
	offset.At++
	j.setOffset(offset.Offset)
	j.must(fake.MoveTopicPartition(j.topic(shuffle), 0, 0))
	j.produce(j.client, &kgo.Record{Topic: j.topic(shuffle), Value: []byte("in place of a lost row")})
	j.config.SkipMissingInput = true
	j.start().wantFailure("NAME.counts.shuffle, partition 0, has lost rows", "truncated", "weir reset")
}

func TestStartLatestGetsAllOfAnOpenTransaction(t *testing.T) {
	j := newJob(t, 1, strings.Replace(copying, "NAME.in", "NAME.in, start: latest", 1))
	j.send(0, "0")
	producer := j.newClient(kgo.TransactionalID(j.topic("upstream")))
	defer producer.Close()
	j.must(producer.BeginTransaction())
	j.produce(producer, &kgo.Record{Topic: j.topic("in"), Value: []byte("1")})
	in := j.start()
	j.await("the first commit", func() bool {
		offsets, _ := j.admin.FetchOffsets(t.Context(), j.name)
		_, ok := offsets.Lookup(j.topic("in"), 0)
		return ok
	})
	j.produce(producer, &kgo.Record{Topic: j.topic("in"), Value: []byte("2")})
	j.must(producer.EndTransaction(t.Context(), kgo.TryCommit))
	in.stop()
	j.drain()
	j.wantValues("1", "2")
}

// The source's tasks wait for the table, with batches that would fill the input budget many times.
func TestTasksThatWaitLeaveRoomForTheirTable(t *testing.T) {
	const partitions = 8
	j := newJob(t, partitions, `
sources:
  in: {topic: NAME.in}
  users: {topic: NAME.users, table: true}
steps:
  - {id: found, from: in, lookup: {table: users, key: k, as: user}}
  - select: {name: user.name}
sinks:
  - topic: NAME.out
`)
	j.config.Memory = 8 << 20
	j.create("users", 1, map[string]*string{"cleanup.policy": new("compact")})
	plain := j.newClient(kgo.ProducerBatchCompression(kgo.NoCompression()))
	defer plain.Close()
	padding := strings.Repeat("x", 400<<10)
	for n := range int32(partitions) {
		j.produce(plain, &kgo.Record{Topic: j.topic("in"), Partition: n, Value: fmt.Appendf(nil, `{"k":"a","padding":%q}`, padding)})
		j.produce(plain, &kgo.Record{Topic: j.topic("users"), Key: []byte("a"), Value: fmt.Appendf(nil, `{"name":%d,"padding":%q}`, n, padding)})
	}
	j.drain()
	j.wantValues(times(partitions, `{"name":7}`)...)
}
