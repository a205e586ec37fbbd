package runtime

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/compaction"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/processor/internal/task"
)

// globalTables keeps the instance's copies of the global tables.
type globalTables struct {
	*env
	monitor *monitor

	readers map[string]*globalReader // by topic
}

// errStaleTable ends an instance that Run then starts again, which builds its global tables anew.
var errStaleTable = errors.New("its log has been compacted or truncated past this instance's copy, which may hold deleted rows")

// globalReader keeps the instance's copy of a global table up to date, on a goroutine of its own.
type globalReader struct {
	clock   Clock
	table   *task.Global
	topic   cluster.Topic
	fetcher *fetch.Fetcher
	reader  *wire.Reader
	wake    chan struct{}
	view    func() *registry.View
	// partitions is set by the loop.
	partitions atomic.Int32

	streams []*fetch.Stream
	offsets []int64
	passes  []compaction.Pass
	schemas []*registry.View
}

// loadGlobals reads every global table to its end. That comes before the instance joins its group, so that no task
// waits for it.
func (gt *globalTables) loadGlobals(ctx context.Context) error {
	gt.setup.Globals = map[string]*task.Global{}
	gt.readers = map[string]*globalReader{}
	for _, source := range gt.graph.Sources {
		if source.Table != graph.Global {
			continue
		}
		table, err := task.OpenGlobal(gt.db, gt.graph, source, gt.setup.Warnings)
		if err != nil {
			return err
		}
		g := &globalReader{
			clock: gt.edge, table: table, topic: gt.layout.Sources[source.Topic], fetcher: gt.input, reader: wire.NewReader(), wake: make(chan struct{}, 1),
		}
		g.view = func() *registry.View { return gt.view(source, g.wake) }
		gt.setup.Globals[source.Name] = table
		gt.readers[source.Topic] = g
		g.partitions.Store(g.topic.Partitions)
		if err := gt.loadGlobal(ctx, source.Name, g); err != nil {
			return err
		}
		gt.edge.Go(func() {
			err := g.follow(gt.calls.background, func() bool { return false })
			gt.calls.post(gt.calls.background, func() error { return err })
		})
	}
	return nil
}

func (gt *globalTables) loadGlobal(ctx context.Context, name string, g *globalReader) error {
	ends, err := gt.cluster.Offsets(ctx, cluster.End, g.topic.Name)
	if err != nil {
		return err
	}
	g.partitions.Store(max(g.topic.Partitions, int32(len(ends[g.topic.Name]))))
	told := gt.edge.Now()
	return g.follow(ctx, func() bool {
		var left int64
		for n, end := range ends[g.topic.Name] {
			left += max(end-g.offsets[n], 0)
		}
		gt.monitor.showStart(live.LoadingTable, live.Table{Source: name, OffsetsLeft: left})
		if left > 0 && gt.edge.Since(told) >= tableReport {
			told = gt.edge.Now()
			gt.Logger.Info("loading a global table", "topic", g.topic.Name, "offsets_left", left)
		}
		return left == 0
	})
}

func (g *globalReader) grow(partitions int32) {
	g.partitions.Store(partitions)
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

// follow applies rows as they come, until done holds or ctx ends.
func (g *globalReader) follow(ctx context.Context, done func() bool) error {
	for {
		for n := int32(len(g.streams)); n < g.partitions.Load(); n++ {
			g.streams = append(g.streams, g.fetcher.Open(g.topic, n, 0, g.wake))
			g.offsets = append(g.offsets, 0)
			g.schemas = append(g.schemas, g.view())
			g.passes = append(g.passes, compaction.Pass{})
		}
		for n := range g.streams {
			if err := g.apply(int32(n)); err != nil {
				return fmt.Errorf("reading the table %s, partition %d: %w", g.topic.Name, n, err)
			}
		}
		if done() {
			return nil
		}
		select {
		case <-g.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// apply takes in what has been fetched of a partition. A new copy begins wherever the log starts.
func (g *globalReader) apply(n int32) error {
	batches, status := g.streams[n].Peek()
	if ready, err := g.schemas[n].Ready(status.End); !ready {
		return err
	}
	g.table.Consult(g.schemas[n])
	for i, b := range batches {
		if g.offsets[n] == 0 {
			g.passes[n] = compaction.FirstPass(g.clock.Now())
		}
		if !g.passes[n].Read(b.HasGapFrom(g.offsets[n]), g.clock.Now()) {
			return errStaleTable
		}
		err := g.reader.Read(b, g.offsets[n], math.MaxInt64, func(m *record.Message) error { return g.table.Apply(n, m) })
		if pending, ok := errors.AsType[format.Pending](err); ok {
			g.offsets[n] = pending.Offset
			g.streams[n].Pop(i)
			return nil
		} else if err != nil {
			return err
		}
		g.offsets[n] = b.Next
	}
	g.streams[n].Pop(len(batches))
	if status.Err == nil && !status.Asked.IsZero() && g.offsets[n] >= status.Stable {
		g.passes[n].CaughtUp()
	}
	gap, isGap := errors.AsType[*fetch.OutOfRange](status.Err)
	_, isTruncated := errors.AsType[*fetch.Truncated](status.Err)
	if isTruncated || isGap && g.offsets[n] > 0 {
		return errStaleTable
	}
	if !isGap {
		return status.Err
	}
	g.passes[n] = compaction.FirstPass(g.clock.Now())
	g.streams[n].Close()
	g.streams[n] = g.fetcher.Open(g.topic, n, gap.Start, g.wake)
	g.offsets[n] = gap.Start
	return nil
}

// checkGlobals returns any failure that may have made a row look missing. It comes before each commit.
func (gt *globalTables) checkGlobals() error {
	for _, table := range gt.setup.Globals {
		if err := table.Err(); err != nil {
			return err
		}
	}
	return nil
}
