package task

import (
	"testing"
	"time"

	"github.com/weirstream/weir/processor/internal/invariant"
)

// violated returns the rule that do breaks, or zero.
func violated(do func()) (rule invariant.Rule) {
	defer func() {
		if value := recover(); value != nil {
			rule = value.(invariant.Violation).Rule
		}
	}()
	do()
	return 0
}

// The source routes by one shard, and the shard believes that there are 64. A normal build does not notice.
func TestARowInTheWrongShardIsAViolation(t *testing.T) {
	r := newRelay(t, 1)
	r.shard.Resharding.mover.part.Shards = 64
	r.turn(r.sources[0], 0, 100)
	var want invariant.Rule
	if invariant.Enabled {
		want = invariant.RowsReachTheirShard
	}
	if got := violated(r.commit); got != want {
		t.Errorf("rule %d is violated, want %d", got, want)
	}
}

func TestARowInAClosedEpochIsAViolation(t *testing.T) {
	const closed = 5
	epochs := &newRelay(t, 1).shard.Epochs
	epochs.at.Closed = closed
	for epoch, want := range map[int64]invariant.Rule{closed: invariant.ClosedEpochsGetNoRows, closed + 1: 0} {
		epochs.output = epoch
		sent := violated(epochs.checkOutput)
		received := violated(func() { epochs.checkInput(epoch) })
		if sent != want || received != want {
			t.Errorf("in epoch %d, sending violates rule %d and receiving rule %d, want %d", epoch, sent, received, want)
		}
	}
}

func TestABatchThatBreaksARuleIsAViolation(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*Task)
		want  invariant.Rule
	}{
		"nothing":                  {func(*Task) {}, 0},
		"a lower watermark":        {func(t *Task) { t.position.Watermark-- }, invariant.WatermarksNeverFall},
		"less passed on":           {func(t *Task) { t.position.Passed-- }, invariant.WatermarksNeverFall},
		"an earlier epoch":         {func(t *Task) { t.position.Epochs.Closed-- }, invariant.EpochsNeverFall},
		"a turn after the last":    {func(t *Task) { t.Begin(t.out, time.UnixMilli(relayClock)) }, invariant.BatchIsWhole},
		"a row that is held":       {func(t *Task) { t.shuffleWriters[0].Send([]byte("k"), nil) }, invariant.BatchIsWhole},
		"a dead letter that waits": {func(t *Task) { t.waiting.deadLetters = make([]pendingDeadLetter, 1) }, invariant.BatchIsWhole},
	} {
		r := newRelay(t, 1)
		source := r.sources[0]
		r.turn(source, 0, 100)
		r.commit()
		CheckBatch(source)
		r.commit()
		c.spoil(source)
		if got := violated(func() { CheckBatch(source) }); got != c.want {
			t.Errorf("with %s, rule %d is violated, want %d", name, got, c.want)
		}
	}
}
