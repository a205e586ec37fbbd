package fetch

import (
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

// Stream is the committed content of one partition from some offset on, fetched ahead of its one reader.
type Stream struct {
	fetcher   *Fetcher
	topic     cluster.Topic
	partition int32
	wake      chan<- struct{}

	// The fetcher's lock guards the rest.
	queue     []wire.Batch
	arrivals  []int64 // for each batch, the fetcher's received when it came
	bytes     int
	largest   int // about the size of the largest of its recent batches
	next      Position
	validated int32 // the epoch of the last leader whose log is known to hold all before next
	status    Status
	inFlight  bool
	suspended bool      // it is closed, or has given up its queue in a pause
	news      time.Time // when its reader was last told of any
	silence   silence
}

// Position is how far a partition has been read.
type Position struct {
	// Offset is the next to read.
	Offset int64
	// Epoch is the leader epoch of the record before it, or a later one in which the log still had that record, or
	// cluster.NoEpoch.
	Epoch int32
}

// Status is what the broker last said of a partition.
type Status struct {
	// End is the offset after the last record, and Stable that before which no transaction is open.
	End, Stable int64
	// LeaderEpoch is that of the broker which said so.
	LeaderEpoch int32
	// Asked is when the question was put, and zero before the first answer that was no error.
	Asked time.Time
	// Err ends the stream, after what is queued.
	Err error
}

// OutOfRange is the error of a stream whose offset is not in the log.
type OutOfRange struct{ Offset, Start, End int64 }

func (e *OutOfRange) Error() string {
	return fmt.Sprintf("offset %d is wanted, but the log starts at %d and ends at %d", e.Offset, e.Start, e.End)
}

// Truncated is the error of a stream that was read up to Offset, in a log that has since been cut back to End. From End
// on, the log may have been filled with other records.
type Truncated struct{ Offset, End int64 }

func (e *Truncated) Error() string {
	return fmt.Sprintf("the log was truncated to offset %d, as by an unclean leader election, after it had been read up to %d", e.End, e.Offset)
}

// Peek returns the batches that wait to be read, which stay queued until Pop.
func (s *Stream) Peek() ([]wire.Batch, Status) {
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	return s.queue, s.status
}

// Pop drops the first n batches, making room for more.
func (s *Stream) Pop(n int) {
	f := s.fetcher
	f.mu.Lock()
	defer f.mu.Unlock()
	wasFull := s.bytes >= f.share()
	s.drop(n)
	if wasFull && s.bytes < f.share() {
		f.wakeLeader(s, false)
	}
}

// Pause says that the reader, which has come to a position, takes no batches for now. If other streams lack room, this
// one gives up its queue, and fetches it again after Unpause. A reader calls it in place of each Pop that it leaves out.
func (s *Stream) Pause(at Position) {
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	if len(s.queue) == 0 || !s.fetcher.overBudget() {
		return
	}
	s.drop(len(s.queue))
	s.suspended = true
	s.next = at
	s.validated = at.Epoch
	s.status.Err = nil // it lay beyond the queue, and will be met again
}

// Unpause ends a pause.
func (s *Stream) Unpause() {
	s.fetcher.mu.Lock()
	defer s.fetcher.mu.Unlock()
	if s.suspended {
		s.suspended = false
		s.fetcher.wakeLeader(s, true)
	}
}

// Close stops fetching, and drops the queue.
func (s *Stream) Close() {
	f := s.fetcher
	f.mu.Lock()
	defer f.mu.Unlock()
	s.drop(len(s.queue))
	s.suspended = true
	f.streams = slices.DeleteFunc(f.streams, func(other *Stream) bool { return other == s })
}

// expected is the size of the next batch, with some to spare, or zero if there may be none. A broker fills a limit with
// the start of a batch that does not fit, which is of no use.
func (s *Stream) expected() int {
	if s.next.Offset >= s.status.Stable {
		return 0
	}
	return s.largest + s.largest/4
}

func weight(b wire.Batch) int { return len(b.Data) + 64 }

func (s *Stream) push(batches []wire.Batch) {
	if len(batches) > 0 {
		s.largest -= s.largest / 8
	}
	for _, b := range batches {
		s.largest = max(s.largest, len(b.Data))
		if b.Next > s.next.Offset {
			s.queue = append(s.queue, b)
			s.arrivals = append(s.arrivals, s.fetcher.received)
			s.next = Position{b.Next, b.Epoch}
			s.bytes += weight(b)
			s.fetcher.queued += weight(b)
		}
	}
}

func (s *Stream) drop(n int) {
	bytes := 0
	for _, b := range s.queue[:n] {
		bytes += weight(b)
	}
	clear(s.queue[:n])
	s.queue = s.queue[n:]
	s.arrivals = s.arrivals[n:]
	s.bytes -= bytes
	s.fetcher.release(bytes)
}

// awaits reports whether the answer to a question about a position is still of use.
func (s *Stream) awaits(at Position) bool { return !s.suspended && s.next == at }

func (s *Stream) fail(err error) {
	s.status.Err = err
	s.notify()
}

// notify never blocks: a reader that has yet to take one signal will see this news too.
func (s *Stream) notify() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}
