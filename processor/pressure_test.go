package processor_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// traffic counts an instance's requests. Its heartbeats serve as the clock.
type traffic struct {
	beats, commits atomic.Int64
	quietBeats     atomic.Int64 // since a transaction's request, or a fetch from further on
	offset         atomic.Int64 // the greatest that was fetched from
	fetchWait      atomic.Int32 // the longest that a fetch has allowed, in milliseconds
}

func watchTraffic(fake *kfake.Cluster) *traffic {
	seen := &traffic{}
	fake.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		switch r := request.(type) {
		case *kmsg.HeartbeatRequest:
			seen.beats.Add(1)
			seen.quietBeats.Add(1)
		case *kmsg.EndTxnRequest:
			seen.commits.Add(1)
			seen.quietBeats.Store(0)
		case *kmsg.InitProducerIDRequest, *kmsg.AddPartitionsToTxnRequest, *kmsg.AddOffsetsToTxnRequest, *kmsg.TxnOffsetCommitRequest:
			seen.quietBeats.Store(0)
		case *kmsg.FetchRequest:
			seen.fetchWait.Store(max(seen.fetchWait.Load(), r.MaxWaitMillis))
			for _, topic := range r.Topics {
				for _, p := range topic.Partitions {
					if p.FetchOffset > seen.offset.Load() {
						seen.offset.Store(p.FetchOffset)
						seen.quietBeats.Store(0)
					}
				}
			}
		}
		return nil, nil, false
	})
	return seen
}

func TestIdleInstanceOnAutoStartsNoTransactionUntilARecordComes(t *testing.T) {
	j, fake := newFakeJob(t, 2, counting("idle_after: 100ms", windows))
	j.config.BatchInterval = 0
	seen := watchTraffic(fake)
	j.send(0, at("a", 1), at("a", 15))
	in := j.start()
	j.awaitResult("a@0=1")
	j.await("the instance to settle, and to fetch less often", func() bool { return seen.quietBeats.Load() >= 20 && seen.fetchWait.Load() >= 500 })

	commits := seen.commits.Load()
	beats := seen.beats.Load()
	j.await("more heartbeats", func() bool { return seen.beats.Load() >= beats+20 })
	if more, quiet := seen.commits.Load()-commits, seen.quietBeats.Load(); more > 0 || quiet < 40 {
		t.Errorf("with a window open and no input there were %d commits, and only %d quiet heartbeats of 40", more, quiet)
	}
	j.send(0, at("a", 25))
	j.awaitResult("a@10=1")
	in.stop()
}

func TestStalledSinkStopsFetchingAndLosesNothing(t *testing.T) {
	const memory, recordBytes, perBatch = 1 << 20, 1 << 10, 16
	j, fake := newFakeJob(t, 1, copying)
	j.config.BatchInterval = 0
	j.config.Memory = memory
	j.create("out", 1, nil)
	var want []string
	noise := rand.NewChaCha8([32]byte{})
	payload := make([]byte, recordBytes*3/4)
	for id := range 4 * memory / recordBytes {
		_, _ = noise.Read(payload)
		want = append(want, fmt.Sprintf(`{"id":%d,"payload":%q}`, id, base64.StdEncoding.EncodeToString(payload)))
		if len(want)%perBatch == 0 {
			j.send(0, want[len(want)-perBatch:]...)
		}
		if len(want) == perBatch { // so that the next start takes no sample, which would be fetched from the end
			j.drain()
		}
	}

	sink := fake.TopicInfo(j.topic("out"))
	seen := watchTraffic(fake)
	answered := make(chan struct{})
	answer := sync.OnceFunc(func() { close(answered) })
	defer answer()
	var held atomic.Bool
	fake.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if to := request.(*kmsg.ProduceRequest).Topics[0]; to.Topic == sink.Topic || to.TopicID == sink.TopicID {
			seen.quietBeats.Store(0)
			held.Store(true)
			fake.SleepControl(func() { <-answered })
		}
		return nil, nil, false
	})
	in := j.start()
	j.await("fetching to stop behind a write", func() bool { return held.Load() && seen.quietBeats.Load() >= 10 })
	if fetched := seen.offset.Load() * recordBytes; fetched == 0 || fetched > memory/2 {
		t.Errorf("%d bytes were fetched while the sink took none, want some and at most %d", fetched, memory/2)
	}
	answer()
	j.awaitCommit()
	in.stop()
	j.wantValues(want...)
	j.wantLogged("going on from the last commit", 0)
}
