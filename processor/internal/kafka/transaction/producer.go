// Package transaction writes records and offsets to Kafka, all or none. It imports cluster, wire and record.
//
// A Producer is one epoch of one transactional id. Workers write through a Writer each; full batches go out while
// they work, one request in flight per broker and one batch per partition, so a retry is the same bytes under the same
// sequence number and the broker drops a repeat. Seal closes the transaction to writes, Flush waits for the rest, and
// Commit adds the offsets and ends it.
//
// Writers may go on beside Flush and Commit. An id has one transaction open at a time, so what they write waits in the
// partitions' queues, within the same budget, and goes out with the first write or Seal after the Commit.
//
// There is one way back from every failure, including a commit whose outcome is unknown: make a new Producer, which
// has the coordinator settle what the old one left open, and read the committed offsets to learn what it settled on.
// Nothing is ever inferred from an error.
//
// A transaction must drain within its timeout, also under a quota: Room says when to stop writing and commit.
//
// Locks: a partition's lock is held while its batch is built and compressed, and then the Producer's may be taken,
// never the other way round. Neither is held during I/O.
package transaction

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

// Timeout is how long a transaction may stay open before the coordinator aborts it.
const Timeout = 20 * time.Second

// batchBytes is the size, before compression, at which a batch is sent without waiting for the commit.
const batchBytes = 512 << 10

// Topic is one that a Producer may write.
type Topic struct {
	cluster.Topic
	MaxBytes int
}

// Producer is safe for concurrent use through Writers. Seal, Grow and SetMaxBytes may be called only while none writes.
type Producer struct {
	cluster     *cluster.Cluster
	client      *kgo.Client
	coordinator *cluster.Coordinator
	group       *cluster.Coordinator // set by the first commit of offsets
	id          string
	budget      int
	topics      []topic
	partitions  int // of all topics
	scratch     []byte
	offsetBytes int // the most in one request
	ctx         context.Context
	cancel      context.CancelFunc
	senders     sync.WaitGroup
	adding      sync.Mutex // the coordinator takes one addition at a time

	// In bytes before compression: what Writers have drained and no broker has acknowledged, and how much that may be.
	unsent, allowance atomic.Int64

	mu       sync.Mutex
	changed  sync.Cond
	number   int64
	epoch    int16
	busy     map[int32]bool
	drain    drainRate
	err      error
	began    time.Time
	watchdog *time.Timer // nil until the current transaction has begun
	// Only the current transaction is sent. Writers add to the open one, which is the same but from Seal until Commit.
	current, open *contents
}

// contents is what has been written for one transaction.
type contents struct {
	touched []*partition
	queued  int // bytes
}

type topic struct {
	Topic
	partitions []*partition
}

type partition struct {
	topic  Topic
	number int32

	building  sync.Mutex
	open      wire.Builder
	openBytes int
	writtenIn *contents // the last transaction to have written it

	// The Producer's lock guards the rest, unless sending is set: then they belong to the sender, but for queue.
	queue    []queuedBatch
	sending  bool
	added    bool
	sequence int32

	end atomic.Int64 // the offset after the last record written
}

// queuedBatch is a batch that waits to be acknowledged.
type queuedBatch struct {
	wire.Sealed
	bytes int // before compression
	in    *contents
}

func (part *partition) seal(scratch *[]byte) queuedBatch {
	batch := queuedBatch{part.open.Seal(scratch), part.openBytes, part.writtenIn}
	part.openBytes = 0
	return batch
}

// NewProducer fences every earlier Producer of id, and has its open transaction settled. topics are named by their
// index from then on, and writers wait while more than budget bytes are unsent.
func NewProducer(ctx context.Context, c *cluster.Cluster, id string, topics []Topic, budget int) (*Producer, error) {
	client, err := c.NewClient()
	if err != nil {
		return nil, err
	}
	coordinator := c.Coordinator(client, cluster.OfTransaction, id)
	identity, err := initialise(ctx, coordinator, id)
	if err != nil {
		client.Close()
		return nil, err
	}
	p := &Producer{
		cluster: c, client: client, coordinator: coordinator, id: id, budget: budget, topics: make([]topic, len(topics)),
		number: identity.ProducerID, epoch: identity.ProducerEpoch, busy: map[int32]bool{},
		offsetBytes: offsetRequestBytes, drain: drainRate{window: quotaWindow},
	}
	p.open = &contents{}
	p.current = p.open
	p.allowance.Store(minAllowance)
	p.changed.L = &p.mu
	p.ctx, p.cancel = context.WithCancel(context.Background())
	for i, t := range topics {
		p.topics[i].Topic = t
		p.Grow(i, t.Partitions)
	}
	return p, nil
}

// Fence has the open transaction of id aborted now rather than at its timeout, and stops its producer for good.
func Fence(ctx context.Context, c *cluster.Cluster, id string) error {
	_, err := initialise(ctx, c.Coordinator(c.Client, cluster.OfTransaction, id), id)
	return err
}

func initialise(ctx context.Context, c *cluster.Coordinator, id string) (response *kmsg.InitProducerIDResponse, err error) {
	err = c.Retry(ctx, "taking the transactional id "+id, func() (err error) {
		request := kmsg.NewPtrInitProducerIDRequest()
		request.TransactionalID = &id
		request.TransactionTimeoutMillis = int32(Timeout.Milliseconds())
		response, err = request.RequestWith(ctx, c)
		if err != nil {
			return err
		}
		switch response.ErrorCode {
		case kerr.TransactionAbortable.Code, kerr.ProducerFenced.Code, kerr.InvalidProducerEpoch.Code:
			// The request names no epoch, so these only say that another request has come between. Asking again aborts
			// whatever is open.
			return errors.New("the id is changing hands")
		case kerr.InvalidTransactionTimeout.Code:
			return fmt.Errorf("%w; raise the brokers' transaction.max.timeout.ms to at least %d", kerr.InvalidTransactionTimeout, Timeout.Milliseconds())
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	return response, err
}

// Grow takes note that a topic now has that many partitions.
func (p *Producer) Grow(index int, partitions int32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := &p.topics[index]
	for n := int32(len(t.partitions)); n < partitions; n++ {
		t.partitions = append(t.partitions, &partition{topic: t.Topic, number: n})
		p.partitions++
	}
}

// SetMaxBytes changes the most that a batch of a topic may take.
func (p *Producer) SetMaxBytes(index, maxBytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := &p.topics[index]
	t.MaxBytes = maxBytes
	for _, part := range t.partitions {
		part.topic.MaxBytes = maxBytes
	}
}

// End returns the offset after the last record that a broker has taken for a partition, or zero if there is none.
func (p *Producer) End(name string, partition int32) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	index := slices.IndexFunc(p.topics, func(t topic) bool { return t.Name == name })
	return p.topics[index].partitions[partition].end.Load()
}

// Interrupt fails the Producer. It may be called from any goroutine.
func (p *Producer) Interrupt(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fail(cause)
}

// Close drops all that is unsent. An open transaction stays open until its id is fenced.
func (p *Producer) Close() {
	p.Interrupt(errors.New("the producer is closed"))
	p.senders.Wait()
	p.client.Close()
}

func (p *Producer) fail(err error) {
	if p.err == nil {
		p.err = &Failure{cluster.OnTransaction(err, p.id)}
		p.cancel()
		p.changed.Broadcast()
	}
}

// begin starts the clock on the current transaction, if it is not running: past its timeout it cannot commit. It also
// sends what has waited for the one before. The lock is held.
func (p *Producer) begin() {
	if p.watchdog == nil {
		p.began = time.Now()
		p.watchdog = time.AfterFunc(Timeout, func() { p.Interrupt(fmt.Errorf("the transaction took more than %v", Timeout)) })
		p.dispatch()
	}
}
