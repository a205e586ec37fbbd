package task

import (
	"bytes"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/statestore"
)

// recorder keeps the values that are written to any topic.
type recorder [][]byte

func (*recorder) Place(int, []byte, int32) int32 { return 0 }

func (r *recorder) Write(_ int, _ int32, m *record.Message) { *r = append(*r, bytes.Clone(m.Value)) }

// Each row sets a timer that is later than all others, so ahead of the scan.
func TestACopyEndsUnderABacklogOfNewTimers(t *testing.T) {
	const rowsPerTurn, turns = scanSteps * 3 / 2, 4
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	source := newBench(t, `sources: {in: {time: t}}
steps: [{id: once, dedupe: {by: k, within: 1h}}]
sinks: [{topic: out}]`)
	source.Sharding.Shards = 1
	segment := source.Graph.Segments[1]
	source.Topics[source.Graph.ChangelogTopic(segment.Head)] = Topic{Index: len(source.Topics), MaxBytes: 1 << 20}
	shard, err := New(source.Setup, segment, 0, []*statestore.Shard{openShard(t, slog.New(slog.DiscardHandler))}, Unstarted)
	must(err)
	shard.Observe(Context{Behind: true, Tasks: map[string]int32{source.segment.Name: 1}})
	source.Sharding = source.Sharding.Begin(2, []string{source.Graph.InputTopic(segment)})

	for turn := range turns {
		now := time.UnixMilli(relayClock).Add(time.Duration(turn) * time.Second)
		var rows recorder
		source.Begin(&rows, now)
		for n := turn * rowsPerTurn; n < (turn+1)*rowsPerTurn; n++ {
			must(source.Process(&record.Message{Value: fmt.Appendf(nil, `{"t":%d,"k":%d}`, 1700000000000+n, n)}))
		}
		must(source.EndBatch())
		shard.Begin(new(recorder), now)
		for _, block := range rows {
			must(shard.Process(&record.Message{Value: block}))
		}
		must(shard.EndBatch())
		if shard.Position().Moving.Phase == reshard.Copied {
			return
		}
	}
	t.Errorf("after %d turns the shard is at %+v", turns, shard.Position().Moving)
}
