package transaction

import (
	"slices"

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

// keptStagingBytes is the capacity that a Writer keeps from one Drain to the next.
const keptStagingBytes = 8 * stagedBytes

// Writer adds one goroutine's records to the open transaction. A failure shows in the Producer's Flush.
type Writer struct {
	producer *Producer
	// used has the partitions that were written since the last Drain. Their buffers stay behind it, for any others.
	used    []staging
	places  [][]int32 // by topic and partition: the place in used, plus one
	bytes   int
	limit   int // of bytes
	drained int64
	scratch []byte

	murmur2 kgo.TopicPartitioner
	keyed   kgo.Record
}

type staging struct {
	topic     int
	partition int32
	records   wire.Staged
}

// NewWriter returns a Writer for one goroutine.
func (p *Producer) NewWriter() *Writer {
	return &Writer{
		producer: p, places: make([][]int32, len(p.topics)), limit: minStagedBytes,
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
	if lacking := int(partition) + 1 - len(w.places[topic]); lacking > 0 {
		w.places[topic] = append(w.places[topic], make([]int32, lacking)...)
	}
	place := &w.places[topic][partition]
	if *place == 0 {
		n := len(w.used)
		w.used = slices.Grow(w.used, 1)[:n+1]
		w.used[n] = staging{topic, partition, w.used[n].records[:0]}
		*place = int32(n + 1)
	}
	staged := &w.used[*place-1].records
	before := len(*staged)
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
	kept := 0
	for i, s := range w.used {
		p.fill(p.topics[s.topic].partitions[s.partition], s.records, &w.scratch)
		w.places[s.topic][s.partition] = 0
		if kept+cap(s.records) > keptStagingBytes {
			w.used[i].records = nil
		}
		kept += cap(w.used[i].records)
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
	limit := min(max(p.budget/p.partitions, 8<<10), batchBytes, part.topic.MaxBytes)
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
