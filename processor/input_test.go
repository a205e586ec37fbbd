package processor_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const broken = "{\"k\": \xff"

func TestPoisonPillIsOneDeadLetter(t *testing.T) {
	j := newJob(t, 1, copying)
	j.send(0, "1", broken)
	j.drain()
	j.send(0, "2")
	j.drain()
	j.wantValues("1", "2")
	j.wantLetters("decode " + broken)
}

// The batch's output and dead letter are on the broker when its commit is refused, as they are at a crash.
func TestFailedCommitRepeatsNothing(t *testing.T) {
	j, fake := newFakeJob(t, 1, totals)
	j.send(0, at("a", 1))
	j.drain()
	j.send(0, at("a", 2), broken, at("a", 3))
	refuseCommitAfter(fake, j.topic(letters))
	refuseCommitAfter(fake, j.topic(changelog))
	j.drain()
	j.wantResults("a=3")
	j.wantLetters("decode " + broken)
	if j.logged("a transaction failed") == 0 {
		t.Error("no commit failed")
	}
}

// refuseCommitAfter fences the first transaction that ends after a topic has grown.
func refuseCommitAfter(fake *kfake.Cluster, topic string) {
	id := fake.TopicInfo(topic).TopicID
	written := false
	fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		for _, t := range request.(*kmsg.ProduceRequest).Topics {
			written = written || t.Topic == topic || t.TopicID == id
		}
		return nil, nil, false
	})
	fake.ControlKey(int16(kmsg.EndTxn), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.EndTxnResponse)
		response.ErrorCode = kerr.ProducerFenced.Code
		return response, nil, written
	})
}

func TestOnErrorSkip(t *testing.T) {
	j := newJob(t, 1, "on_error: skip\n"+copying)
	j.send(0, "1", broken, broken, "2")
	j.drain()
	j.wantValues("1", "2")
	j.wantLetters()
	j.wantLogged("reason=decode records=2", 1)
}

func TestOnErrorStopLosesNothing(t *testing.T) {
	j := newJob(t, 1, "on_error: stop\n"+copying)
	j.send(0, "1", broken, "2")
	for range 2 {
		j.start().wantFailure("offset 1 of NAME.in, partition 0", "decode", "on_error")
	}
	j.edit(copying)
	j.drain()
	j.wantValues("1", "2")
	j.wantLetters("decode " + broken)
}

func TestOnErrorDoesNotCoverInternalTopics(t *testing.T) {
	j := newJob(t, 1, "on_error: skip\n"+totals)
	j.drain()
	garbage := &kgo.Record{Topic: j.topic(shuffle), Partition: 1, Value: []byte("garbage")}
	j.produce(j.client, garbage)
	j.start().wantFailure(fmt.Sprintf("offset %d of NAME.counts.shuffle, partition 1", garbage.Offset))
}

func TestOversizedResultIsASmallDeadLetter(t *testing.T) {
	j := newJob(t, 1, `
sources: {in: {topic: NAME.in, time: t, grace: 0s}}
steps:
  - id: all
    aggregate: {by: k, window: {tumbling: 10s}, fields: {texts: collect(text)}}
  - select: {window_start: window_start, n: len(texts)}
sinks:
  - {topic: NAME.whole, from: all}
  - {topic: NAME.out}
`)
	j.create("whole", 1, map[string]*string{"max.message.bytes": new("1000000")})
	for range 2 {
		j.send(0, times(1000, fmt.Sprintf(`{"k":"a","t":1,"text":%q}`, strings.Repeat("x", 1024)))...)
		j.drain()
		j.moveElsewhere()
	}
	j.finish()
	j.wantResults("a@0=2000")
	dead := j.read(letters)
	if len(dead) != 1 || header(dead[0], "weir-reason") != "too_large" || len(dead[0].Value) > 4096 || len(j.read("whole")) != 0 {
		t.Errorf("want one small too_large letter in place of the result, and there are %d letters", len(dead))
	}
}

func TestLongIDsStayApart(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, `{"k":9007199254740992,"t":1}`, `{"k":9007199254740993,"t":1}`)
	j.drain()
	j.wantResults("9007199254740992=1", "9007199254740993=1")
}

func TestInputThatAgedOutIsNamed(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, times(50, at("a", 1))...)
	j.drain()
	j.send(0, times(50, at("a", 1))...)
	var below kadm.Offsets
	below.AddOffset(j.topic("in"), 0, 75, -1)
	answers, err := j.admin.DeleteRecords(t.Context(), below)
	j.must(errors.Join(err, answers.Error()))

	j.start().wantFailure("offsets 50 to 74 of NAME.in, partition 0", "--skip-missing-input")
	j.wantResults("a=50")
	j.config.SkipMissingInput = true
	j.drain()
	j.wantResults("a=75")
	j.wantLogged("from=50 to=74", 1)
}

func TestExpiredOffsetsCountNothingTwice(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, at("a", 1))
	j.drain()
	j.await("the group to be deleted", func() bool {
		_, err := j.admin.DeleteGroup(t.Context(), j.name)
		return err == nil
	})
	j.start().wantFailure("the group NAME has lost its offset", "twice")
	j.wantResults("a=1")
}

func TestStartLatestHoldsOnlyForTheFirstStart(t *testing.T) {
	j := newJob(t, 1, counting("start: latest", ""))
	j.send(0, at("before", 1))
	j.drain()
	j.grow(2)
	j.send(0, at("after", 1))
	j.send(1, at("after", 1))
	j.drain()
	j.wantResults("after=2")
}

func TestStartAtATime(t *testing.T) {
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	j := newJob(t, 2, counting("start: "+start.UTC().Format(time.RFC3339), ""))
	write := func(partition int32, key string, after time.Duration) {
		j.produce(j.client, &kgo.Record{Topic: j.topic("in"), Partition: partition, Value: []byte(at(key, 1)), Timestamp: start.Add(after)})
	}
	write(0, "before", -time.Millisecond)
	write(0, "from", 0)
	write(0, "from", time.Minute)
	write(1, "before", -time.Minute) // this partition has nothing so late
	j.drain()
	j.wantResults("from=2")
}

func TestPartitionsAddedWhileStopped(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, at("c", 1), at("c", 2))
	j.drain()
	j.grow(5)
	j.send(4, at("c", 3))
	j.drain()
	j.wantResults("c=3")
}

func TestPartitionsAddedWhileRunning(t *testing.T) {
	j := newJob(t, 1, totals)
	j.send(0, at("c", 1), at("c", 2))
	in := j.start()
	j.awaitResult("c=2")
	j.grow(5)
	j.send(4, at("c", 3))
	j.awaitResult("c=3")
	in.stop()
}

func TestPartitionsAddedUnderKeyedByAreRefused(t *testing.T) {
	j := newJob(t, 1, counting("keyed_by: k", ""))
	j.send(0, at("c", 1), at("c", 2))
	in := j.start()
	j.awaitResult("c=2")
	j.grow(2)
	j.send(1, at("c", 3))
	in.wantFailure("NAME.in has gone from 1 to 2 partitions", "keyed_by")
	j.start().wantFailure("NAME.in has gone from 1 to 2 partitions", "keyed_by")
	j.wantResults("c=2")
}

func TestMissingSourceIsNamed(t *testing.T) {
	j := newJob(t, 1, strings.Replace(copying, "NAME.in", "NAME.absent", 1))
	j.start().wantFailure("the source topic NAME.absent does not exist")
}
