package fetch

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

const (
	smallBudget = 256 << 10
	largeRecord = 200 << 10
)

func TestLargeBatchesShareOneBudgetAndAllArrive(t *testing.T) {
	const partitions, records = 20, 2
	h := newHarness(t, partitions, smallBudget, "delete")
	var streams []*Stream
	for n := range int32(partitions) {
		h.write(n, largeRecord, 1, 2)
	}
	for n := range int32(partitions) {
		streams = append(streams, h.open(n))
	}
	// The reader is as slow as can be: it takes one batch, and only when the fetcher can do no more.
	taken := map[*Stream]int{}
	for len(streams) > 0 {
		h.await("the budget to be used", func() bool { return h.queued() >= min(smallBudget, len(streams)*largeRecord) })
		if queued := h.queued(); queued > smallBudget+largeRecord+1024 {
			t.Fatalf("%d bytes are queued", queued)
		}
		for _, s := range streams {
			if batches, _ := s.Peek(); len(batches) > 0 {
				s.Pop(1)
				taken[s]++
				break
			}
		}
		streams = slices.DeleteFunc(streams, func(s *Stream) bool { return taken[s] == records })
	}
	if queued := h.queued(); queued != 0 {
		t.Errorf("%d bytes are left", queued)
	}
}

// fill returns the streams of the first two partitions once they hold the whole budget.
func (h *harness) fill() []*Stream {
	for n := range int32(3) {
		h.write(n, largeRecord, 1)
	}
	full := []*Stream{h.open(0), h.open(1)}
	h.await("the budget to be used", func() bool { return h.queued() >= smallBudget })
	return full
}

func TestAPausedStreamMakesRoomAndLosesNothing(t *testing.T) {
	h := newHarness(t, 3, smallBudget, "delete")
	full := h.fill()
	waiting := h.open(2)
	full[0].Pause(Position{0, cluster.NoEpoch})
	h.readTo(waiting, 1)
	if batches, _ := full[0].Peek(); len(batches) != 0 {
		t.Error("the paused stream was fetched again")
	}
	full[1].Pause(Position{0, cluster.NoEpoch})
	if batches, _ := full[1].Peek(); len(batches) != 1 {
		t.Error("a paused stream gave up its queue, though there was room")
	}
	full[0].Unpause()
	h.readTo(full[0], 1)
}

func TestAClosedStreamMakesRoom(t *testing.T) {
	h := newHarness(t, 3, smallBudget, "delete")
	full := h.fill()
	waiting := h.open(2)
	full[0].Close()
	h.readTo(waiting, 1)
}

func TestASmallPartDoesNotKeepALargeBatchInMemory(t *testing.T) {
	buffer := make([]byte, 1000)
	parts := []kmsg.FetchResponseTopicPartition{{RecordBatches: buffer[:990]}, {RecordBatches: buffer[990:]}}
	detachSmallParts(&kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{Partitions: parts}}}, 100)
	if &parts[0].RecordBatches[0] != &buffer[0] || &parts[1].RecordBatches[0] == &buffer[990] {
		t.Error("want the large part left in the buffer, and the small one copied")
	}
}

func TestASlowReaderDoesNotHoldItsResponse(t *testing.T) {
	h := newHarness(t, 2, smallBudget, "delete")
	h.write(0, 100, 1)
	h.write(1, largeRecord, 1, 2, 3)
	slow := h.open(0)
	h.await("the small batch", func() bool { return h.queued() > 0 })
	before, _ := slow.Peek()
	fast := h.open(1)
	for range 3 {
		h.await("a large batch", func() bool { return h.queued() > largeRecord })
		fast.Pop(1)
	}
	after, _ := slow.Peek()
	if &after[0].Data[0] == &before[0].Data[0] || !slices.Equal(after[0].Data, before[0].Data) {
		t.Error("the batch that waits is not a copy")
	}
}

func TestIdleStreamsDoNotKeepALargeBatchWaiting(t *testing.T) {
	h := newHarness(t, 3, smallBudget, "delete")
	h.write(0, 1, 1)
	h.readTo(h.open(0), 1) // so that the leaders are known
	l := &link{broker: h.cluster.Leader(topicName, 0).Broker}
	f := &Fetcher{cluster: h.cluster, budget: smallBudget, links: map[int32]*link{l.broker: l}}
	for n, waiting := range []int64{0, 1, 1} {
		f.streams = append(f.streams, &Stream{fetcher: f, topic: h.topic, partition: int32(n), largest: largeRecord,
			next: Position{Epoch: cluster.NoEpoch}, validated: cluster.NoEpoch, status: Status{Stable: waiting, Asked: time.Now()}})
	}
	r, _ := f.plan(t.Context(), l, nil)
	var asked []int32
	for _, q := range r.fetches {
		asked = append(asked, q.stream.partition)
	}
	if want := []int32{0, 1}; !slices.Equal(asked, want) {
		t.Errorf("partitions %v are asked for, want the idle one and one large batch: %v", asked, want)
	}
}

// A global table's reader and its source's task read the same partition.
func TestTwoStreamsOfOnePartitionEachGetEveryBatch(t *testing.T) {
	h := newHarness(t, 1, smallBudget, "delete")
	take := func(s *Stream, offsets ...int64) {
		for _, offset := range offsets {
			var batches []wire.Batch
			h.await("a batch", func() bool {
				batches, _ = s.Peek()
				return len(batches) > 0
			})
			if batches[0].Next != offset+1 {
				t.Fatalf("the batch ends at %d, want the record at %d", batches[0].Next, offset)
			}
			s.Pop(1)
		}
	}
	h.write(0, largeRecord, 1, 2, 3)
	ahead := h.open(0)
	take(ahead, 0, 1, 2)
	behind := h.open(0)
	take(behind, 0, 1, 2)
	h.write(0, 100, 4)
	take(behind, 3)
	take(ahead, 3)
}
