package transaction

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

// A Writer gathers at most stagedBytes, which fits the processor's cache, before it takes any lock. Room does not count
// what is gathered, so while that is small a Writer gathers less, down to minStagedBytes.
const (
	stagedBytes    = 128 << 10
	minStagedBytes = 8 << 10
)

// Writer adds one goroutine's records to the open transaction. A failure shows in the Producer's Flush.
type Writer struct {
	producer *Producer
	staged   [][]wire.Staged // by topic and partition
	used     []place
	bytes    int
	limit    int // of bytes
	drained  int64
	scratch  []byte

	murmur2 kgo.TopicPartitioner
	keyed   kgo.Record
}

type place struct {
	topic     int
	partition int32
}

// NewWriter returns a Writer for one goroutine.
func (p *Producer) NewWriter() *Writer {
	return &Writer{
		producer: p, staged: make([][]wire.Staged, len(p.topics)), limit: minStagedBytes,
		murmur2: kgo.StickyKeyPartitioner(nil).ForTopic(""),
	}
}

// Place returns the partition for a key, as Java clients choose it. Without a key it follows from, the writing
// task's partition, so that a task's records stay in order.
func (w *Writer) Place(topic int, key []byte, from int32) int32 {
	partitions := len(w.producer.topics[topic].partitions)
	if key == nil {
		return from % int32(partitions)
	}
	w.keyed.Key = key
	return int32(w.murmur2.Partition(&w.keyed, partitions))
}

// Write copies m for a partition.
func (w *Writer) Write(topic int, partition int32, m *record.Message) {
	if lacking := int(partition) + 1 - len(w.staged[topic]); lacking > 0 {
		w.staged[topic] = append(w.staged[topic], make([]wire.Staged, lacking)...)
	}
	staged := &w.staged[topic][partition]
	before := len(*staged)
	if before == 0 {
		w.used = append(w.used, place{topic, partition})
	}
	*staged = staged.Append(m)
	w.bytes += len(*staged) - before
	if w.bytes >= w.limit {
		w.Drain()
	}
}

// Written returns the bytes that the Writer has taken since it was made, as Room counts them.
func (w *Writer) Written() int64 { return w.drained + int64(w.bytes) }

// Drain hands over what has been written. It must be called before another Writer writes for the same task, and
// before the Producer's Seal. It waits while the brokers are behind.
func (w *Writer) Drain() {
	if len(w.used) == 0 {
		return
	}
	p := w.producer
	p.unsent.Add(int64(w.bytes))
	w.drained += int64(w.bytes)
	w.limit = int(min(max(p.allowance.Load()/16, minStagedBytes), stagedBytes))
	for _, at := range w.used {
		staged := &w.staged[at.topic][at.partition]
		p.fill(p.topics[at.topic].partitions[at.partition], *staged, &w.scratch)
		*staged = (*staged)[:0]
		if cap(*staged) > 4*stagedBytes/len(w.used) {
			*staged = nil
		}
	}
	w.used = w.used[:0]
	w.bytes = 0
	p.mu.Lock()
	defer p.mu.Unlock()
	p.begin()
	for p.queued() > p.budget && p.err == nil {
		p.changed.Wait()
		p.begin() // the wait may have been for a commit
	}
}

// queued returns the bytes in the partitions' queues. The lock is held.
func (p *Producer) queued() int {
	if p.open == p.current {
		return p.open.queued
	}
	return p.open.queued + p.current.queued
}

func (p *Producer) fill(part *partition, staged wire.Staged, scratch *[]byte) {
	part.building.Lock()
	defer part.building.Unlock()
	if part.writtenIn != p.open {
		part.writtenIn = p.open
		p.mu.Lock()
		p.open.touched = append(p.open.touched, part)
		p.mu.Unlock()
	}
	// The open batches share the budget, so that many partitions hold no more than few.
	limit := min(max(p.budget/p.partitions, 16<<10), batchBytes, part.topic.MaxBytes)
	for {
		rest := part.open.Fill(staged, limit)
		part.openBytes += len(staged) - len(rest)
		if len(rest) == 0 && !part.open.Exceeds(limit) {
			return
		}
		staged = rest
		sealed := part.seal(scratch)
		p.mu.Lock()
		p.begin()
		p.enqueue(part, sealed)
		p.dispatch()
		p.mu.Unlock()
	}
}
