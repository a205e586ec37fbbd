package fetch

import (
	"bytes"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// detached stands in Stream.arrivals for a batch that has a buffer of its own.
const detached = math.MaxInt64

// detachOld takes the size of a new response, and copies the batches that still wait out of the responses that came a whole
// budget ago. A response is one buffer, which its last batch keeps in memory. So without this, each slow reader could hold a
// response of its own, of which the budget counts a few bytes.
func (f *Fetcher) detachOld(responseBytes int) {
	if responseBytes == 0 {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.streams {
		s.detachBefore(f.received - int64(f.budget))
	}
	f.received += int64(responseBytes)
}

func (s *Stream) detachBefore(received int64) {
	if !slices.ContainsFunc(s.arrivals, func(arrival int64) bool { return arrival < received }) {
		return
	}
	s.queue = slices.Clone(s.queue) // its reader may be going through the old one
	for i, arrival := range s.arrivals {
		if arrival < received {
			s.queue[i].Data = bytes.Clone(s.queue[i].Data)
			s.arrivals[i] = detached
		}
	}
}

// detachSmallParts copies the other partitions' records out of a response in which one partition is far over the limit.
// All are slices of one buffer, so a few bytes in a slow reader's queue would keep the large batch in memory, uncounted.
// It returns the size of all records.
func detachSmallParts(response *kmsg.FetchResponse, limit int) (total int) {
	largest := 0
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			total += len(p.RecordBatches)
			largest = max(largest, len(p.RecordBatches))
		}
	}
	if largest <= limit || largest < total/2 {
		return total
	}
	for _, t := range response.Topics {
		for i, p := range t.Partitions {
			if len(p.RecordBatches) < largest {
				t.Partitions[i].RecordBatches = slices.Clone(p.RecordBatches)
			}
		}
	}
	return total
}
