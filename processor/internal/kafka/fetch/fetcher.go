// Package fetch reads partitions, read-committed, into queues that share one budget, with one request in flight per broker.
// Batches stay compressed until their reader gets to them. It imports cluster and wire.
package fetch

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// Fetcher is safe for concurrent use.
type Fetcher struct {
	// EagerPolls, set before the first Open, keeps Status.Asked recent even where a partition has long been idle.
	EagerPolls bool

	cluster *cluster.Cluster
	client  *kgo.Client
	budget  int
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	silenceChecks chan struct{} // a semaphore

	mu       sync.Mutex
	streams  []*Stream
	queued   int   // bytes, in all streams
	received int64 // bytes, in all responses so far
	links    map[int32]*link
}

// link is the goroutine that fetches from one broker. It ends when it leads no stream.
type link struct {
	broker    int32
	wake      chan struct{}
	interrupt context.CancelFunc // of the request in flight, if that may be kept waiting
	dozing    bool               // that request may be held for dozeWait
	turn      int
}

// New returns a Fetcher that sends no request while its streams hold budget bytes in all. A broker always sends a whole
// batch, so the budget can be exceeded by one response from each. Readers must therefore Pop, Pause or Close every stream
// that has batches, or the other streams wait.
func New(c *cluster.Cluster, budget int) (*Fetcher, error) {
	client, err := c.NewClient()
	if err != nil {
		return nil, err
	}
	f := &Fetcher{cluster: c, client: client, budget: budget, links: map[int32]*link{}}
	f.silenceChecks = make(chan struct{}, maxSilenceChecks)
	f.ctx, f.cancel = context.WithCancel(context.Background())
	return f, nil
}

// Close stops all fetching.
func (f *Fetcher) Close() {
	f.mu.Lock()
	f.cancel()
	f.mu.Unlock()
	f.running.Wait()
	f.client.Close()
}

// Open starts fetching a partition at offset. wake, which needs room for one signal, is told of news.
func (f *Fetcher) Open(topic cluster.Topic, partition int32, offset int64, wake chan<- struct{}) *Stream {
	return f.Resume(topic, partition, Position{offset, cluster.NoEpoch}, wake)
}

// Resume is Open for a reader that has read up to a position before. The stream ends with a *Truncated error if the log
// has lost any of those records since.
func (f *Fetcher) Resume(topic cluster.Topic, partition int32, from Position, wake chan<- struct{}) *Stream {
	s := &Stream{fetcher: f, topic: topic, partition: partition, next: from, validated: from.Epoch, wake: wake}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.streams = append(f.streams, s)
	f.wakeLeader(s, true)
	return s
}

func (f *Fetcher) overBudget() bool { return f.queued >= f.budget }

// release gives queued bytes back to the budget.
func (f *Fetcher) release(bytes int) {
	wasOver := f.overBudget()
	f.queued -= bytes
	if wasOver && !f.overBudget() {
		for _, l := range f.links {
			l.signal()
		}
	}
}

// share is how many bytes a stream may queue before it is left out of requests, and how many one request adds.
func (f *Fetcher) share() int { return min(max(f.budget/2/max(len(f.streams), 1), 32<<10), 2<<20) }

func (f *Fetcher) leader(s *Stream) cluster.Leader {
	return f.cluster.Leader(s.topic.Name, s.partition)
}

// wakeLeader has the stream's broker asked for it. An urgent stream does not wait behind an idle request.
func (f *Fetcher) wakeLeader(s *Stream, urgent bool) {
	broker := f.leader(s).Broker
	l := f.links[broker]
	if l == nil {
		if f.ctx.Err() == nil {
			l = &link{broker: broker, wake: make(chan struct{}, 1)}
			f.links[broker] = l
			f.running.Go(func() { f.serve(l) })
		}
		return
	}
	if urgent && l.interrupt != nil {
		l.interrupt()
	}
	l.signal()
}

func (l *link) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}
