package race

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weirstream/weir/bench/internal/nexmark"
	"github.com/weirstream/weir/bench/internal/shop"
)

const (
	// silence is more than any query's window, plus any engine's grace.
	silence = time.Minute
	// closingRecords, for each partition, is few enough to cost nothing, and enough for every topic to get some.
	closingRecords = 25
)

// input decides every record that a query is given. Queries with equal inputs share an input file.
type input struct {
	source           source
	records, runs    int
	partitions, keys int
	seed             uint64
	// auctions, unless zero, has the bids go evenly to just this many.
	auctions int
	// rows is the number of orders in the changing tables.
	rows int
}

// recordsIn returns the number of records that count for a run.
func (in input) recordsIn(run int) int {
	if in.source.isTables() && run == 0 {
		return shop.LoadSize(in.rows, in.source == ordersAndCustomers)
	}
	return in.records
}

// span returns the most event time that a run covers.
func (in input) span() time.Duration {
	var perSecond int
	for _, kind := range in.source.kinds() {
		perSecond += kind.PerSecond()
	}
	return time.Duration((in.records+closingRecords*in.partitions)/perSecond+1)*time.Second + silence
}

// placedEvent is an event and its partition.
type placedEvent struct {
	*nexmark.Event
	partition int
}

// An eventSource gives each topic's events round-robin to its partitions, so that grouping by anything needs a shuffle.
type eventSource struct {
	input
	generator *nexmark.Generator
	random    *rand.Rand
	sent      [nexmark.KindBid + 1]int
}

func newEventSource(in input) *eventSource {
	return &eventSource{input: in, generator: nexmark.New(in.seed, in.keys), random: rand.New(rand.NewPCG(in.seed, 1))}
}

// nextRun visits the input of the next benchmark run. It ends with a silence and a few more records, which
// close every window before them. Their own windows close in the next run. onSilence may be nil.
func (s *eventSource) nextRun(visit func(placedEvent), onSilence func()) {
	s.emit(s.records, visit)
	if onSilence != nil {
		onSilence()
	}
	s.generator.Skip(silence.Milliseconds())
	s.emit(closingRecords*s.partitions, visit)
}

func (s *eventSource) emit(records int, visit func(placedEvent)) {
	kinds := s.source.kinds()
	for records > 0 {
		if e := s.generator.Next(); slices.Contains(kinds, e.Kind) {
			if s.auctions > 0 {
				e.Bid.Auction = s.random.Int64N(int64(s.auctions))
			}
			visit(placedEvent{e, s.sent[e.Kind] % s.partitions})
			s.sent[e.Kind]++
			records--
		}
	}
}
