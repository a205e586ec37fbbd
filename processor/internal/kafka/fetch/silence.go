package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

const (
	// silenceInterval is how often the brokers are asked why they send nothing of a partition.
	silenceInterval = time.Second
	silenceTimeout  = 10 * time.Second
	// maxSilenceChecks bounds how many are looked into at once, since each check fetches a batch outside the budget.
	maxSilenceChecks = 2
)

// silence is a time in which a broker sends no batch, though the stream is short of the log's end.
//
// Compaction can remove every batch from the end of a log, and a reader that needs to reach the end would wait for ever.
// But an empty answer also comes from tiered storage that is slow, or when other partitions have filled the response. So
// a silence, however long, only makes the fetcher look for proof that nothing is there.
type silence struct {
	offset         int64
	began, checked time.Time // zero while there is no silence
	checking       bool
}

// watchSilence is called, with the fetcher's lock held, after each answer that no other partition's records came before.
func (f *Fetcher) watchSilence(s *Stream, leader cluster.Leader) {
	now := time.Now()
	quiet := &s.silence
	switch {
	case s.next.Offset >= s.status.Stable || s.status.Stable < s.status.End: // an open transaction will bring a batch
		quiet.began = time.Time{}
	case quiet.began.IsZero() || quiet.offset != s.next.Offset:
		quiet.offset = s.next.Offset
		quiet.began = now
		quiet.checked = now
	case !quiet.checking && now.Sub(quiet.checked) >= silenceInterval:
		quiet.checking = true
		q := question{s, s.next, leader}
		end := s.status.End
		began := quiet.began
		f.running.Go(func() { f.skipEmptyTail(q, end, began) })
	}
}

// skipEmptyTail moves a stream to the end of its log, if no record is left on the way.
func (f *Fetcher) skipEmptyTail(q question, end int64, began time.Time) {
	f.silenceChecks <- struct{}{}
	defer func() { <-f.silenceChecks }()
	ctx, cancel := context.WithTimeout(f.ctx, silenceTimeout)
	defer cancel()
	s := q.stream
	doubt := f.proveEmptyTail(ctx, q)
	f.mu.Lock()
	defer f.mu.Unlock()
	s.silence.checking = false
	s.silence.checked = time.Now()
	switch {
	case !s.awaits(q.at) || f.ctx.Err() != nil || errors.Is(doubt, errServed):
	case doubt != nil:
		f.cluster.Waiting(began, "reading "+s.topic.Name,
			fmt.Errorf("the broker sends nothing of partition %d from offset %d to %d: %w", s.partition, q.at.Offset, end, doubt))
	default:
		s.push([]wire.Batch{{Next: end, Epoch: q.leader.Epoch}})
		s.notify()
	}
}

var errServed = errors.New("the broker sends records when it is asked for this partition alone")

// proveEmptyTail returns nil if the log has no record from a position on, and otherwise the reason for doubt.
//
// A broker that reads from its own disk sends the first batch at or after the offset, whatever its size. So an empty
// answer is proof if the offset is on that disk, if the request is for nothing else, and if the same request for a
// record that exists brings that record. The topic's settings and its time index must agree.
func (f *Fetcher) proveEmptyTail(ctx context.Context, q question) error {
	s := q.stream
	localStart, err := f.cluster.Offset(ctx, cluster.LocalStart, s.topic.Name, s.partition)
	switch {
	case errors.Is(err, kerr.UnsupportedVersion): // a broker from before tiered storage
	case err != nil:
		return err
	case q.at.Offset < localStart:
		return errors.New("those offsets are in tiered storage")
	}
	newest, err := f.cluster.Offset(ctx, cluster.MaxTimestamp, s.topic.Name, s.partition)
	if err != nil {
		return err
	}
	if newest >= q.at.Offset {
		return fmt.Errorf("there is a record at offset %d", newest)
	}
	if f.knownUncompacted(ctx, s.topic.Name) {
		return errors.New("the topic is not compacted, so the records must be there")
	}
	if newest >= 0 {
		control := question{s, Position{Offset: newest}, q.leader}
		if err := f.expectNothing(ctx, control); !errors.Is(err, errServed) {
			return cmp.Or(err, fmt.Errorf("it also withholds the record at offset %d", newest))
		}
	}
	return f.expectNothing(ctx, q)
}

// expectNothing fetches one partition alone, and returns errServed if that brings any record.
func (f *Fetcher) expectNothing(ctx context.Context, q question) error {
	request := newRequest()
	q.addTo(request, 1)
	response, err := request.RequestWith(ctx, f.cluster.Client.Broker(int(q.leader.Broker)))
	if err != nil {
		return err
	}
	if response.ThrottleMillis > 0 || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return errors.New("it is throttling, or leaves the partition out of its answer")
	}
	p := response.Topics[0].Partitions[0]
	switch {
	case len(p.RecordBatches) > 0:
		return errServed
	case p.PreferredReadReplica >= 0:
		return errors.New("its replica.selector.class sends readers to a follower, and weir reads only from leaders")
	}
	return kerr.ErrorForCode(p.ErrorCode)
}

// knownUncompacted is false where the topic's settings cannot be read, since a source needs no ACL for that.
func (f *Fetcher) knownUncompacted(ctx context.Context, topic string) bool {
	described, _ := f.cluster.Admin.DescribeTopicConfigs(ctx, topic)
	for _, resource := range described {
		for _, config := range resource.Configs {
			if config.Key == "cleanup.policy" {
				return !strings.Contains(config.MaybeValue(), "compact")
			}
		}
	}
	return false
}
