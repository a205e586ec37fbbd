package reshard

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/processor/internal/watermark"
)

// The simulated topology is a source, the shuffle "a" with a chain of windowed steps, and perhaps the shuffle "b", which
// reads a's results under other keys. Every task is an instance of its own, which allows the most orders.
const (
	in = iota
	a
	b

	mostTasks = 5 // in a segment
)

var names = [...]string{"in", "a", "b"}

// scenario is all of a simulation but the order of its steps.
type scenario struct {
	counts      []int32   // of shards: the first, and the target of each reshard
	order       []string  // of the shuffles' moves
	scripts     [][]input // of the source's partitions
	added       int32     // how many of those are not there from the start
	diamond     bool      // the source feeds b too
	chain       int       // steps in a
	lag         int64     // of each step's results behind its watermark
	gulp        int       // messages in a turn
	flowControl int       // timers, released rows and moved cells in a turn
	weight      int       // bytes of a cell
	// whole makes one step of a turn and its transaction.
	whole bool
	// hurried has barriers sent before state is copied, as in a reshard that was begun under version 1 of the manifest.
	hurried bool
	without rule
}

// input is a record, or else the start of a silence. It comes no sooner than an epoch.
type input struct {
	slot        uint16
	time, epoch int64
	idle        bool
	tick, ahead bool // a tick only moves the watermark, and a record that is ahead leaves it
}

// row goes to a step. Those of one origin and slot must be processed in the order of their numbers.
type row struct {
	origin, number int64
	slot           uint16
	time           int64
	mayBeLate      bool
}

// entry is a record of a shuffle: a row, a report, or a Message with the cell that its Items stand for.
type entry struct {
	txn     *txn
	to      int
	row     *row
	report  *report
	message *Message
	cell    cell
	value   int
}

type report struct {
	segment, task int
	watermark.Progress
}

// txn is a transaction. A reader of a partition stops at its first record until its end has been marked there.
type txn struct {
	aborted bool
	open    [3 * mostTasks]bool
}

type mark struct {
	txn       *txn
	partition int
}

// assignment is what the group last agreed on.
type assignment struct {
	sharding Sharding
	sources  int32
}

func (g assignment) tasks(segment int) int32 {
	if segment == in {
		return g.sources
	}
	return g.sharding.Width(names[segment])
}

// world is Kafka, the manifest, the group and the tasks. A task has the index of the partition that it reads.
type world struct {
	*scenario
	manifest    Sharding
	reshards    int // that have begun
	sources     int32
	assignment  assignment
	assignments int
	tasks       [3 * mostTasks]task
	logs        [3 * mostTasks][]entry
	unmarked    []mark
	idled       bool // a partition has been idle, or been added
	oracle      oracle
	err         error
	seen        map[string]int // what has happened, if anyone asks
}

func newWorld(s *scenario) *world {
	w := &world{scenario: s, manifest: Sharding{Shards: s.counts[0]}, sources: int32(len(s.scripts)) - s.added, oracle: newOracle()}
	for i := range w.tasks {
		w.tasks[i] = task{segment: i / mostTasks, number: int32(i % mostTasks), known: w.manifest, saved: newState()}
	}
	w.reassign(w.manifest)
	return w
}

func (w *world) fail(format string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf(format, args...)
	}
}

func (w *world) note(what string, happened bool) {
	if happened && w.seen != nil {
		w.seen[what]++
	}
}

func (w *world) feeds(segment int) []int {
	switch {
	case segment == in && w.diamond:
		return []int{a, b}
	case segment < len(w.order):
		return []int{segment + 1}
	}
	return nil
}

func (w *world) feeders(segment int) []int {
	if segment == b && w.diamond {
		return []int{in, a}
	}
	return []int{segment - 1}
}

type verb int

const (
	turn    verb = iota
	end          // a batch
	deliver      // the next record for one partition
	commit
	reveal // the end of a transaction in one partition
	learn  // the manifest
	join   // learn the assignment
	load
	crash
	reassign
	relapse // a assignment by a leader that is behind
	widen   // the source
	publish // the next Sharding
)

type action struct {
	verb      verb
	task, arg int
}

// The actor of what no task does.
const nobody = 3 * mostTasks

// enabled lists all that can happen next, but for faults. A task has a turn only when the engine would give it one.
func (w *world) enabled(all []action) []action {
	offer := func(ok bool, v verb, task, arg int) {
		if ok {
			all = append(all, action{v, task, arg})
		}
	}
	for i := range w.tasks {
		t := &w.tasks[i]
		offer(!t.running && w.assigned(t), load, i, 0)
		if !t.running {
			continue
		}
		offer(!t.ending && (w.hasInput(t) || w.hasWork(t)), turn, i, 0)
		offer(!t.ending && t.dirty, end, i, 0)
		offer(t.ending && len(t.outbox) == 0, commit, i, 0)
		offer(!t.ending && t.known.Epoch < w.manifest.Epoch, learn, i, 0)
		offer(!t.ending && t.segment != in && t.assignments < w.assignments, join, i, 0)
		var offered [3 * mostTasks]bool
		for at, e := range t.outbox {
			offer(!offered[e.to], deliver, i, at)
			offered[e.to] = true
		}
	}
	for at, m := range w.unmarked {
		offer(true, reveal, m.partition, at)
	}
	offer(w.assignment.sharding.Epoch < w.manifest.Epoch || w.assignment.sources < w.sources, reassign, nobody, 0)
	offer(int(w.sources) < len(w.scripts) && w.manifest.Epoch >= w.scripts[w.sources][0].epoch, widen, nobody, 0)
	offer(w.mayPublish(), publish, nobody, 0)
	return all
}

func (w *world) assigned(t *task) bool {
	return t.segment <= len(w.order) && t.number < w.assignment.tasks(t.segment)
}

func (w *world) mayPublish() bool {
	if w.manifest.Target == 0 {
		return w.reshards+1 < len(w.counts)
	}
	first := slices.Index(names[:], w.manifest.Left[0]) * mostTasks
	for n := range int(w.manifest.Width(w.manifest.Left[0])) {
		saved := w.tasks[first+n].saved
		done := saved.finished >= w.manifest.Epoch
		if w.manifest.Copying {
			done = saved.copiedIn > w.manifest.Epoch || w.hurried
		}
		if !done {
			return false
		}
	}
	return true
}

func (w *world) do(act action) {
	t := &w.tasks[act.task%nobody]
	switch t.rests = false; act.verb {
	case turn:
		w.turn(t)
		if w.whole {
			w.transact(act.task)
		}
	case end:
		w.endBatch(t)
	case deliver:
		e := t.outbox[act.arg]
		t.outbox = slices.Delete(t.outbox, act.arg, act.arg+1)
		t.txn.open[e.to] = true
		w.logs[e.to] = append(w.logs[e.to], e)
	case commit:
		w.commit(t)
	case reveal:
		m := w.unmarked[act.arg]
		m.txn.open[m.partition] = false
		w.unmarked = slices.Delete(w.unmarked, act.arg, act.arg+1)
	case learn:
		t.known = w.manifest
	case join:
		t.assignment = w.assignment
		t.assignments = w.assignments
	case load:
		w.load(t)
	case crash:
		w.note("crash of a moving shard", t.running && t.part.Moving != nil)
		w.note("crash of a deleting shard", t.running && t.part.Deleting != nil)
		w.stop(t)
	case reassign:
		w.reassign(w.manifest)
	case relapse:
		w.reassign(t.known)
	case widen:
		w.sources = w.sources + 1
		w.idled = true
		w.note("partition added during a move", w.manifest.Target != 0)
	case publish:
		if w.manifest.Target != 0 {
			w.manifest = w.manifest.Next()
		} else {
			w.reshards++
			w.manifest = w.manifest.Begin(w.counts[w.reshards], w.order)
		}
	}
}

func (w *world) transact(task int) {
	for w.do(action{end, task, 0}); len(w.tasks[task].outbox) > 0; {
		w.do(action{deliver, task, 0})
	}
	for w.do(action{commit, task, 0}); len(w.unmarked) > 0; {
		w.do(action{reveal, task, 0})
	}
}

// reassign fences the tasks that the group no longer has.
func (w *world) reassign(s Sharding) {
	w.assignment = assignment{s, w.sources}
	w.assignments = w.assignments + 1
	for i := range w.tasks {
		if t := &w.tasks[i]; t.running && !w.assigned(t) {
			w.stop(t)
		}
	}
}

func (w *world) stop(t *task) {
	if t.running && t.txn != nil {
		t.txn.aborted = true
		w.closeTxn(t)
	}
	t.volatile = volatile{}
}

func (w *world) closeTxn(t *task) {
	for partition, open := range t.txn.open {
		if open {
			w.unmarked = append(w.unmarked, mark{t.txn, partition})
		}
	}
	t.txn = nil
}

// next returns the offset of the next record that a reader of what is committed would get.
func (w *world) next(t *task) (offset int, ok bool) {
	log := w.logs[t.index()]
	for offset = t.offset; offset < len(log) && !log[offset].txn.open[t.index()]; offset++ {
		if !log[offset].txn.aborted {
			return offset, true
		}
	}
	return 0, false
}

// verdict is for a world in which nothing more can happen.
func (w *world) verdict() error {
	if w.err == nil && (w.manifest.Target != 0 || w.reshards+1 < len(w.counts)) {
		w.fail("deadlock: the manifest stays at %+v", w.manifest)
	}
	for i := range w.tasks {
		t := &w.tasks[i]
		for c := range t.saved.cells {
			if !t.running || !t.part.Holds(c.slot) {
				w.fail("lost: %v is left with %+v", t, c)
			}
		}
	}
	if w.err != nil {
		return w.err
	}
	return w.oracle.verdict()
}

// fork returns a world that can take an action without changing this one. No transaction may be open.
func (w *world) fork(act action) *world {
	next := *w
	for i, log := range next.logs {
		next.logs[i] = slices.Clip(log)
	}
	if act.verb == turn {
		t := &next.tasks[act.task]
		o := w.oracle
		next.oracle = oracle{maps.Clone(o.sent), maps.Clone(o.last), maps.Clone(o.cells), maps.Clone(o.closed)}
		t.state = t.clone()
		if t.segment != in {
			was := t.part
			next.restore(t)
			if was.Moving != nil {
				t.part.Moving.settled = was.Moving.settled
			}
		}
	}
	return &next
}
