package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/integration/internal/orders"
)

const (
	recordsPerSecond = 400
	burstInterval    = 100 * time.Millisecond
)

// feed writes orders to a topic. The client is idempotent and retries for ever, so a broker's death changes no offset.
type feed struct {
	client *kgo.Client
	topic  string
	run    *run

	mu   sync.Mutex
	next [orders.Partitions]int64
}

func newFeed(r *run, topic string) (*feed, error) {
	client, err := r.cluster.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1))
	return &feed{client: client, topic: topic, run: r}, err
}

// write fails the run if a message does not land at the offset that the model takes it to have.
func (f *feed) write(records []*kgo.Record) {
	for _, record := range records {
		f.mu.Lock()
		want := f.next[record.Partition]
		f.next[record.Partition]++
		f.mu.Unlock()
		record.Topic = f.topic
		f.client.Produce(f.run.ctx, record, func(r *kgo.Record, err error) {
			if err == nil && r.Offset != want {
				err = fmt.Errorf("%s is at offset %d, want %d", r.Key, r.Offset, want)
			}
			if err != nil {
				f.run.fail(fmt.Errorf("feeding %s, which is no fault of weir: %w", f.topic, err))
			}
		})
	}
}

func (f *feed) flush() error {
	ctx, cancel := f.run.patience()
	defer cancel()
	if f.client.Flush(ctx) != nil || ctx.Err() != nil {
		return fmt.Errorf("feeding %s: %w", f.topic, context.Cause(ctx))
	}
	return nil
}

// ends returns where the partitions will end once all that has been written has arrived.
func (f *feed) ends() (ends kadm.Offsets) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for partition, next := range f.next {
		ends.AddOffset(f.topic, int32(partition), next, -1)
	}
	return ends
}

// load is the steady input of the group under test.
type load struct {
	*feed
	cancel context.CancelFunc
	pacer  sync.WaitGroup
	sent   int // the pacer's, until it has ended
}

func startLoad(r *run) (*load, error) {
	f, err := newFeed(r, source)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(r.ctx)
	l := &load{feed: f, cancel: cancel}
	burst := func() {
		records := r.job.take(int(recordsPerSecond * burstInterval / time.Second))
		l.sent += len(records)
		l.write(records)
	}
	burst() // or the first wait for progress could find nothing to wait for
	l.pacer.Go(func() {
		for range time.Tick(burstInterval) {
			if ctx.Err() != nil {
				return
			}
			burst()
		}
	})
	return l, nil
}

// finish ends the load, and returns how many records it wrote.
func (l *load) finish() (int, error) {
	l.cancel()
	l.pacer.Wait()
	return l.sent, l.flush()
}

func (l *load) close() {
	l.cancel()
	l.client.Close()
	l.pacer.Wait()
}
