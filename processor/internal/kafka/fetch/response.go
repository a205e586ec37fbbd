package fetch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

// fetch sends a round's request. It returns a failure that a retry may fix. Any other ends the stream that it concerns.
//
// A broker that throttles answers at once with no partitions, and the client holds the connection's next request back.
func (f *Fetcher) fetch(l *link, r round) error {
	if len(r.fetches) == 0 {
		return nil
	}
	if l.broker == cluster.NoBroker {
		return kerr.LeaderNotAvailable
	}
	response, err := r.request.RequestWith(r.ctx, f.client.Broker(int(l.broker)))
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if cluster.AuthorizationError(err) != nil {
		for _, q := range r.fetches {
			q.fail(err)
		}
		return nil
	}
	if err != nil {
		return err
	}
	size := detachSmallParts(response, int(r.request.Topics[0].Partitions[0].PartitionMaxBytes))
	f.detachOld(size)
	var failure error
	first := true // only the first partition with records is sure to get a batch, however large
	for _, t := range response.Topics {
		questions := map[int32][]question{}
		for _, q := range r.fetches {
			if topic := q.stream.topic; topic.Name == t.Topic || t.Topic == "" && topic.ID == t.TopicID {
				questions[q.stream.partition] = append(questions[q.stream.partition], q)
			}
		}
		for i, p := range t.Partitions {
			for _, q := range questions[p.Partition] {
				if err := f.receive(r, q, &t.Partitions[i], first); err != nil {
					failure = fmt.Errorf("%s, partition %d: %w", q.stream.topic.Name, p.Partition, err)
				}
			}
			first = first && len(p.RecordBatches) == 0
		}
	}
	return failure
}

// receive handles one partition's answer, and returns an error that calls for a retry.
func (f *Fetcher) receive(r round, q question, p *kmsg.FetchResponseTopicPartition, first bool) error {
	err := kerr.ErrorForCode(p.ErrorCode)
	switch {
	case err == nil:
		batches, err := wire.Split(nil, p.RecordBatches, p.AbortedTransactions)
		status := Status{End: p.HighWatermark, Stable: p.LastStableOffset, LeaderEpoch: q.leader.Epoch, Asked: r.asked, Err: err}
		f.deliver(q, batches, status, first)
	case errors.Is(err, kerr.OffsetOutOfRange):
		gap := f.confirmGap(r.ctx, q)
		if gap == nil {
			return err
		}
		q.fail(gap)
	case errors.Is(err, kerr.CorruptMessage): // retriable for a producer, but here the leader's own log is damaged
		q.fail(fmt.Errorf("broker %d cannot read its log at offset %d; move the partition's leadership to another replica: %w",
			q.leader.Broker, q.at.Offset, err))
	case cluster.Retriable(err), errors.Is(err, kerr.UnknownServerError):
		return err
	default:
		q.fail(cluster.OnTopic(err, "Read", q.stream.topic.Name))
	}
	return nil
}

// deliver queues batches, and tells the reader of news.
func (f *Fetcher) deliver(q question, batches []wire.Batch, status Status, first bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := q.stream
	if !s.awaits(q.at) {
		return
	}
	s.push(batches)
	news := s.next != q.at || status.Err != nil || s.status.Asked.IsZero()
	if status.End >= 0 && status.Stable >= 0 {
		s.status = status
	} else { // the broker does not know them, which must not pass for an end that has been reached
		s.status.Err = status.Err
	}
	s.validated = q.leader.Epoch
	if s.next.Epoch == cluster.NoEpoch {
		s.next.Epoch = q.leader.Epoch
	}
	if first {
		f.watchSilence(s, q.leader)
	}
	if news {
		s.news = time.Now()
		s.notify()
	}
}

// confirmGap asks again, since a broker that has just lost or gained a partition can be wrong about its ends. After a
// change of leader it confirms nothing, so that the position is validated first.
func (f *Fetcher) confirmGap(ctx context.Context, q question) *OutOfRange {
	s := q.stream
	offset := q.at.Offset
	start, startErr := f.cluster.Offset(ctx, cluster.Start, s.topic.Name, s.partition)
	end, endErr := f.cluster.Offset(ctx, cluster.End, s.topic.Name, s.partition)
	if startErr != nil || endErr != nil || start <= offset && offset <= end || f.leader(s) != q.leader {
		return nil
	}
	return &OutOfRange{Offset: offset, Start: start, End: end}
}
