package transaction

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func forBothProtocols(t *testing.T, test func(*fixture)) {
	for _, protocol := range []int{1, 2} {
		t.Run(fmt.Sprint("protocol ", protocol), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 1)
			if protocol == 1 {
				f.useProtocol1()
			}
			test(f)
		})
	}
}

func TestANewProducerAbortsAndFencesTheOld(t *testing.T) {
	forBothProtocols(t, func(f *fixture) {
		old := f.newProducer()
		f.must(f.transact(old, 1, "a", "b"))
		f.must(f.transact(old, 2, "c"))
		f.must(write(old, "aborted"))
		successor := f.newProducer()
		failure, ok := errors.AsType[*Failure](old.Commit(f, []Offset{{Topic: f.topic.Name, Offset: 3}}))
		if !ok || failure.Fatal() {
			f.Fatalf("the fenced producer's commit gives %v", failure)
		}
		f.must(f.transact(successor, 4, "d"))
		if got := f.committed("d"); got != "a b c d" {
			f.Errorf("the topic has %q", got)
		}
	})
}

// overlapped seals a transaction with one value, and writes more than a batch for the next before it is flushed.
func (f *fixture) overlapped(p *Producer, value string) (next string) {
	w := p.NewWriter()
	w.Write(0, 0, message(value))
	w.Drain()
	p.Seal()
	large := strings.Repeat("x", batchBytes)
	w.Write(0, 0, message(large))
	w.Write(0, 0, message("next"))
	w.Drain()
	f.must(p.Flush())
	return large + " next"
}

func TestWritesBesideACommitBelongToTheNextTransaction(t *testing.T) {
	forBothProtocols(t, func(f *fixture) {
		p := f.newProducer()
		f.overlapped(p, "a")
		if end := p.End(f.topic.Name, 0); end != 1 {
			f.Errorf("the sealed transaction ends at offset %d", end)
		}
		f.must(p.Commit(f, []Offset{{Topic: f.topic.Name, Offset: 1}}))
		p = f.newProducer() // the next transaction is given up
		next := f.overlapped(p, "b")
		f.must(p.Commit(f, []Offset{{Topic: f.topic.Name, Offset: 2}}))
		f.must(f.transact(p, 3, "c"))
		if got := f.committed("c"); got != "a b "+next+" c" {
			f.Errorf("the topic has %q", strings.ReplaceAll(got, "xx", ""))
		}
	})
}

func TestWritesBesideACommitWaitOutAPause(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	p := f.newProducer()
	f.overlapped(p, "a")
	p.mu.Lock()
	p.drain.throttled(time.Hour, time.Now())
	p.mu.Unlock()
	if p.Throttled() {
		t.Error("a transaction that has begun is to wait")
	}
	f.must(p.Commit(nil, nil))
	if !p.Throttled() {
		t.Error("the next transaction has begun, and spends its timeout in the pause")
	}
}

func TestWritesBesideACommitKeepToTheBudget(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	p := f.newProducer()
	f.must(write(p, "a"))
	noise := make([]byte, batchBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	written := make(chan struct{})
	go func() {
		defer close(written)
		w := p.NewWriter()
		for range 8 {
			w.Write(0, 0, message(string(noise)))
		}
	}()
	queued := func() int {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.queued()
	}
	for queued() <= p.budget {
		time.Sleep(time.Millisecond)
	}
	_, err := f.cluster.Admin.ListBrokers(f.Context()) // a round trip, in which the writer could go on
	f.must(err)
	if held := queued(); held > p.budget+batchBytes {
		t.Errorf("%d bytes wait for the commit", held)
	}
	f.must(p.Commit(nil, nil))
	<-written // with no further call of the Producer
}

func TestADeletedTopicEndsTheTransaction(t *testing.T) {
	forBothProtocols(t, func(f *fixture) {
		p := f.newProducer()
		f.must(f.transact(p, 1, "a"))
		_, err := f.cluster.Admin.DeleteTopic(f.Context(), f.topic.Name)
		f.must(err)
		for err == nil { // a broker hears of it a little later
			err = f.transact(p, 2, "b")
		}
		failure, _ := errors.AsType[*Failure](err)
		if deleted, ok := errors.AsType[*DeletedError](err); !ok || deleted.Topic != f.topic.Name || !failure.Fatal() {
			f.Errorf("got %v", err)
		}
	})
}

// The offsets take 1.2 MB, as those of some 3,000 tasks do, and the broker's limit on one batch is 1 MB.
func TestOffsetsBeyondTheBrokersMessageSize(t *testing.T) {
	t.Parallel()
	const partitions = 300
	f := newFixture(t, partitions)
	var offsets []Offset
	for partition := range int32(partitions) {
		offsets = append(offsets, Offset{Topic: f.topic.Name, Partition: partition, Offset: 7, Metadata: strings.Repeat("m", 4000)})
	}
	if f.fake != nil { // which has no limit of its own, so it gets one that is below the producer's first guess
		f.fake.ControlKey(kmsg.TxnOffsetCommit.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			f.fake.KeepControl()
			return errorResponse(request, kerr.InvalidCommitOffsetSize.Code), nil, len(request.AppendTo(nil)) > 100_000
		})
	}
	p := f.newProducer()
	p.Seal()
	f.must(p.Commit(f, offsets))
	var stored kadm.OffsetResponses
	f.must(f.cluster.Retry(f.Context(), "reading the offsets", func() (err error) {
		stored, err = f.cluster.Admin.FetchOffsets(kadm.RequireStable(f.Context()), f.topic.Name)
		if err == nil && len(stored) == 0 { // a request for all offsets leaves out those whose marker has yet to be written
			return kerr.UnstableOffsetCommit
		}
		return errors.Join(err, stored.Error())
	}))
	if got := len(stored[f.topic.Name]); got != partitions {
		t.Errorf("%d offsets are committed", got)
	}
}

func TestErrorCodes(t *testing.T) {
	const retried, redone, lasting = "retried", "redone", "lasting"
	coordinator := []kmsg.Key{kmsg.AddPartitionsToTxn, kmsg.AddOffsetsToTxn, kmsg.TxnOffsetCommit, kmsg.EndTxn}
	all := append([]kmsg.Key{kmsg.Produce}, coordinator...)
	only := func(keys ...kmsg.Key) []kmsg.Key { return keys }
	for _, c := range []struct {
		want  string
		keys  []kmsg.Key
		codes []*kerr.Error
	}{
		{retried, append(only(kmsg.InitProducerID), all...), []*kerr.Error{
			kerr.NotCoordinator, kerr.CoordinatorNotAvailable, kerr.CoordinatorLoadInProgress, kerr.ConcurrentTransactions, kerr.RequestTimedOut,
		}},
		{retried, only(kmsg.InitProducerID), []*kerr.Error{kerr.TransactionAbortable, kerr.ProducerFenced}},
		{retried, only(kmsg.Produce), []*kerr.Error{
			kerr.NotLeaderForPartition, kerr.NotEnoughReplicas, kerr.NotEnoughReplicasAfterAppend, kerr.KafkaStorageError, kerr.CorruptMessage, kerr.UnknownTopicID,
		}},
		{retried, only(kmsg.Produce, kmsg.AddPartitionsToTxn, kmsg.TxnOffsetCommit), []*kerr.Error{kerr.UnknownTopicOrPartition}},
		{retried, only(kmsg.AddPartitionsToTxn), []*kerr.Error{kerr.OperationNotAttempted}},
		{retried, only(kmsg.TxnOffsetCommit), []*kerr.Error{kerr.IllegalGeneration, kerr.RebalanceInProgress}},
		{redone, all, []*kerr.Error{
			kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidTxnState, kerr.InvalidProducerIDMapping, kerr.TransactionAbortable, kerr.UnknownServerError,
		}},
		{redone, only(kmsg.Produce), []*kerr.Error{kerr.OutOfOrderSequenceNumber, kerr.DuplicateSequenceNumber, kerr.UnknownProducerID}},
		{redone, only(kmsg.TxnOffsetCommit), []*kerr.Error{kerr.UnknownMemberID, kerr.GroupIDNotFound}},
		{lasting, append(only(kmsg.InitProducerID), all...), []*kerr.Error{kerr.TransactionalIDAuthorizationFailed, kerr.InvalidRequest}},
		{lasting, only(kmsg.InitProducerID), []*kerr.Error{kerr.InvalidTransactionTimeout}},
		{lasting, only(kmsg.Produce), []*kerr.Error{kerr.InvalidRequiredAcks, kerr.TopicAuthorizationFailed, kerr.InvalidRecord, kerr.UnsupportedCompressionType}},
		{lasting, only(kmsg.TxnOffsetCommit), []*kerr.Error{kerr.GroupAuthorizationFailed, kerr.OffsetMetadataTooLarge, kerr.InvalidCommitOffsetSize, kerr.InvalidGroupID}},
	} {
		for _, key := range c.keys {
			for _, code := range c.codes {
				t.Run(key.Name()+" "+code.Message, func(t *testing.T) {
					t.Parallel()
					f := newFakeFixture(t, 1)
					if key == kmsg.AddPartitionsToTxn || key == kmsg.AddOffsetsToTxn {
						f.useProtocol1()
					}
					answered := f.failOnce(key, code)
					p, err := NewProducer(f.Context(), f.cluster, f.topic.Name, []Topic{{Topic: f.topic, MaxBytes: 1 << 20}}, 1<<20)
					if err == nil {
						defer p.Close()
						err = f.transact(p, 1, "a")
					}
					got := lasting
					if failure, ok := errors.AsType[*Failure](err); ok && !failure.Fatal() {
						got = redone
						f.must(f.transact(f.newProducer(), 1, "a"))
					} else if err == nil {
						got = retried
					}
					if got != c.want || !answered.Load() {
						t.Fatalf("it is %s, want %s; the error is %v", got, c.want, err)
					}
					if got != lasting {
						f.must(f.transact(f.newProducer(), 2, "b"))
						if values := f.committed("b"); values != "a b" {
							t.Errorf("the topic has %q", values)
						}
					}
				})
			}
		}
	}
}

func TestATimedOutOffsetCommitLooksForTheCoordinator(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	p := f.newProducer()
	f.must(f.transact(p, 1, "a"))
	var lookups atomic.Int32
	f.fake.ControlKey(kmsg.FindCoordinator.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		lookups.Add(1)
		return nil, nil, false
	})
	f.failOnce(kmsg.TxnOffsetCommit, kerr.RequestTimedOut)
	f.must(f.transact(p, 2, "b"))
	if lookups.Load() == 0 {
		t.Error("the same coordinator was asked again")
	}
}

func TestARefusalNamesItsRecords(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	f.fake.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := errorResponse(request, kerr.InvalidTimestamp.Code).(*kmsg.ProduceResponse)
		response.Topics[0].Partitions[0].ErrorRecords = []kmsg.ProduceResponseTopicPartitionErrorRecord{{
			RelativeOffset: 1,
			ErrorMessage:   kmsg.StringPtr("Timestamp 5 of message with offset 1 is out of range. The timestamp should be within [-10, 20]"),
		}}
		return response, nil, true
	})
	refusal, ok := errors.AsType[*RefusedError](write(f.newProducer(), "a", "b", "c"))
	if !ok || !slices.Equal(refusal.Records, []uint64{message("b").Fingerprint()}) || refusal.Range == nil || *refusal.Range != [2]int64{-10, 20} {
		t.Errorf("got %+v", refusal)
	}
}

func FuzzTimestampRange(f *testing.F) {
	f.Add("The timestamp should be within [", int64(-1), int64(2))
	f.Fuzz(func(t *testing.T, text string, earliest, latest int64) {
		timestampRange(text)
		got := timestampRange(fmt.Sprintf("The timestamp should be within [%d, %d]%s", earliest, latest, text))
		if got == nil || *got != [2]int64{earliest, latest} {
			t.Errorf("got %v", got)
		}
	})
}

func TestRoomFollowsWhatDrains(t *testing.T) {
	start := time.Unix(1e9, 0)
	d := drainRate{window: quotaWindow}
	if got := d.allowance(start); got != minAllowance {
		t.Errorf("the first transaction may have %d bytes", got)
	}
	const quota = 1 << 20 // a second
	now := start
	for range 600 {
		now = now.Add(100 * time.Millisecond)
		d.acknowledged(quota/10, now)
	}
	if seconds := float64(d.allowance(now)) / quota; seconds < 2.4 || seconds > 2.6 {
		t.Errorf("a transaction may hold %.1f s of output", seconds)
	}
	d.throttled(time.Second, now)
	during := d.allowance(now)
	after := d.allowance(now.Add(time.Second))
	idle := d.allowance(now.Add(time.Hour))
	if during != 0 || after < 2*quota || idle != minAllowance {
		t.Errorf("the allowance is %d during a throttle, %d after it, and %d after an idle hour", during, after, idle)
	}
}

func TestRoomCountsUnsentOutput(t *testing.T) {
	t.Parallel()
	f := newFakeFixture(t, 1)
	p := f.newProducer()
	w := p.NewWriter()
	w.Write(0, 0, message(strings.Repeat("x", minAllowance)))
	if p.Room() > 0 {
		t.Errorf("there is room for %d bytes more", p.Room())
	}
	p.Seal()
	f.must(p.Flush())
	f.must(p.Commit(nil, nil))
	if p.Room() != minAllowance || p.Throttled() {
		t.Errorf("after a flush there is room for %d bytes", p.Room())
	}
}
