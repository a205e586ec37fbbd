package processor_test

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/topology/operator"
)

// Partition 0 is slowed and kept fed, so that it has unread records for as long as it takes partition 1 to be paused.
func TestPartitionFarAheadIsPausedAndLosesNothing(t *testing.T) {
	const year = 365 * 86400
	var released atomic.Bool
	brake := operator.Func(func(c operator.Context, r operator.Record) error {
		if r.Time().Unix() < year && !released.Load() {
			time.Sleep(time.Millisecond)
		}
		c.Emit(r)
		return nil
	})
	j := newJob(t, 2, copying)
	j.editWith(strings.Replace(counting("idle_after: never, time_unit: ms", windows), "steps:\n", "steps:\n  - use: brake\n", 1),
		operator.Define("brake", func(struct{}) (operator.Operator, error) { return brake, nil }))
	j.config.Memory = 1 << 20

	var want []string
	var start int64
	slow := fmt.Sprintf(`{"k":"slow","t":%%d,"padding":%q}`, strings.Repeat("x", 1000))
	feed := func() {
		j.send(0, times(100, fmt.Sprintf(slow, start*1000))...)
		want = append(want, fmt.Sprintf("slow@%d=100", start))
		var ahead []string
		for i := range 100 {
			key := fmt.Sprintf("%0100d", i)
			ahead = append(ahead, at(key, year+start))
			want = append(want, fmt.Sprintf("%s@%d=1", key, year+start))
		}
		j.send(1, ahead...)
		start += 10
	}
	for range 20 {
		feed()
	}
	in := j.start()
	j.await("a partition to be paused", func() bool {
		feed()
		return slices.ContainsFunc(in.board.Snapshot().Tasks, func(t live.Task) bool { return t.Paused })
	})
	feed()
	released.Store(true)
	j.awaitCommit() // the pause ends by itself, though partition 0 stays a year behind
	in.stop()
	j.finish()
	j.wantResults(want...)
	j.wantLetters()
	j.wantLogged("pausing partitions", 1)
	j.wantLogged("first=in/1", 1)
}
