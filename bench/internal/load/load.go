// Package load writes a benchmark's input to Kafka: as fast as it can, at a rate, or on a schedule.
package load

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/harness"
)

// A Sender writes records, each to the partition that it names, without waiting for answers. It keeps the first failure.
type Sender struct {
	client  *kgo.Client
	failure atomic.Pointer[error]
	// answered is made once, so that Send allocates nothing.
	answered func(*kgo.Record, error)
}

// NewSender returns a sender with these producer options, for the caller to close.
func NewSender(cluster *harness.Cluster, options ...kgo.Opt) (*Sender, error) {
	client, err := cluster.Client(append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
	if err != nil {
		return nil, err
	}
	s := &Sender{client: client}
	s.answered = func(r *kgo.Record, err error) {
		if err != nil {
			s.failure.CompareAndSwap(nil, new(fmt.Errorf("writing %s: %w", r.Topic, err)))
		}
	}
	return s, nil
}

// Close drops the records that have not been flushed.
func (s *Sender) Close() { s.client.Close() }

// Send queues a record. It blocks only while the producer's buffer is full.
func (s *Sender) Send(ctx context.Context, r *kgo.Record) { s.client.Produce(ctx, r, s.answered) }

// Err returns why sending should stop: the end of the context, or the first failure so far.
func (s *Sender) Err(ctx context.Context) error {
	if ctx.Err() != nil {
		return fmt.Errorf("writing input: %w", context.Cause(ctx))
	}
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Flush returns once the brokers have answered for every record sent.
func (s *Sender) Flush(ctx context.Context) error {
	_ = s.client.Flush(ctx) // it fails only when the context ends, which Err reports
	return s.Err(ctx)
}

// Burst calls send for records 0 to count-1 as fast as the producer takes them, and flushes.
func (s *Sender) Burst(ctx context.Context, count int, send func(n int)) error {
	for n := range count {
		if err := s.Err(ctx); err != nil {
			return err
		}
		send(n)
	}
	return s.Flush(ctx)
}

// Pace calls send for records 0, 1 and so on, in steps of one tick. At each tick, due says how many should have been
// sent in all, and whether those are the last. Pace then flushes.
func (s *Sender) Pace(ctx context.Context, tick time.Duration, due func(elapsed time.Duration) (count int, last bool), send func(n int)) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	began := time.Now()
	sent := 0
	for s.Err(ctx) == nil {
		<-ticker.C
		count, last := due(time.Since(began))
		for ; sent < count; sent++ {
			send(sent)
		}
		if last {
			break
		}
	}
	return s.Flush(ctx)
}

// Play calls send for each record n once due[n] has passed since origin, and sleeps at least nap at a time. It never
// skips or puts off a record for being late, so a slow driver or broker shows as latency. It does not flush.
func (s *Sender) Play(ctx context.Context, origin time.Time, due []time.Duration, nap time.Duration, send func(n int)) error {
	for n := 0; n < len(due); {
		if err := Sleep(ctx, max(time.Until(origin.Add(due[n])), nap)); err != nil {
			return err
		}
		now := time.Since(origin)
		for ; n < len(due) && due[n] <= now; n++ {
			send(n)
		}
		if err := s.Err(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Sleep waits for a time, or until the context ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
