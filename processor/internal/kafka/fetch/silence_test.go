package fetch

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// withhold answers fetches from an offset on with no batch, and with a log that ends at 5.
func (h *harness) withhold(from int64) (release func()) {
	var released atomic.Bool
	h.answer(func(offset int64, p *kmsg.FetchResponseTopicPartition) bool {
		p.HighWatermark = 5
		p.LastStableOffset = 5
		return offset >= from && !released.Load()
	})
	return func() { released.Store(true) }
}

func TestACompactedTailIsSkipped(t *testing.T) {
	for name, timestamps := range map[string][]int64{"after records": {1, 2}, "of a log with no record": nil} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, 1, 1<<20, "compact")
			h.write(0, 1, timestamps...)
			h.withhold(int64(len(timestamps)))
			if at := h.readTo(h.open(0), 5); at.Offset != 5 {
				t.Errorf("the stream is at %v", at)
			}
		})
	}
}

func TestSilenceIsNotTheEnd(t *testing.T) {
	h := newHarness(t, 1, 1<<20, "compact")
	h.write(0, 1, 1, 2, 3, 4, 5)
	release := h.withhold(0)
	s := h.open(0)
	h.await("the silence to be looked into", func() bool {
		h.fetcher.mu.Lock()
		defer h.fetcher.mu.Unlock()
		return s.silence.checked.After(s.silence.began)
	})
	release()
	h.await("every batch", func() bool {
		batches, _ := s.Peek()
		if len(batches) > 0 && batches[0].Data == nil {
			t.Fatal("the records were skipped")
		}
		return len(batches) == 5
	})
}

func TestEachDoubtKeepsATailFromBeingSkipped(t *testing.T) {
	rising := []int64{1, 2, 3, 4, 5}
	falling := []int64{5, 4, 3, 2, 1}
	for want, c := range map[string]struct {
		policy     string
		timestamps []int64
		withheld   int64
		localStart int64
	}{
		"tiered storage":                   {"compact", falling, 2, 4},
		"there is a record at offset 4":    {"compact", rising, 2, 0},
		"withholds the record at offset 0": {"compact", falling, 0, 0},
		"not compacted":                    {"delete", falling, 2, 0},
		"sends records when it is asked":   {"compact", falling, 5, 0},
	} {
		t.Run(want, func(t *testing.T) {
			h := newHarness(t, 1, 1<<20, c.policy)
			h.write(0, 1, c.timestamps...)
			h.withhold(c.withheld)
			h.broker.ControlKey(kmsg.ListOffsets.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
				response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
				response.Topics = []kmsg.ListOffsetsResponseTopic{{Partitions: []kmsg.ListOffsetsResponseTopicPartition{{Offset: c.localStart}}}}
				return response, nil, request.(*kmsg.ListOffsetsRequest).Topics[0].Partitions[0].Timestamp == cluster.LocalStart
			})
			q := question{&Stream{topic: h.topic}, Position{Offset: 2}, h.cluster.Leader(topicName, 0)}
			if doubt := h.fetcher.proveEmptyTail(t.Context(), q); doubt == nil || !strings.Contains(doubt.Error(), want) {
				t.Errorf("the doubt is %v", doubt)
			}
		})
	}
}
