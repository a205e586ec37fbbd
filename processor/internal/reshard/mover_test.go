package reshard

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// rule is one that a simulation can leave out, to show that it would notice.
type rule string

const (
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
	// begun remembers what a first Barrier made of a Shard, since working that out goes through every slot.
	begun = map[string][]byte{}
)

func (w *world) hear(t *task, m Message) {
	var key string
	t.changed = true
	if t.part.Moving == nil {
		key = fmt.Sprint(t.part, m)
	}
	var err error
	if after, ok := begun[key]; ok {
		err = json.Unmarshal(after, &t.part)
	} else if err = t.part.Hear(m); err == nil && key != "" {
		begun[key], err = json.Marshal(t.part)
	}
	if err != nil {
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
	case e.message.Kind == StateChunk:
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
		if !e.message.Last {
			t.cells[e.cell] = e.value
		}
	}
	t.chunks = nil
	if mv != nil && mv.Room() > 0 {
		w.extract(t, mv)
	}
}

func (w *world) extract(t *task, mv *Moving) {
	t.changed = true
	for n, room := 0, mv.Room(); n < w.flowControl && room > 0; n, room = n+1, room-int64(w.weight) {
		c, ok := t.first(func(c cell) bool {
			from, to := mv.Ends(c.slot)
			return from == t.number && to != from
		})
		if !ok {
			t.post(t.part.Emptied(), entry{})
			for i := range mv.Out {
				mv.Out[i].Done = w.without == finalAck
			}
			return
		}
		_, to := mv.Ends(c.slot)
		t.post([]Envelope{t.part.Send(to, stepNames[c.step], filler[:w.weight])}, entry{cell: c, value: t.cells[c]})
		delete(t.cells, c)
		w.note("timer moves", c.kind == timer)
		w.note("sender waits for room", mv.Room() == 0)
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
	if mv := t.part.Moving; mv != nil {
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
