package processor_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor"
)

// newJobOnKafka is for a scenario that needs a broker to validate records, which the one in memory does not.
func newJobOnKafka(t *testing.T, file string) *job {
	if os.Getenv("WEIR_TEST_BROKERS") == "" {
		t.Skip("needs Apache Kafka in WEIR_TEST_BROKERS")
	}
	return newJob(t, 1, file)
}

// topicSettings takes each as name=value.
func topicSettings(settings ...string) map[string]*string {
	configs := map[string]*string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		configs[name] = &value
	}
	return configs
}

// hasSettings reports whether a topic has all the settings.
func (j *job) hasSettings(short string, settings ...string) bool {
	described, err := j.admin.DescribeTopicConfigs(j.Context(), j.topic(short))
	j.must(err)
	want := topicSettings(settings...)
	for _, config := range described[0].Configs {
		if value := want[config.Key]; value != nil && *value == config.MaybeValue() {
			delete(want, config.Key)
		}
	}
	return len(want) == 0
}

func (j *job) changeSettings(short string, settings ...string) {
	j.Helper()
	var changes []kadm.AlterConfig
	for name, value := range topicSettings(settings...) {
		changes = append(changes, kadm.AlterConfig{Name: name, Value: value})
	}
	answers, err := j.admin.AlterTopicConfigs(j.Context(), changes, j.topic(short))
	j.must(err)
	j.must(answers[0].Err)
	j.await("the settings of "+short, func() bool { return j.hasSettings(short, settings...) })
}

const stamping = "shards: 1\nsources: {in: {topic: NAME.in, time: t}}\nsinks: [{topic: NAME.out, timestamp: $time}]\n"

func TestAReplayAcrossTheOldestTimestampAllowed(t *testing.T) {
	j := newJobOnKafka(t, stamping)
	j.create("out", 1, topicSettings("message.timestamp.before.max.ms=3600000"))
	// The limit moves with the clock, so for a minute some record is always just about to pass it.
	const records = 60_000
	oldest := time.Now().Add(-time.Hour - time.Second).UnixMilli()
	var events []string
	for i := range int64(records) {
		events = append(events, fmt.Sprintf(`{"t":%d}`, oldest+i))
	}
	j.send(0, events...)
	j.drain()
	limit := time.Now().Add(-time.Hour).UnixMilli()
	written := j.read("out")
	dead := j.read(letters)
	if len(written)+len(dead) != records || len(dead) < 1000 {
		t.Fatalf("%d records are written and %d are dead letters, of %d", len(written), len(dead), records)
	}
	if newest := oldest + int64(len(dead)); newest > limit+5000 {
		t.Errorf("records %d ms within the limit are dead letters", newest-limit)
	}
}

func TestATopicWithLogAppendTimeTakesAnyTimestamp(t *testing.T) {
	j := newJobOnKafka(t, stamping)
	j.create("out", 1, topicSettings("message.timestamp.type=LogAppendTime", "message.timestamp.before.max.ms=1000"))
	j.send(0, `{"t":1500000000000}`)
	j.drain()
	j.wantValues(`{"t":1500000000000}`)
	j.wantLetters()
}

func TestASinksLimitsChangeWhileItRuns(t *testing.T) {
	j := newJob(t, 1, "shards: 1\n"+copying)
	large := fmt.Sprintf(`{"text":%q}`, randomText(4000))
	j.start()
	j.send(0, "1")
	j.awaitCommit()
	j.changeSettings("out", "max.message.bytes=2000")
	j.send(0, "2", large, "3")
	j.awaitCommit()
	j.wantValues("1", "2", "3")
	j.wantLetters("too_large " + large)

	j.changeSettings("out", "max.message.bytes=100000")
	j.await("a large record to be written again", func() bool {
		j.send(0, large)
		j.awaitCommit()
		return len(j.read("out")) > 3
	})
}

func TestASinkIsCompactedWhileItRuns(t *testing.T) {
	j := newJobOnKafka(t, "shards: 1\n"+copying)
	j.start()
	j.send(0, "1")
	j.awaitCommit()
	j.changeSettings("out", "cleanup.policy=compact")
	j.produce(j.client, &kgo.Record{Topic: j.topic("in"), Value: []byte("2")}, &kgo.Record{Topic: j.topic("in"), Key: []byte("k"), Value: []byte("3")})
	j.awaitCommit()
	j.wantValues("1", "3")
	j.wantLetters("encode 2")
}

func TestAChangelogsLimitIsLoweredWhileItRuns(t *testing.T) {
	j := newJob(t, 1, totals)
	in := j.start()
	j.send(0, at("a", 1))
	j.awaitResult("a=1")
	j.changeSettings(changelog, "max.message.bytes=1000")
	key := randomText(2000)
	j.send(0, at(key, 1))
	in.wantFailure("NAME.counts.changelog needs max.message.bytes=8388608")
	j.changeSettings(changelog, "max.message.bytes=8388608")
	j.drain()
	j.wantResults("a=1", key+"=1")
}

// Some brokers validate records against a schema, and need not say which record of a batch they mean.
func TestARecordThatABrokerRefusesIsADeadLetter(t *testing.T) {
	j, fake := newFakeJob(t, 1, "shards: 1\n"+copying)
	j.create("out", 1, nil)
	described, err := j.admin.ListTopics(j.Context(), j.topic("out"))
	j.must(err)
	invalid := `"` + randomText(40) + `"`
	fake.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		for _, topic := range request.(*kmsg.ProduceRequest).Topics {
			if topic.TopicID == described[j.topic("out")].ID && strings.Contains(string(topic.Partitions[0].Records), invalid) {
				refused := []kmsg.ProduceResponseTopicPartition{{ErrorCode: kerr.InvalidRecord.Code}}
				response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{TopicID: topic.TopicID, Partitions: refused})
			}
		}
		return response, nil, len(response.Topics) > 0
	})
	j.send(0, "1", "2", invalid, "3", "4")
	j.drain()
	j.wantValues("1", "2", "3", "4")
	j.wantLetters("encode " + invalid)
}

func TestADeletedOutputIsExplained(t *testing.T) {
	for short, advice := range map[string]string{"out": "the results in that sink are gone", letters: "the dead letters in it are gone"} {
		t.Run(short, func(t *testing.T) {
			j := newJob(t, 1, "shards: 1\n"+copying)
			in := j.start()
			j.send(0, "1", "{")
			j.awaitCommit()
			_, err := j.admin.DeleteTopic(j.Context(), j.topic(short))
			j.must(err)
			j.await("the topic to go", func() bool { return j.offsets(j.admin.ListEndOffsets, short) == nil })
			j.send(0, "2", "[")
			in.wantFailure("the topic NAME."+short+" was deleted", advice, "Start weir again")
			j.wantLogged("a transaction failed", 0)

			j.drain()
			if short == "out" {
				j.wantValues("2")
				j.wantLetters("decode {", "decode [")
			} else {
				j.wantValues("1", "2")
				j.wantLetters("decode [")
			}
		})
	}
}

func TestNewTopicsInheritFromTheSources(t *testing.T) {
	j := newJob(t, 1, `
sources: {rows: {topic: NAME.rows}}
sinks: [{topic: NAME.copy, from: rows}, {topic: NAME.rekeyed, from: rows, key: id}]`)
	j.create("rows", 1, topicSettings("cleanup.policy=compact", "max.message.bytes=3000000"))
	j.drain()
	for short, want := range map[string][]string{
		"copy":    {"cleanup.policy=compact", "max.message.bytes=3000000"},
		"rekeyed": {"cleanup.policy=delete", "max.message.bytes=3000000"},
		letters:   {"cleanup.policy=delete", "retention.ms=-1"},
	} {
		if !j.hasSettings(short, want...) {
			t.Errorf("%s lacks some of %s", short, want)
		}
	}
}

func TestWindowsNeedAKeyForACompactedSink(t *testing.T) {
	const refusal = "give the sink a `key`"
	j := newJob(t, 1, counting("", windows))
	j.create("out", 1, topicSettings("cleanup.policy=compact"))
	j.send(0, at("a", 1), at("a", 11))
	j.startToEnd().wantFailure("NAME.out is compacted", "step counts", refusal)
	if _, err := processor.CheckDeployment(j.Context(), j.plan, j.config); err == nil || !strings.Contains(err.Error(), refusal) {
		t.Errorf("check gives %v", err)
	}
	if committed, err := j.admin.FetchOffsets(j.Context(), j.name); len(committed) > 0 || err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		t.Errorf("the group has the offsets %v (%v)", committed, err)
	}
	j.edit(counting("", windows) + "    key: [k, window_start]\n")
	j.finish()
	if written := j.read("out"); len(written) != 2 || string(written[0].Key) == string(written[1].Key) {
		t.Errorf("the sink has %d records, want two with different keys", len(written))
	}
}

func TestASinkOfWindowsIsCompactedWhileItRuns(t *testing.T) {
	j := newJob(t, 1, counting("", windows))
	in := j.start()
	j.send(0, at("a", 1))
	j.awaitCommit()
	j.changeSettings("out", "cleanup.policy=compact")
	in.wantFailure("NAME.out is compacted")
}

// randomText returns letters and digits that do not compress.
func randomText(length int) string {
	var text strings.Builder
	for text.Len() < length {
		text.WriteString(rand.Text())
	}
	return text.String()[:length]
}
