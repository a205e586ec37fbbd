// Package transaction writes records and offsets to Kafka, all or none. It imports cluster, wire and record.
//
// A Producer is one epoch of one transactional id. Workers write through a Writer each; full batches go out while
// they work, one request in flight per broker and one batch per partition, so a retry is the same bytes under the same
// sequence number and the broker drops a repeat. Flush waits for the rest, and Commit adds the offsets and ends the
// transaction.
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

// Producer is safe for concurrent use through Writers. Its own methods are for one goroutine, while none writes.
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
	touched  []*partition // written in this transaction
	busy     map[int32]bool
	queued   int // bytes
	drain    drainRate
	err      error
	began    time.Time
	watchdog *time.Timer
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
	touched   bool

	// The Producer's lock guards the rest, unless sending is set: then they belong to the sender, but for queue.
	queue    []queuedBatch
	sending  bool
	added    bool
	sequence int32
	end      int64 // the offset after the last record written
}

// queuedBatch is a batch that waits to be acknowledged.
type queuedBatch struct {
	wire.Sealed
	bytes int // before compression
}

func (part *partition) seal(scratch *[]byte) queuedBatch {
	batch := queuedBatch{part.open.Seal(scratch), part.openBytes}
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
	t := &p.topics[index]
	for n := int32(len(t.partitions)); n < partitions; n++ {
		t.partitions = append(t.partitions, &partition{topic: t.Topic, number: n})
		p.partitions++
	}
}

// SetMaxBytes changes the most that a batch of a topic may take.
func (p *Producer) SetMaxBytes(index, maxBytes int) {
	t := &p.topics[index]
	t.MaxBytes = maxBytes
	for _, part := range t.partitions {
		part.topic.MaxBytes = maxBytes
	}
}

// End returns the offset after the last record that was flushed to a partition, or zero if none was.
func (p *Producer) End(index int, partition int32) int64 {
	return p.topics[index].partitions[partition].end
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

// begin starts the clock on a transaction, if it is not running: past its timeout it cannot commit.
func (p *Producer) begin() {
	if p.watchdog == nil {
		p.began = time.Now()
		p.watchdog = time.AfterFunc(Timeout, func() { p.Interrupt(fmt.Errorf("the transaction took more than %v", Timeout)) })
	}
}
