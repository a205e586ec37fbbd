package reshard

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// state is what a task commits.
type state struct {
	offset           int
	started          bool
	routed, finished int64
	copiedIn         int64 // the epoch of the last move whose state it has copied
	passed           int64
	source           watermark.Progress
	released         bool // the source's receivers have at some time not waited for it
	watermarks       [3]int64
	cells            map[cell]int
	waiting          map[Place]row
	reports          map[int]report
	stored           string // the Shard
}

func newState() state {
	return state{
		passed: record.NoTime, source: watermark.None, watermarks: [3]int64{record.NoTime, record.NoTime, record.NoTime},
		cells: map[cell]int{}, waiting: map[Place]row{}, reports: map[int]report{},
	}
}

func (s state) clone() state {
	s.cells, s.waiting, s.reports = maps.Clone(s.cells), maps.Clone(s.waiting), maps.Clone(s.reports)
	return s
}

// volatile is what a crash takes.
type volatile struct {
	state
	running, fresh, dirty, ending bool
	firing, changed, reported     bool
	rests                         bool // it had no work when last asked, and has not acted since
	assignment                    assignment
	assignments                   int
	part                          Shard
	tracker                       *watermark.Tracker
	least                         [3]int64
	seen, made, sent              watermark.Progress
	chunks, outbox                []entry
	copied                        []cell // in this batch
	events                        []event
	txn                           *txn
}

// task does with a Shard what package task and the commit of an instance do, in the same order.
type task struct {
	segment int
	number  int32
	known   Sharding
	saved   state
	volatile
}

func (t *task) index() int     { return t.segment*mostTasks + int(t.number) }
func (t *task) String() string { return fmt.Sprint(names[t.segment], t.number) }

func (w *world) isAdded(t *task) bool {
	return t.segment == in && int(t.number) >= len(w.scripts)-int(w.added)
}

func (w *world) load(t *task) {
	if t.known.Epoch < max(w.assignment.sharding.Epoch, t.saved.routed) || w.isAdded(t) && !t.saved.started && w.without != newTaskReadsManifest {
		t.known = w.manifest
	}
	t.volatile = volatile{
		state: t.saved.clone(), running: true, fresh: true, assignment: w.assignment, assignments: w.assignments,
		seen: watermark.None, made: watermark.None, least: newState().watermarks,
	}
	if t.segment != in {
		t.part = t.known.Shard(names[t.segment], t.number)
		w.restore(t)
	}
}

func (w *world) restore(t *task) {
	if t.stored != "" {
		t.part = Shard{}
		if err := json.Unmarshal([]byte(t.stored), &t.part); err != nil {
			w.fail("%v cannot load: %w", t, err)
		}
	}
	w.track(t)
}

func (w *world) track(t *task) {
	var feeders []string
	for _, segment := range w.feeders(t.segment) {
		feeders = append(feeders, names[segment])
	}
	t.tracker = watermark.NewTracker(feeders...)
	if t.segment == b {
		t.tracker.Bind(names[a])
	}
	for _, r := range t.reports {
		t.tracker.Hear(names[r.segment], int32(r.task), r.Progress)
	}
}

func (w *world) owesBarrier(t *task) bool {
	return slices.ContainsFunc(w.feeds(t.segment), func(to int) bool {
		_, owed := t.known.Route(names[to], t.routed)
		return owed
	})
}

func (w *world) hasInput(t *task) bool {
	if t.firing || t.fresh && w.owesBarrier(t) && w.without != markerBeforeFirstInput {
		return false
	}
	if t.segment == in {
		script := w.scripts[t.number]
		return t.offset < len(script) && script[t.offset].epoch <= w.manifest.Epoch
	}
	_, ok := w.next(t)
	return ok
}

// hasWork reports whether a task needs a turn without input.
func (w *world) hasWork(t *task) bool {
	if !t.rests {
		mv := t.part.Moving
		_, begins := w.nextMove(t)
		t.rests = !t.firing && w.progress(t) == t.seen && !t.part.Busy() &&
			(t.dirty || !t.fresh && !begins && !w.owesBarrier(t) && (mv == nil || !mv.Due(w.upstream(t))))
	}
	return !t.rests
}

func (w *world) turn(t *task) {
	t.dirty = true
	if t.txn == nil {
		t.txn = &txn{}
	}
	if move, found := w.nextMove(t); found {
		w.begin(t, move)
	}
	for n := 0; n < w.gulp && w.hasInput(t); n++ {
		if t.segment == in {
			w.readSource(t)
		} else {
			at, _ := w.next(t)
			t.offset = at + 1
			w.readShuffle(t, w.logs[t.index()][at])
		}
	}
	w.advance(t)
}

func (w *world) readSource(t *task) {
	next := w.scripts[t.number][t.offset]
	w.note("idle task returns during a move", t.source.Idle && !next.idle && w.manifest.Target != 0)
	t.offset++
	t.source.Idle = next.idle
	if next.idle {
		t.released = true
		w.idled = true
		return
	}
	if !next.ahead {
		t.source.Watermark = next.time
	}
	if !next.tick {
		for _, to := range w.feeds(in) {
			w.send(t, to, row{int64(t.number), int64(t.offset), next.slot, next.time, t.released || w.isAdded(t)})
		}
	}
}

func (w *world) send(t *task, to int, r row) {
	shards, _ := t.known.Route(names[to], t.routed)
	first, _ := w.steps(to)
	t.events = append(t.events, event{kind: sent, row: r, cell: cell{step: first}})
	t.write(to, shuffle.Owner(r.slot, shards), entry{row: &r})
}

func (t *task) write(segment int, shard int32, e entry) {
	e.txn = t.txn
	e.to = segment*mostTasks + int(shard)
	t.outbox = append(t.outbox, e)
}

func (t *task) broadcast(segment int, e entry) {
	for shard := range t.known.Width(names[segment]) {
		t.write(segment, shard, e)
	}
}

func (w *world) endBatch(t *task) {
	t.ending = true
	if t.part.Moving != nil || t.part.Deleting != nil || t.changed {
		w.advance(t)
		w.endMove(t)
	}
	w.sweep(t)
	w.sendChanges(t)
	if t.part.Phase() == Copied {
		t.copiedIn = t.part.Moving.Epoch
	}
	if mv := t.part.Moving; mv != nil && (!t.firing || w.without == settling) {
		mv.Settle()
	}
	t.passed = max(t.passed, t.made.Watermark)
	t.finished = t.part.Finished()
	if w.without == markerBeforeReport {
		w.report(t)
		w.mark(t)
	} else {
		w.mark(t)
		w.report(t)
	}
}

func (w *world) mark(t *task) {
	for _, to := range w.feeds(t.segment) {
		if move, moving := t.known.Move(names[to]); moving && w.owesBarrier(t) {
			t.broadcast(to, entry{message: &Message{Kind: Barrier, Move: move, Segment: names[t.segment], Tasks: []int32{t.number}}})
		}
	}
}

func (w *world) report(t *task) {
	made := t.made
	made.Epoch = t.part.Epoch
	made.Shards = t.part.Shards
	if w.without == announcing && t.segment != in {
		made.Epoch = 0
		made.Shards = w.counts[0]
	}
	if !t.reported || made != t.sent || w.owesBarrier(t) && w.without != reportWithMarker {
		for _, to := range w.feeds(t.segment) {
			t.broadcast(to, entry{report: &report{t.segment, int(t.number), made}})
		}
	}
	t.reported = true
	t.sent = made
}

func (w *world) commit(t *task) {
	for _, e := range t.events {
		w.note("late row", e.kind == late)
		w.note("window of b", e.kind == fired && t.segment == b)
		if err := w.oracle.see(e); err != nil {
			w.fail("%w, in %v", err, t)
		}
	}
	w.closeTxn(t)
	t.routed = t.known.Epoch
	t.started = true
	t.saved = t.clone()
	t.events = nil
	t.copied = nil
	t.outbox = nil
	t.fresh = false
	t.dirty = false
	t.ending = false
}

// steps returns the numbers of a segment's first and last.
func (w *world) steps(segment int) (first, last int) {
	switch segment {
	case in:
		return 0, -1
	case a:
		return 0, w.chain - 1
	}
	return 2, 2
}

func (w *world) receive(t *task, step int, r row) {
	size := int64(10 * (step + 1))
	c := cell{window, step, r.time - r.time%size + size, r.slot}
	all := cell{kind: total, step: step, slot: r.slot}
	e := event{late, r, c, t.cells[all]}
	t.cells[all]++
	if c.end > t.watermarks[step] {
		e.kind = counted
		t.cells[cell{timer, step, c.end, c.slot}] = 1
		t.cells[c]++
	}
	t.events = append(t.events, e)
}

// sweep brings the steps up to the input's watermark, as far as one turn allows.
func (w *world) sweep(t *task) {
	t.seen = w.progress(t)
	t.made = t.seen
	t.firing = false
	for step, last := w.steps(t.segment); step <= last; step++ {
		to := t.made.Watermark
		if !t.firing {
			to = max(to, t.least[step])
		}
		t.watermarks[step] = max(t.watermarks[step], to)
		passed, done := w.fire(t, step)
		if passed != record.NoTime {
			passed -= w.lag
		}
		t.made.Watermark = min(t.made.Watermark, passed)
		if !done {
			t.made = watermark.Progress{Watermark: t.made.Watermark}
			t.firing = true
		}
	}
}

func (w *world) fire(t *task, step int) (passed int64, done bool) {
	for n := 0; ; n++ {
		due, ok := t.first(func(c cell) bool {
			return c.kind == timer && c.step == step && c.end <= t.watermarks[step] && (t.part.HasCurrentState(c.slot) || w.without == hiding)
		})
		if !ok {
			return t.watermarks[step], true
		} else if n == w.flowControl {
			return due.end - 1, false
		}
		c := cell{window, step, due.end, due.slot}
		t.events = append(t.events, event{kind: fired, cell: c, count: t.cells[c]})
		delete(t.cells, due)
		delete(t.cells, c)
		r := row{origin: mostTasks + int64(c.slot), number: c.end, slot: c.slot, time: c.end - 1 - w.lag}
		if _, last := w.steps(t.segment); step < last {
			t.events = append(t.events, event{kind: sent, row: r, cell: cell{step: step + 1}})
			w.receive(t, step+1, r)
		} else if len(w.feeds(t.segment)) > 0 {
			r.slot = (r.slot*3 + 1) % keys
			r.mayBeLate = w.diamond && w.idled // then b need not have waited for a
			w.send(t, b, r)
		}
	}
}

// rank puts timers before entries, and each in the order of time.
func (c cell) rank() int64 { return int64(c.kind)<<50 | int64(c.step)<<40 | c.end<<16 | int64(c.slot) }

// first returns the least cell that suits.
func (t *task) first(suits func(cell) bool) (first cell, ok bool) {
	least := int64(math.MaxInt64)
	for c := range t.cells {
		if rank := c.rank(); rank < least && suits(c) {
			first = c
			least = rank
			ok = true
		}
	}
	return first, ok
}
