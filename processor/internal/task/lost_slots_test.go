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

// recorder keeps the values that are written to the first partition of any topic.
type recorder [][]byte

func (*recorder) Place(int, []byte, int32) int32 { return 0 }

func (r *recorder) Write(_ int, partition int32, m *record.Message) {
	if partition == 0 {
		*r = append(*r, bytes.Clone(m.Value))
	}
}

// backlog is a source task and the first shard of a dedupe. Each row sets a timer that is later than all others, and so
// ahead of any scan.
type backlog struct {
	relay
	records int
}

func newBacklog(t *testing.T, shards int32) *backlog {
	b := &backlog{relay: relay{t: t, bench: newBench(t, `sources: {in: {time: t}}
steps: [{id: once, dedupe: {by: k, within: 1h}}]
sinks: [{topic: out}]`)}}
	b.Sharding.Shards = shards
	segment := b.Graph.Segments[1]
	b.Topics[b.Graph.ChangelogTopic(segment.Head)] = Topic{Index: len(b.Topics), MaxBytes: 1 << 20}
	var err error
	b.shard, err = New(b.Setup, segment, 0, []*statestore.Shard{openShard(t, slog.New(slog.DiscardHandler))}, Unstarted)
	b.must(err)
	b.shard.Observe(Context{Behind: true, Tasks: map[string]int32{b.segment.Name: 1}})
	return b
}

// give has the source read so many records, and begins the shard's turn with its share of them.
func (b *backlog) give(records int) {
	now := time.UnixMilli(relayClock)
	var blocks recorder
	b.Begin(&blocks, now)
	for range records {
		b.records++
		b.must(b.Process(&record.Message{Value: fmt.Appendf(nil, `{"t":%d,"k":%d}`, 1700000000000+b.records, b.records)}))
	}
	b.must(b.EndBatch())
	b.shard.Begin(new(recorder), now)
	for _, block := range blocks {
		b.must(b.shard.Process(&record.Message{Value: block}))
	}
}

func TestACopyGetsPastTheTimersOfABacklog(t *testing.T) {
	b := newBacklog(t, 1)
	b.Sharding = b.Sharding.Begin(2, []string{b.Graph.InputTopic(b.shard.segment)})
	b.give(scanSteps * 3 / 2)
	b.must(b.shard.EndBatch())
	if at := b.shard.Position().Moving; at.Slots == 0 {
		t.Errorf("a turn has set more timers than it has scanned: %+v", at)
	}
}

func TestADeletionGetsPastTheTimersOfABacklog(t *testing.T) {
	b := newBacklog(t, 2)
	mover := b.shard.Resharding.mover
	mover.part.Deleting = &reshard.Move{Epoch: 2, From: 1, To: 2}
	b.give(3 * scanSteps)
	mover.deletedInBatch = true // so these rows come after the batch's scan
	b.must(b.shard.EndBatch())
	b.give(0)
	b.must(b.shard.EndBatch())
	if at := mover.lost.deleteCursors[b.Graph.StoredName(mover.head.node)]; !at.TimersDone {
		t.Errorf("a batch has set more timers than the next has scanned: %+v", at)
	}
}
