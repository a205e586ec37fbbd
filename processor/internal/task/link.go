package task

import (
	"sync"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// A chunk has at most so many entries and about so many bytes, and a stage waits while so many are ahead of it.
const (
	maxChunk    = 256
	chunkBytes  = 256 << 10
	chunksAhead = 2
)

// edge leads from a source or step to one of its readers.
type edge struct {
	graph.Edge
	from, to *binding
	emit     step.Emit // the reader's
	cut      bool      // the two are in different stages

	// Made when the edge is first crossed. The first stage owns live until then, and the second owns record.
	live   []*record.Field
	known  bool
	record *record.Record

	planned *graph.Edge // by which the Meter knows it
	passes  passes
}

func (e *edge) pass(r *record.Record) {
	e.passes.n++
	if e.cut {
		e.from.cross(e, r)
	} else {
		e.emit(r)
	}
}

// entry is a record on its way over an edge, or else a message on its way to Kafka.
type entry struct {
	edge   *edge
	frozen record.Frozen
	// message is, for a record, the source's own if original is set.
	message   record.Message
	original  bool
	input     []byte // the lasting value that the record stems from
	topic     int
	partition int32
}

type chunk struct {
	entries      []*entry // the first used are in use
	used         int
	flushBarrier *flushBarrier // in the last of a turn
}

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// link leads to the next stage. That stage gets a goroutine only once a chunk has filled, and only until the turn ends,
// so a light load costs no more than function calls.
type link struct {
	to   *stage
	size int
	open *chunk
	// Both are nil while the next stage has no goroutine.
	queue chan *chunk
	done  chan struct{}
}

func (l *link) chunk() *chunk {
	if l.open == nil {
		l.open = chunks.Get().(*chunk)
	}
	return l.open
}

// add returns a place at the end of the open chunk, to be filled before the next call.
func (s *stage) add() *entry { return *s.slot() }

func (s *stage) slot() **entry {
	l := s.next
	if c := l.chunk(); c.used >= l.size || s.freezer.Bytes >= chunkBytes {
		l.send()
		s.freezer.Bytes = 0
	}
	c := l.chunk()
	if c.used == len(c.entries) {
		c.entries = append(c.entries, new(entry))
	}
	c.used++
	return &c.entries[c.used-1]
}

func (l *link) send() {
	if l.queue == nil {
		queue := make(chan *chunk, chunksAhead)
		done := make(chan struct{})
		l.queue = queue
		l.done = done
		go func() {
			defer close(done)
			for c := range queue {
				l.to.consume(c)
			}
		}()
	}
	l.to.Chunks.Add(1)
	l.queue <- l.open
	l.open = nil
}

// finish sends the last chunk of a turn, and returns once every later stage is done.
func (l *link) finish(w *flushBarrier) {
	c := l.chunk()
	c.flushBarrier = w
	if l.queue == nil {
		l.open = nil
		l.to.consume(c)
		return
	}
	l.send()
	close(l.queue)
	<-l.done
	l.queue = nil
	l.done = nil
}

func (s *stage) cross(over *edge, r *record.Record) {
	if !over.known {
		over.live = s.Graph.Needs(over.Edge)
		over.known = true
	}
	e := s.add()
	before := s.freezer.Bytes
	e.edge = over
	e.input = s.lasting
	e.original = s.current != nil
	s.freezer.Freeze(r, over.live, &e.frozen)
	if e.original {
		s.freezer.Message(s.current, &e.message)
	}
	s.written += s.freezer.Bytes - before
}

func (s *stage) consume(c *chunk) {
	for i, e := range c.entries[:c.used] {
		switch {
		case s.failed.Load():
		case e.edge != nil && e.edge.to.stage == s:
			s.receive(e)
		case s.next == nil:
			s.write(e.topic, e.partition, &e.message)
		default: // it is for a later stage, and changes chunks without a copy
			slot := s.slot()
			*slot, c.entries[i] = e, *slot
		}
	}
	w := c.flushBarrier
	c.used = 0
	c.flushBarrier = nil
	s.current = nil
	s.lasting = nil
	chunks.Put(c)
	s.full.Store(s.isOverBudget())
	if w != nil {
		s.passBarrier(w)
	}
}

func (s *stage) receive(e *entry) {
	over := e.edge
	if over.record == nil {
		over.record = record.New(s.Graph.Fields, &record.Meta{Arena: &s.arena})
	}
	s.current = nil
	if e.original {
		s.current = &e.message
		if e.message.Offset != s.offset {
			s.offset = e.message.Offset
			s.deadLetterBytes = 0
		}
	}
	s.lasting = e.input
	s.arena.Reset()
	s.freezer.Input(e.input)
	s.freezer.Thaw(&e.frozen, over.live, over.record)
	over.emit(over.record)
}
