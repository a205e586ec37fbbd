package reshard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// rule is one that a simulation can leave out, to show that it would notice.
type rule string

const (
	sendingChanges         rule = "sending changes with each batch"
	loggingDeletions       rule = "sending the deletion of what came and went in a batch"
	hiding                 rule = "hiding the timers of a copy"
	deleting               rule = "deleting what was handed over"
	freezing               rule = "freezing the watermark"
	cutting                rule = "going on to the cut"
	cuttingSteps           rule = "the cut of each step"
	settling               rule = "firing what is due before state moves"
	holding                rule = "holding rows"
	holdingInOrder         rule = "holding rows behind those that wait"
	finalAck               rule = "the last ack"
	announcing             rule = "announcing the count"
	forgetting             rule = "forgetting progress"
	epochGate              rule = "a count of tasks from the move's epoch"
	everyMarker            rule = "waiting for every marker"
	markerBeforeReport     rule = "the marker before the report"
	reportWithMarker       rule = "a report behind the marker"
	markerBeforeFirstInput rule = "the marker before a new task's input"
	newTaskReadsManifest   rule = "a new task reading the manifest"
)

var (
	filler    = make([]byte, 2<<20)
	stepNames = [...]string{"first", "second", "third"}
	// begun remembers what Begin made of a Shard, since working that out goes through every slot.
	begun = map[string][]byte{}
)

func (w *world) begin(t *task, m Move) {
	if !t.part.MayBegin(m) {
		return
	}
	key := fmt.Sprint(t.part, m)
	var err error
	if after, ok := begun[key]; ok {
		err = json.Unmarshal(after, &t.part)
	} else {
		t.part.Begin(m)
		begun[key], err = json.Marshal(t.part)
	}
	t.changed = true
	if err != nil {
		w.fail("%v cannot begin: %w", t, err)
	}
}

func (w *world) nextMove(t *task) (Move, bool) {
	move, moving := t.known.Move(names[t.segment])
	return move, moving && t.part.MayBegin(move)
}

func (w *world) hear(t *task, m Message) {
	t.changed = true
	w.note("message before the sharding", t.part.MayBegin(m.Move))
	w.begin(t, m.Move)
	if err := t.part.Hear(m); err != nil {
		w.fail("refused: %v: %w", t, err)
	}
}

func (w *world) readShuffle(t *task, e entry) {
	dormant := t.part.Dormant()
	switch {
	case e.row != nil:
		w.admit(t, *e.row)
	case e.report != nil:
		if r := *e.report; !dormant {
			t.tracker.Hear(names[r.segment], int32(r.task), r.Progress)
			t.reports[r.segment*mostTasks+r.task] = r
		}
	case e.message.HasState():
		t.chunks = append(t.chunks, e)
		t.changed = true
	default:
		w.note("marker after its move", e.message.Kind == Barrier && e.message.Epoch <= t.part.Epoch)
		w.hear(t, *e.message)
		if dormant && !t.part.Dormant() && w.without != forgetting {
			w.note("retired shard wakes", len(t.reports) > 0)
			clear(t.reports)
			w.track(t)
		}
	}
}

func (w *world) admit(t *task, r row) {
	first, _ := w.steps(t.segment)
	if mv := t.part.Moving; mv != nil {
		from, to := mv.Ends(r.slot)
		if gained := to == t.number && from != to; gained && (w.without == holding || w.without == holdingInOrder && mv.in(from).Whole) {
			w.receive(t, first, r)
			return
		}
	}
	switch at, wait, err := t.part.Admit(r.slot); {
	case err != nil:
		w.fail("refused: %v: %w", t, err)
	case wait:
		w.note("row waits", true)
		t.waiting[at] = r
		t.changed = true
	case !t.part.Holds(r.slot):
		w.fail("refused: %v processes a row of slot %d, which it says it does not hold", t, r.slot)
	default:
		w.receive(t, first, r)
	}
}

func (w *world) advance(t *task) {
	mv := t.part.Moving
	for n := 0; mv != nil && n < w.flowControl && !t.firing; n++ {
		if at, ok := mv.Release(); ok {
			first, _ := w.steps(t.segment)
			w.receive(t, first, t.waiting[at])
			delete(t.waiting, at)
			t.changed = true
		}
	}
	w.sweep(t)
	for _, e := range t.chunks {
		w.hear(t, *e.message)
		if e.value != 0 {
			t.cells[e.cell] = e.value
		} else if !e.message.Last {
			delete(t.cells, e.cell)
		}
	}
	t.chunks = nil
	switch mv = t.part.Moving; {
	case t.part.Deleting != nil:
		w.deleteLost(t)
	case mv != nil && mv.Room() > 0:
		w.copyLost(t, mv)
	case mv != nil && mv.MaySendLast():
		t.changed = true
		t.post(t.part.LastChunks(), entry{})
		for i := range mv.Out {
			mv.Out[i].Done = w.without == finalAck
		}
	}
}

func (t *task) loses(m Move, c cell) (to int32, loses bool) {
	from, to := m.Ends(c.slot)
	return to, from == t.number && to != from
}

// copyLost keeps the rank of the next cell in the cursor's deadline.
func (w *world) copyLost(t *task, mv *Moving) {
	t.changed = true
	for n, room := 0, mv.Room(); n < w.flowControl && room > 0; n, room = n+1, room-int64(w.weight) {
		c, ok := t.first(func(c cell) bool {
			_, loses := t.loses(mv.Move, c)
			return loses && c.rank() >= mv.Cursors[""].Deadline
		})
		if !ok {
			mv.Scanned = true
			return
		}
		to, _ := t.loses(mv.Move, c)
		t.post([]Envelope{t.part.Chunk(to, stepNames[c.step], filler[:w.weight])}, entry{cell: c, value: t.cells[c]})
		mv.Cursors = map[string]Cursor{"": {Deadline: c.rank() + 1}}
		if w.without != loggingDeletions {
			t.copied = append(t.copied, c)
		}
		w.note("timer moves", c.kind == timer)
		w.note("sender waits for room", mv.Room() == 0)
		w.note("copying while frozen", t.part.Frozen())
	}
}

// sendChanges finds the batch's changes by a comparison with the last commit.
func (w *world) sendChanges(t *task) {
	if !t.part.SendsChanges() || w.without == sendingChanges {
		return
	}
	cells := slices.Concat(slices.Collect(maps.Keys(t.cells)), slices.Collect(maps.Keys(t.saved.cells)), t.copied)
	slices.SortFunc(cells, func(a, b cell) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, c := range slices.Compact(cells) {
		to, loses := t.loses(t.part.Moving.Move, c)
		if loses && (t.cells[c] != t.saved.cells[c] || slices.Contains(t.copied, c)) {
			t.post([]Envelope{t.part.Changes(to, stepNames[c.step], nil)}, entry{cell: c, value: t.cells[c]})
			w.note("deletion is sent", t.cells[c] == 0)
		}
	}
}

func (w *world) deleteLost(t *task) {
	for range w.flowControl {
		c, ok := t.first(func(c cell) bool { return !t.part.HasCurrentState(c.slot) })
		if !ok || w.without == deleting {
			t.part.Deleting = nil
			t.changed = true
			return
		}
		delete(t.cells, c)
	}
}

func (t *task) post(envelopes []Envelope, with entry) {
	for _, e := range envelopes {
		with.message = &e.Message
		for shard := range e.Width() {
			if e.To == shard || e.To == Everyone {
				t.write(t.segment, shard, with)
			}
		}
	}
}

func (w *world) upstream(t *task) Upstream {
	up := Upstream{Epoch: min(t.assignment.sharding.Epoch, t.known.Epoch), Tasks: map[string]int32{}}
	if w.without == epochGate {
		up.Epoch = math.MaxInt64
	}
	for _, segment := range w.feeders(t.segment) {
		up.Tasks[names[segment]] = t.assignment.tasks(segment)
		if w.without == everyMarker {
			up.Tasks[names[segment]] = 1
		}
	}
	return up
}

func (w *world) endMove(t *task) {
	if mv := t.part.Moving; mv != nil && mv.Due(w.upstream(t)) {
		own := Watermarks{Passed: t.passed, Stores: map[string]int64{}}
		for step, last := w.steps(t.segment); step <= last; step++ {
			own.Stores[stepNames[step]] = t.watermarks[step]
		}
		t.post(t.part.EndBatch(w.upstream(t), own), entry{})
		t.changed = true
	}
	if t.changed {
		encoded, err := json.Marshal(t.part)
		t.stored = string(encoded)
		t.changed = false
		if err != nil {
			w.fail("%v cannot store itself: %w", t, err)
		}
	}
}

func (w *world) progress(t *task) watermark.Progress {
	if t.segment == in {
		return t.source
	}
	if mv := t.part.Moving; t.part.Frozen() {
		cut, known := mv.Reached()
		if known && w.without != cutting {
			for step, last := w.steps(t.segment); step <= last && w.without != cuttingSteps; step++ {
				t.least[step] = cut.Stores[stepNames[step]]
			}
			return watermark.Progress{Watermark: cut.Passed}
		} else if w.without != freezing {
			return watermark.Progress{Watermark: t.passed}
		}
	} else if t.part.Dormant() {
		return watermark.Progress{Watermark: record.NoTime, Idle: true}
	}
	t.tracker.Expect(names[in], t.assignment.sources)
	return t.tracker.Merged(0)
}
