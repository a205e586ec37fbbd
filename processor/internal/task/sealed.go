package task

import "github.com/weirstream/weir/internal/live"

// sealedBatch is what a task keeps of a batch from its end until its commit. The task may have turns meanwhile.
type sealedBatch struct {
	awaited bool // see AwaitsCommit

	// The counts, which are shown only if the commit succeeds.
	read        int64
	passes      []int64 // by edge
	sent        []int64 // by tombstoneBuffer
	tally       tally
	deadLetters []live.DeadLetter
}

// Seal sets aside what the task has counted in a batch, once all of that is written.
func (t *Task) Seal() {
	b := &t.sealed
	b.read = t.read
	t.read = 0
	for _, e := range t.edges {
		b.passes = append(b.passes, e.passes.n)
		e.passes.n = 0
	}
	for _, buffer := range t.tombstoneBuffers {
		b.sent = append(b.sent, buffer.sent)
		buffer.sent = 0
	}
	for _, s := range t.stages {
		for i, c := range s.tally {
			b.tally.addCount(c)
			s.tally[i].n = 0
		}
		b.deadLetters = append(b.deadLetters, s.deadLetters...)
		s.deadLetters = s.deadLetters[:0]
	}
}

// AwaitsCommit reports whether the task must have no turn while a batch is being committed. A barrier changes its
// routing only once it is committed, and each step of a handover builds on the commit of the one before.
func (t *Task) AwaitsCommit() bool { return t.sealed.awaited || t.Resharding.awaitsCommit() }

func (r *Resharding) awaitsCommit() bool { return r.Frozen() || r.OwesBarrier() }

// Committed tells the task that its sealed batch has been committed.
func (t *Task) Committed() {
	b := &t.sealed
	t.Resharding.routed = t.position.Epoch
	if t.Meter != nil {
		t.Meter.count(t, b)
	}
	t.Warnings.count(b.tally)
	*b = sealedBatch{passes: b.passes[:0], sent: b.sent[:0], tally: b.tally[:0]}
}
