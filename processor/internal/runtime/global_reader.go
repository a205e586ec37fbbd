package runtime

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/compaction"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/processor/internal/task"
)

// globalFlushInterval bounds how much of a global table is read again after a crash.
const globalFlushInterval = 10 * time.Second

// errStaleTable ends an instance that Run then starts again, without its copy of that table.
var errStaleTable = errors.New("its log has been compacted or truncated past this instance's copy, which may hold deleted rows")

// globalReader keeps the instance's copy of a global table up to date, on a goroutine of its own.
type globalReader struct {
	edge    Edge
	table   *task.Global
	topic   cluster.Topic
	starts  []int64 // of the partitions, when the copy was opened
	fetcher *fetch.Fetcher
	reader  *wire.Reader
	wake    chan struct{}
	view    func() *registry.View
	// partitions is set by the loop.
	partitions atomic.Int32

	streams []*globalStream
	// resumed says that the copy had been read before it was opened.
	resumed bool
	// failure is why the copy may not match its positions.
	failure error
}

// globalStream is one partition of a global table.
type globalStream struct {
	*fetch.Stream
	partition int32
	start     int64
	schemas   *registry.View
	// confirmed says that the leader has accepted the position at which the stream began.
	confirmed bool
}

func (g *globalReader) grow(partitions int32) {
	g.partitions.Store(partitions)
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// openStreams starts to fetch the partitions that are new to the reader.
func (g *globalReader) openStreams() {
	for n := int32(len(g.streams)); n < g.partitions.Load(); n++ {
		s := &globalStream{partition: n, schemas: g.view()}
		if int(n) < len(g.starts) {
			s.start = g.starts[n]
		}
		at := g.table.Position(n)
		if at.Offset > s.start {
			g.resumed = true
		} else {
			at.Offset = s.start
			at.Epoch = cluster.NoEpoch
			s.confirmed = true
		}
		s.Stream = g.fetcher.Resume(g.topic, n, fetch.Position{Offset: at.Offset, Epoch: at.Epoch}, g.wake)
		g.streams = append(g.streams, s)
	}
}

// offsetsBefore returns how many offsets lie between the copy and an end of each partition.
func (g *globalReader) offsetsBefore(ends []int64) (left int64) {
	for n, end := range ends {
		left += max(end-g.table.Position(int32(n)).Offset, 0)
	}
	return left
}

// confirmed reports whether the log is known to have all that the copy was made from.
func (g *globalReader) confirmed() bool {
	return !slices.ContainsFunc(g.streams, func(s *globalStream) bool { return !s.confirmed })
}

// follow applies rows as they come, until done holds or ctx ends.
func (g *globalReader) follow(ctx context.Context, done func() bool) error {
	flushDue, reset := g.edge.Timer(globalFlushInterval)
	for {
		g.openStreams()
		for _, s := range g.streams {
			g.failure = g.apply(s)
			if g.failure != nil {
				return fmt.Errorf("reading the table %s, partition %d: %w", g.topic.Name, s.partition, g.failure)
			}
		}
		if done() {
			return nil
		}
		select {
		case <-g.wake:
		case <-flushDue:
			if err := g.flush(); err != nil {
				return err
			}
			reset(globalFlushInterval)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// apply takes in what has been fetched of a partition.
func (g *globalReader) apply(s *globalStream) error {
	batches, status := s.Peek()
	if ready, err := s.schemas.Ready(status.End); !ready {
		return err
	}
	g.table.Consult(s.schemas)
	at := g.table.Position(s.partition)
	for i, b := range batches {
		if at.Offset == s.start {
			at.Pass = compaction.FirstPass(g.edge.Now())
		}
		if !at.Read(b.HasGapFrom(at.Offset), g.edge.Now()) {
			return errStaleTable
		}
		at.Epoch = b.Epoch
		err := g.reader.Read(b, at.Offset, math.MaxInt64, func(m *record.Message) error { return g.table.Apply(s.partition, m) })
		if pending, ok := errors.AsType[format.Pending](err); ok {
			at.Offset = pending.Offset
			s.Pop(i)
			return nil
		}
		if err != nil {
			return err
		}
		at.Offset = b.Next
		if g.table.ShouldFlush() {
			if err := g.flush(); err != nil {
				return err
			}
		}
	}
	s.Pop(len(batches))
	_, isOutOfRange := errors.AsType[*fetch.OutOfRange](status.Err)
	_, isTruncated := errors.AsType[*fetch.Truncated](status.Err)
	if isOutOfRange || isTruncated {
		return errStaleTable
	}
	if status.Err == nil && !status.Asked.IsZero() {
		s.confirmed = true
		if at.Offset >= status.Stable {
			at.CaughtUp()
		}
	}
	return status.Err
}

func (g *globalReader) flush() error {
	g.failure = g.table.Flush()
	return g.failure
}

// close is for a reader that has stopped. It leaves on disk what the next start can use.
func (g *globalReader) close() error {
	defer g.table.Close()
	switch {
	case errors.Is(g.failure, errStaleTable):
		return g.table.Drop()
	case g.failure != nil:
		return nil
	}
	return g.flush()
}
