package task

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// stage is the part of a task that runs on one goroutine, and all that this goroutine changes.
//
// A task's stages form a line. What a stage has for any later one, be it a record for a step or a message for Kafka,
// goes to the next in chunks, and takes the place there of what it was made from. So everything happens in the order of
// a single stage, and only the last touches the transaction. A turn ends with a flush barrier that goes down the same line:
// between turns nothing is under way, and a commit need know nothing of stages.
type stage struct {
	*Task
	index          int
	next           *link // nil in the last
	stores         []*store
	shuffleWriters []*shuffleWriter

	written int // bytes in this turn
	// The source's message that is being processed, the bytes of its dead letters so far, and whether those were
	// written when it was read before.
	current         *record.Message
	deadLetterBytes int
	repeating       bool

	deadLetter  deadLetter
	tally       tally
	deadLetters []live.DeadLetter // of this batch, for the Meter
	err         error

	lasting []byte // the copy of the input that is being processed
	offset  int64  // that deadLetterBytes is about, in a later stage
	freezer record.Freezer
	arena   record.Arena
	full    atomic.Bool // as of its last chunk
}

// binding is where a step, a shuffle writer or a sink runs. Operators hold their binding, so stages change without building them anew.
type binding struct{ *stage }

// chunkTime is about how long a chunk keeps the costliest stage at work. Later stages wait that long when a turn begins.
const chunkTime = 200 * time.Microsecond

// Restage has the task run as those stages of its segment, or given none as one. It is called between turns.
func (t *Task) Restage(plan []fuse.Stage) {
	if t.rebuild.phase != finished {
		plan = nil
	}
	t.costliest = 1
	for _, s := range plan {
		t.costliest = max(t.costliest, s.Cost)
	}
	var counts tally
	var deadLetters []live.DeadLetter
	for _, s := range t.stages {
		deadLetters = append(deadLetters, s.deadLetters...)
		for _, c := range s.tally {
			counts.addCount(c)
		}
	}
	t.stages = make([]*stage, max(len(plan), 1))
	for i := range t.stages {
		t.stages[i] = (&stage{Task: t, index: i})
		if i > 0 {
			t.stages[i-1].next = &link{to: t.stages[i]}
		}
	}
	t.first.stage = t.stages[0]
	t.first.tally = counts
	t.first.deadLetters = deadLetters
	for _, binding := range t.bindings {
		binding.stage = t.first.stage
	}
	for i, s := range plan {
		for _, node := range s.Nodes {
			t.bindings[target{node: node}].stage = t.stages[i]
		}
	}
	for _, e := range t.edges { // a shuffle writer or a sink sits with the last of those that send to it
		if e.from.index > e.to.index {
			e.to.stage = e.from.stage
		}
	}
	for _, e := range t.edges {
		e.cut = e.from.stage != e.to.stage
		e.record = nil
	}
	for _, s := range t.stores {
		s.at.stores = append(s.at.stores, s)
	}
	for _, f := range t.shuffleWriters {
		f.at.shuffleWriters = append(f.at.shuffleWriters, f)
	}
}

// sizeChunks keeps what is under way in a pipeline short, since a turn cannot end before all that is done. A Go operator
// may take any time, so until it has been timed it gets its records one by one.
func (t *Task) sizeChunks() {
	costliest := t.costliest
	for _, node := range t.segment.Nodes {
		if !node.Traits.Opaque {
			continue
		}
		if cost, timed := t.Timings.measure(node); timed {
			costliest = max(costliest, cost)
		} else {
			costliest = int(chunkTime)
		}
	}
	for _, s := range t.stages[:len(t.stages)-1] {
		s.next.size = min(max(int(chunkTime)/costliest, 1), maxChunk)
	}
}

// flushBarrier ends a turn. It passes each stage behind all else of that turn.
type flushBarrier struct {
	// advance is false where the turn has failed, and the stages only stop.
	advance, endOfBatch bool
	endOfEpoch          bool               // the steps have seen only whole changes
	flush               bool               // only the shuffle writers
	made                watermark.Progress // by the steps that it has passed
	firing              bool
}

func (s *stage) passBarrier(w *flushBarrier) {
	if w.advance {
		s.advance(w)
	} else if w.flush {
		for _, f := range s.shuffleWriters {
			f.flush()
		}
	}
	if s.next != nil {
		s.next.finish(w)
	}
}

func (s *stage) advance(w *flushBarrier) {
	s.endChange()
	for _, st := range s.stores {
		closing := w.made.Ended != 0 && s.context.Close
		to := max(st.due(s.Watermarks.seen.Watermark), st.least)
		if w.firing { // an earlier step has yet to emit what lies before that
			to = st.due(w.made.Watermark)
		}
		passed, done := st.advanceUnlessRebuilding(to, closing)
		done = st.flush(w, done)
		s.endChange()
		st.passed = passed
		if st.reported || !done {
			w.made.Watermark = min(w.made.Watermark, passed)
		}
		if !done {
			w.made = watermark.Progress{Watermark: w.made.Watermark}
			w.firing = true
		}
	}
	for _, buffer := range s.tombstoneBuffers {
		if buffer.at.stage == s {
			buffer.flush()
		}
	}
	if !w.endOfBatch && !w.endOfEpoch || s.failure() != nil {
		return
	}
	for _, f := range s.shuffleWriters {
		f.flush()
	}
	if !w.endOfBatch {
		return
	}
	for _, st := range s.stores {
		st.logChanges()
	}
}

// turnOver reports whether work that can wait should leave the rest for another turn.
func (s *stage) turnOver() bool {
	return s.written > bytesPerTurn || s.isOverBudget() || s.OutputFull != nil && s.OutputFull()
}

func (s *stage) isOverBudget() bool {
	for _, st := range s.stores {
		if st.OverBudget() {
			return true
		}
	}
	return false
}

func (s *stage) fail(err error) {
	if s.err == nil && err != nil {
		s.err = err
		s.failed.Store(true)
	}
}

// failure puts a store's error first, since a failed read looks like missing state to whatever came after it.
func (s *stage) failure() (err error) {
	for _, st := range s.stores {
		err = cmp.Or(err, st.Err())
	}
	return cmp.Or(err, s.err)
}

// byKey stands for the partition that a message's key chooses.
const byKey = -1

func (s *stage) write(topic int, partition int32, m *record.Message) {
	s.written += len(m.Value)
	if s.next != nil {
		e := s.add()
		e.edge = nil
		e.topic = topic
		e.partition = partition
		s.freezer.Message(m, &e.message)
		return
	}
	if partition == byKey {
		partition = s.out.Place(topic, m.Key, s.partition)
	}
	s.out.Write(topic, partition, m)
}
