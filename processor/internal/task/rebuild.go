package task

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// rebuildKey is that of a task's rebuildProgress, in the state of its first step.
var rebuildKey = []byte{0xff, 0xff, 'R'}

// A turn of a rebuild visits at most so many pages of state, each of at most so many entries and about so many bytes.
const (
	pagesPerTurn = 16
	pageEntries  = 256
	pageBytes    = 1 << 20
)

// rebuildPhase is where a task is in a graph.Rebuild. docs/internals/rebuilds.md has the reasons for each phase.
type rebuildPhase byte

// The phases, in their order. Before filling, the task takes no input and fires no timer.
const (
	// noting: the steps of Clear retract their rows, and the keys that reach the sinks are noted as stale.
	noting rebuildPhase = iota
	// clearing: those steps lose their state.
	clearing
	// replaying: the steps of Replay emit their rows.
	replaying
	// filling: the steps of Fill take rows and hold their results back, until every upstream task has finished.
	filling
	// emitting: they emit their results.
	emitting
	// sweeping: the keys that are still stale get tombstones.
	sweeping
	finished
)

// rebuildProgress is committed with the work that it stands for.
type rebuildProgress struct {
	phase rebuildPhase
	// store is the index of the step whose entries are being visited. key is the next entry's, and from the position in it.
	store     int
	key, from []byte
}

// rebuild does a task's part in a graph.Rebuild. The task runs as one stage meanwhile.
type rebuild struct {
	rebuildProgress
	task *Task
	plan *graph.Rebuild
	// emitted is the phase whose rows the steps are emitting at this moment, and finished between those calls.
	emitted rebuildPhase
	stale   staleKeys

	offset    int64 // of the task's input, as of the end of a batch
	lastEpoch int64 // with rows of the rebuild; zero until all have come
}

// newRebuild returns a finished rebuild for a task that has no part in it. Any other is then loaded.
func newRebuild(t *Task) *rebuild {
	plan := &t.Graph.Rebuild
	r := &rebuild{task: t, plan: plan, emitted: finished}
	hasPart := func(n *graph.Node) bool { return plan.Replay[n] || plan.Fill[n] }
	if t.position.Rebuilt >= plan.Number || t.Sharding.Epoch > plan.ShardingEpoch || !slices.ContainsFunc(t.segment.Stores, hasPart) {
		r.phase = finished
	}
	return r
}

func (r *rebuild) load() error {
	t := r.task
	if r.phase == finished {
		return nil
	}
	t.firing.Store(true)
	if slices.ContainsFunc(t.segment.Stores, func(n *graph.Node) bool { return r.plan.Clear[n] }) {
		r.stale = staleKeys{task: t, state: t.stores[0]}
	}
	stored := t.stores[0].Get(rebuildKey)
	if stored == nil {
		return nil
	}
	in := codec.Read(bytes.Clone(stored))
	in.Version(labelVersion)
	if in.Uvarint() == uint64(r.plan.Number) {
		r.phase = min(rebuildPhase(in.Byte()), finished)
		r.store = int(min(in.Uvarint(), uint64(len(t.stores))))
		r.key = in.Bytes()
		r.from = in.Rest()
	}
	return t.stores[0].damage(in.Err())
}

func (r *rebuild) save() {
	value := append(binary.AppendUvarint(nil, uint64(r.plan.Number)), byte(r.phase))
	value = codec.AppendBytes(binary.AppendUvarint(value, uint64(r.store)), r.key)
	if value, head := label(append(value, r.from...)), r.task.stores[0]; !head.hasLabel(rebuildKey, value) {
		head.Put(rebuildKey, value)
	}
}

// busy reports whether the task is in a phase in which its steps' state must not change by anything else.
func (r *rebuild) busy() bool { return r.phase < filling }

// holds reports whether a step must keep its results back.
func (r *rebuild) holds(node *graph.Node) bool { return r.phase < emitting && r.plan.Fill[node] }

// Filling implements step.RebuildState.
func (s *store) Filling() bool { return s.at.rebuild.holds(s.node) }

// work does a turn's share, before the steps are advanced.
func (r *rebuild) work() {
	if r.phase == finished {
		return
	}
	t := r.task
	for pages := 0; pages < pagesPerTurn && !t.failed.Load() && (pages == 0 || !t.first.turnOver()); pages++ {
		if r.busy() {
			r.visitPage()
		} else if r.phase == sweeping && r.stale.sweepPage() {
			r.phase = finished
		}
	}
	if r.phase == filling && r.filled() {
		r.phase = emitting
	}
	if r.phase == emitting {
		t.Epochs.ending = true
	}
	r.save()
}

// notePass is told of each flush barrier that has passed, and has the task go on where there is more to do.
func (r *rebuild) notePass(w *flushBarrier) {
	if r.phase == emitting && w.endOfEpoch && !w.firing {
		r.phase = sweeping
	}
}

// askForTurn is called when the steps have been advanced. A run does not end while the rebuild can go on.
func (r *rebuild) askForTurn() {
	if r.phase != finished && (r.phase != filling || r.filled()) {
		r.task.firing.Store(true)
		r.task.Watermarks.made.Ended = 0
	}
}

// filled reports whether the task has applied all the rows that the rebuild sends it.
func (r *rebuild) filled() bool {
	t := r.task
	s, isShard := t.input.(*shard)
	switch {
	case !isShard:
		return r.offset >= t.position.Reread
	case t.Resharding.mover.part.Dormant():
		return true
	case s.progress(t.context).Rebuilt < r.plan.Number:
		return false
	case t.Epochs.buffer == nil:
		return true
	case r.lastEpoch == 0:
		r.lastEpoch = t.position.Epochs.Latest
	}
	return t.position.Epochs.Closed >= r.lastEpoch
}

// number returns the last rebuild that the task has finished, as its batch ends. A source's task has not, while it
// reads its partition again.
func (r *rebuild) number() int {
	if at := &r.task.position; r.phase != finished || r.offset < at.Reread {
		return at.Rebuilt
	}
	return r.plan.Number
}

// visitPage takes the phase through some entries of a step, or on to the next step.
func (r *rebuild) visitPage() {
	t := r.task
	steps := r.plan.Clear
	if r.phase == replaying {
		steps = r.plan.Replay
	}
	for r.store < len(t.stores) && !steps[t.stores[r.store].node] {
		r.store++
	}
	if r.store == len(t.stores) {
		r.rebuildProgress = rebuildProgress{phase: r.phase + 1}
		return
	}
	visit := r.replayPage
	if r.phase == clearing {
		visit = r.clearPage
	}
	if done := visit(t.stores[r.store]); done {
		r.rebuildProgress = rebuildProgress{phase: r.phase, store: r.store + 1}
	}
}

// stateEntry is a copy, since a step may scan its state only outside the task's scan.
type stateEntry struct{ key, value []byte }

// page returns the step's own entries from a key on.
func (s *store) page(from []byte) (entries []stateEntry) {
	size := 0
	s.Scan(nil, from, func(key, value []byte) bool {
		if bytes.HasPrefix(key, rebuildKey[:step.SlotBytes]) {
			return false
		}
		entries = append(entries, stateEntry{bytes.Clone(key), bytes.Clone(value)})
		size += len(value)
		return len(entries) < pageEntries && size < pageBytes
	})
	return entries
}

func (r *rebuild) replayPage(s *store) (done bool) {
	entries := []stateEntry{{}} // for a row that has no entry
	if len(r.key) > 0 {
		entries = s.page(r.key)
	}
	r.emitted = r.phase
	defer func() { r.emitted = finished }()
	for _, e := range entries {
		next, err := r.replay(s, e)
		s.at.fail(s.damage(err))
		r.key = e.key
		r.from = bytes.Clone(next)
		if len(next) > 0 {
			break
		}
		r.key = append(r.key, 0)
		if err != nil || s.at.turnOver() {
			break
		}
	}
	for _, buffer := range r.task.tombstoneBuffers { // while it is known in which phase they were made
		buffer.flush()
	}
	return len(entries) == 0
}

func (r *rebuild) replay(s *store, e stateEntry) (next []byte, err error) {
	if keys, ok := s.receiver.(step.KeyReplayer); ok && r.plan.Redefined[s.node] {
		return nil, keys.ReplayKey(e.key, e.value)
	}
	if len(r.from) == 0 {
		r.from = nil
	}
	return s.receiver.(step.Replayer).Replay(e.key, e.value, r.from)
}

func (r *rebuild) clearPage(s *store) (done bool) {
	entries := s.page(r.key)
	for _, e := range entries {
		s.Delete(e.key)
		r.key = e.key
	}
	for range pageEntries {
		deadline, key, ok := s.NextTimer()
		if !ok && len(entries) == 0 {
			s.receiver = s.newReceiver()
			return true
		}
		if !ok {
			break
		}
		s.ClearTimer(deadline, key)
	}
	return false
}

// gate lets replayed rows cross an edge only on their way to what is rebuilt.
func (r *rebuild) gate(edge *graph.Edge, emit step.Emit) step.Emit {
	if r.phase == finished {
		return emit
	}
	role := r.plan.Edges[edge]
	return func(rec *record.Record) {
		switch {
		case r.emitted == finished:
		case r.emitted == noting && !role.Cleared, !role.Replayed, rec.Tombstone && !role.Tombstones:
			return
		case role.AddsTombstones && !rec.Tombstone:
			change := rec.Change
			rec.Change = record.Change{Number: change.Number, Filtered: true}
			rec.Tombstone = true
			emit(rec)
			rec.Tombstone = false
			rec.Change = change
		}
		if r.emitted == noting && !rec.Tombstone {
			rec.Change.Retract = true
		}
		emit(rec)
	}
}

// admit sees each message for a sink, and reports whether it is to be written.
func (r *rebuild) admit(topic string, m *record.Message) bool {
	switch {
	case r.stale.state == nil || m.Key == nil:
	case r.emitted == noting:
		r.stale.add(topic, m.Key)
	default:
		r.stale.remove(topic, m.Key)
	}
	return r.emitted != noting
}

// advanceUnlessRebuilding is advance, but fires no timer that could take back a row which has yet to be replayed.
func (s *store) advanceUnlessRebuilding(to int64, closing bool) (passed int64, done bool) {
	r := s.at.rebuild
	if !r.busy() {
		return s.advance(to, closing)
	}
	if s.sender != nil && r.phase == replaying {
		s.sender.Flush()
	}
	return min(to, s.at.position.Passed), false
}
