package fetch

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestErrorCodesThatJavaRetriesAreRetried(t *testing.T) {
	h := newHarness(t, 1, 1<<20, "delete")
	h.write(0, 1, 1)
	for _, code := range []*kerr.Error{
		kerr.UnknownServerError, kerr.NotLeaderForPartition, kerr.ReplicaNotAvailable, kerr.KafkaStorageError, kerr.FencedLeaderEpoch,
		kerr.UnknownLeaderEpoch, kerr.OffsetNotAvailable, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID, kerr.InconsistentTopicID,
		kerr.OffsetOutOfRange, // which ListOffsets does not confirm
	} {
		for _, topLevel := range []bool{false, true} {
			fault := h.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: code, TopLevel: topLevel, When: func(r kmsg.Request) bool {
				return r.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset == 0
			}})
			s := h.open(0)
			h.readTo(s, 1)
			s.Close()
			if fault.Hits() != 1 {
				t.Errorf("%v was answered %d times", code, fault.Hits())
			}
		}
	}
}

func TestErrorCodesThatJavaThrowsEndTheStream(t *testing.T) {
	for code, want := range map[*kerr.Error]string{
		kerr.CorruptMessage:             "cannot read its log at offset 0",
		kerr.TopicAuthorizationFailed:   "grant Read on the topic events",
		kerr.UnsupportedCompressionType: "UNSUPPORTED_COMPRESSION_TYPE",
	} {
		t.Run(code.Message, func(t *testing.T) {
			h := newHarness(t, 1, 1<<20, "delete")
			h.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Err: code})
			s := h.open(0)
			if err := h.failure(s); !strings.Contains(err.Error(), want) {
				t.Errorf("the error is %q, want %q", err, want)
			}
			if _, status := s.Peek(); !status.Asked.IsZero() {
				t.Errorf("the error passes for news of the log's end: %+v", status)
			}
		})
	}
}

func TestABatchThatFailsItsChecksumEndsTheStream(t *testing.T) {
	h := newHarness(t, 1, 1<<20, "delete")
	h.answer(func(_ int64, p *kmsg.FetchResponseTopicPartition) bool {
		p.RecordBatches = (&kmsg.RecordBatch{Length: 49, Magic: 2, CRC: 1}).AppendTo(nil)
		return true
	})
	if err := h.failure(h.open(0)); !strings.Contains(err.Error(), "checksum") {
		t.Errorf("the error is %q", err)
	}
}

func TestAnUnknownEndIsNotReported(t *testing.T) {
	h := newHarness(t, 1, 1<<20, "delete")
	var answers atomic.Int32
	h.answer(func(_ int64, p *kmsg.FetchResponseTopicPartition) bool {
		p.HighWatermark = -1
		answers.Add(1)
		return true
	})
	s := h.open(0)
	h.await("two answers", func() bool { return answers.Load() > 2 })
	if _, status := s.Peek(); status != (Status{}) {
		t.Errorf("the status is %+v, want none", status)
	}
}

func TestDeletedRecordsAreOutOfRange(t *testing.T) {
	h := newHarness(t, 1, 1<<20, "delete")
	h.write(0, 1, 1, 2, 3)
	h.must(h.broker.DeleteRecords(topicName, 0, 2))
	err := h.failure(h.open(0))
	if gap, ok := errors.AsType[*OutOfRange](err); !ok || *gap != (OutOfRange{Offset: 0, Start: 2, End: 3}) {
		t.Errorf("the error is %v", err)
	}
}

func TestACleanElectionLosesNothing(t *testing.T) {
	h := newHarness(t, 1, 1<<20, "delete")
	h.write(0, 1, 1, 2)
	s := h.open(0)
	before := h.readTo(s, 2)
	fault := h.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetForLeaderEpoch}, Err: kerr.UnknownServerError})
	h.elect()
	h.write(0, 1, 3)
	if at := h.readTo(s, 3); at != (Position{3, before.Epoch + 1}) || fault.Hits() != 1 {
		t.Errorf("the stream went from %v to %v, with %d failed validations", before, at, fault.Hits())
	}
}

// The broker's log has two records of the first epoch and three of the second. The reader has seen four of the first.
func TestTruncationIsFoundOnResuming(t *testing.T) {
	h := newHarness(t, 1, 1<<20, "delete")
	h.write(0, 1, 1, 2)
	first := h.cluster.Leader(topicName, 0).Epoch
	h.elect()
	h.write(0, 1, 3, 4, 5)
	for _, offset := range []int64{4, 9} {
		s := h.fetcher.Resume(h.topic, 0, Position{offset, first}, h.wake)
		err := h.failure(s)
		if truncated, ok := errors.AsType[*Truncated](err); !ok || *truncated != (Truncated{Offset: offset, End: 2}) {
			t.Errorf("from offset %d, the error is %v", offset, err)
		}
	}
	h.readTo(h.fetcher.Resume(h.topic, 0, Position{2, first}, h.wake), 5)
}

// The stream has no epoch to begin with, and gets no batch that would give it one.
func TestTruncationIsFoundWhileReading(t *testing.T) {
	h := newHarness(t, 1, 1<<20, "delete")
	h.write(0, 1, 1, 2)
	first := h.cluster.Leader(topicName, 0).Epoch
	h.answer(func(_ int64, p *kmsg.FetchResponseTopicPartition) bool { // as the old leader, which has two more
		p.HighWatermark = 4
		p.LastStableOffset = 4
		if h.cluster.Leader(topicName, 0).Epoch != first {
			p.ErrorCode = kerr.FencedLeaderEpoch.Code
		}
		return true
	})
	s := h.fetcher.Open(h.topic, 0, 4, h.wake)
	h.await("an answer", func() bool { return take(s, &Position{}).End == 4 })
	h.elect()
	h.write(0, 1, 3, 4, 5)
	h.cluster.Relearn(t.Context(), h.cluster.Client, []string{topicName})
	err := h.failure(s)
	if truncated, ok := errors.AsType[*Truncated](err); !ok || *truncated != (Truncated{Offset: 4, End: 2}) {
		t.Errorf("the error is %v", err)
	}
}
