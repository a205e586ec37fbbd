package task

import (
	"encoding/binary"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/statestore"
)

// checks is what a task remembers only to check invariants.
type checks struct {
	ended bool      // its latest turn was the last of a batch
	last  *Position // of the batch before, or nil: an edit of the file may lower the one that the task was loaded with
}

// CheckBatch checks the invariants of a task whose batch is about to be committed.
func CheckBatch(t *Task) {
	name := t.segment.Name
	invariant.BatchIsWhole.Check(t.checks.ended, "%s/%d commits without having ended its batch", name, t.partition)
	invariant.BatchIsWhole.Check(len(t.waiting.deadLetters) == 0, "%s/%d commits while dead letters wait", name, t.partition)
	for _, f := range t.shuffleWriters {
		invariant.BatchIsWhole.Check(f.bytes == 0, "%s/%d commits while it holds rows for %s", name, t.partition, f.name)
	}
	now := t.position
	if last := t.checks.last; last != nil {
		invariant.WatermarksNeverFall.Check(now.Watermark >= last.Watermark && now.Passed >= last.Passed,
			"the position of %s/%d goes from %+v to %+v", name, t.partition, *last, now)
		invariant.EpochsNeverFall.Check(now.Epochs.Closed >= last.Epochs.Closed,
			"the epochs of %s/%d go from %+v to %+v", name, t.partition, last.Epochs, now.Epochs)
	}
	t.checks = checks{last: &now}
}

// checkOutput checks that the task, which is about to send a row, has not closed the epoch that it sends it in.
func (e *Epochs) checkOutput() {
	if t := e.task; e.output <= e.at.Closed {
		invariant.ClosedEpochsGetNoRows.Fail("%s/%d sends a row in epoch %d, and has closed %d", t.segment.Name, t.partition, e.output, e.at.Closed)
	}
}

// checkInput checks that a block's epoch has yet to be applied. Only a source can have a task that was not waited for:
// that of a new partition.
func (e *Epochs) checkInput(epoch int64) {
	t := e.task
	if epoch <= e.at.Closed && !slices.ContainsFunc(t.segment.WaitsFor, func(from *graph.Segment) bool { return from.Source != nil }) {
		invariant.ClosedEpochsGetNoRows.Fail("%s/%d gets rows of epoch %d, and has closed %d", t.segment.Name, t.partition, epoch, e.at.Closed)
	}
}

// checkRow checks that a row which is about to change state belongs in this shard.
func (s *shard) checkRow(row shuffle.Row) {
	t := s.task
	slot := binary.BigEndian.Uint16(row.Key)
	if !t.Resharding.mover.part.HasCurrentState(slot) {
		invariant.RowsReachTheirShard.Fail("%s/%d takes a row of slot %d, whose state it does not have", t.segment.Name, t.partition, slot)
	}
}

// checkChange checks that a batch has added nothing to a slot that the shard has handed over.
func (m *mover) checkChange(item statestore.Item) {
	slot := slotOf(item)
	gains := m.part.Moving != nil && len(m.part.Moving.In) > 0
	if item.Value != nil && slot < shuffle.Slots && !gains && !m.part.HasCurrentState(slot) {
		invariant.RowsReachTheirShard.Fail("%s/%d writes to slot %d, which it has handed over", m.task.segment.Name, m.task.partition, slot)
	}
}
