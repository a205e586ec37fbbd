package task

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/internal/record"
)

// A record that fails behind a shuffle is no longer what the source held: steps have changed it, and the shuffle may
// have carried only the fields that are read. Sending the original along would cost every record, and would copy into
// internal topics the fields that the topology drops. So the dead letter waits until its batch ends, and the original
// is read from the source again.

const (
	// maxWaitingBytes bounds the dead letters that wait in one task, each counted with the usual size of an original.
	maxWaitingBytes = 32 << 20
	// assumedOriginalBytes stands for that size until originals have been read, and leastOriginalBytes keeps the number
	// of reads in one transaction small.
	assumedOriginalBytes = 256 << 10
	leastOriginalBytes   = 4 << 10

	partialHeader = "weir-partial"
)

// pendingDeadLetters holds a task's dead letters whose originals have yet to be read. Any stage may add to it.
type pendingDeadLetters struct {
	mu          sync.Mutex
	deadLetters []pendingDeadLetter
	bytes       atomic.Int64
}

// pendingDeadLetter holds the record as the failing step saw it, for the case that the source has lost the original.
type pendingDeadLetter struct {
	deadLetter
	fault   fault
	message string
	task    *Task
}

func (w *pendingDeadLetters) full() bool { return w.bytes.Load() >= maxWaitingBytes }

func (w *pendingDeadLetters) add(t *Task, l *deadLetter, f fault) {
	waiting := pendingDeadLetter{deadLetter: *l, fault: f, message: f.err.Error(), task: t}
	waiting.topic = strings.Clone(l.topic)
	waiting.Key = bytes.Clone(l.Key)
	waiting.Value = bytes.Clone(l.Value)
	waiting.Headers = nil
	for _, h := range l.Headers {
		waiting.Headers = append(waiting.Headers, record.Header{Name: strings.Clone(h.Name), Value: bytes.Clone(h.Value)})
	}
	w.bytes.Add(int64(l.Size()) + cmp.Or(t.originalBytes.Load(), assumedOriginalBytes))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deadLetters = append(w.deadLetters, waiting)
}

// Originals visits, in order, those of a source partition's records at the offsets that it still has. The offsets are
// sorted and distinct.
type Originals func(topic string, partition int32, offsets []int64, visit func(*record.Message)) error

// WritePendingDeadLetters writes the dead letters that wait for their originals. It is called after EndBatch for all tasks
// of the batch together, since their records come from the same partitions.
func WritePendingDeadLetters(tasks []*Task, out Writer, read Originals) error {
	type sourcePartition struct {
		topic  string
		number int32
	}
	byPartition := map[sourcePartition][]*pendingDeadLetter{}
	for _, t := range tasks {
		for i := range t.waiting.deadLetters {
			l := &t.waiting.deadLetters[i]
			from := sourcePartition{l.topic, l.partition}
			byPartition[from] = append(byPartition[from], l)
		}
		t.waiting.deadLetters = nil
		t.waiting.bytes.Store(0)
	}
	partitions := slices.SortedFunc(maps.Keys(byPartition), func(a, b sourcePartition) int {
		return cmp.Or(cmp.Compare(a.topic, b.topic), cmp.Compare(a.number, b.number))
	})
	for _, from := range partitions {
		if err := writeWithOriginals(byPartition[from], out, read); err != nil {
			return err
		}
	}
	return nil
}

// writeWithOriginals takes the dead letters of one source partition.
func writeWithOriginals(deadLetters []*pendingDeadLetter, out Writer, read Originals) error {
	slices.SortStableFunc(deadLetters, func(a, b *pendingDeadLetter) int { return cmp.Compare(a.Offset, b.Offset) })
	var offsets []int64
	for _, l := range deadLetters {
		offsets = append(offsets, l.Offset)
	}
	first := deadLetters[0]
	var originals, originalBytes int64
	err := read(first.topic, first.partition, slices.Compact(offsets), func(original *record.Message) {
		originals++
		originalBytes += int64(original.Size())
		copiedBytes := 0
		for ; len(deadLetters) > 0 && deadLetters[0].Offset <= original.Offset; deadLetters = deadLetters[1:] {
			l := deadLetters[0]
			if l.Offset == original.Offset {
				l.setOriginal(original)
			}
			l.write(out, &copiedBytes)
		}
	})
	if err != nil {
		return err
	}
	for _, l := range deadLetters {
		l.write(out, new(int))
	}
	if originals > 0 {
		first.task.originalBytes.Store(max(originalBytes/originals, leastOriginalBytes))
	}
	return nil
}

func (l *pendingDeadLetter) write(out Writer, copiedBytes *int) {
	if !l.original {
		l.setHeader(partialHeader, "true")
	}
	stage := l.task.first.stage
	topic := stage.completeDeadLetter(&l.deadLetter, l.fault, l.message, copiedBytes)
	out.Write(topic, out.Place(topic, l.Key, l.task.partition), &l.Message)
}
