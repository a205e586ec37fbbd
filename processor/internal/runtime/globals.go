package runtime

import (
	"context"
	"fmt"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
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

// loadGlobals brings every global table to its end. That comes before the instance joins its group, so that no task
// waits for it.
func (gt *globalTables) loadGlobals(ctx context.Context) error {
	gt.setup.Globals = map[string]*task.Global{}
	gt.readers = map[string]*globalReader{}
	for _, source := range gt.graph.Sources {
		if source.Table != graph.Global {
			continue
		}
		g, err := gt.openGlobal(ctx, source)
		if err != nil {
			return err
		}
		gt.setup.Globals[source.Name] = g.table
		gt.readers[source.Topic] = g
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

func (gt *globalTables) openGlobal(ctx context.Context, source *graph.Source) (*globalReader, error) {
	starts, err := gt.cluster.Offsets(ctx, cluster.Start, source.Topic)
	if err != nil {
		return nil, err
	}
	g := &globalReader{
		edge: gt.edge, topic: gt.layout.Sources[source.Topic], starts: starts[source.Topic],
		fetcher: gt.input, reader: wire.NewReader(), wake: make(chan struct{}, 1),
	}
	g.view = func() *registry.View { return gt.view(source, g.wake) }
	// A copy must not have rows that the log has lost, since another instance's would lack them.
	origin := g.topic.HexID()
	for partition, start := range g.starts {
		if start > 0 {
			origin += fmt.Sprintf(" %d@%d", partition, start)
		}
	}
	if source.Framed() {
		origin += " " + gt.registry.URL
	}
	g.table, err = task.OpenGlobal(gt.db, gt.graph, source, origin, gt.setup.Warnings)
	return g, err
}

func (gt *globalTables) loadGlobal(ctx context.Context, name string, g *globalReader) error {
	offsets, err := gt.cluster.Offsets(ctx, cluster.End, g.topic.Name)
	if err != nil {
		return err
	}
	ends := offsets[g.topic.Name]
	g.partitions.Store(max(g.topic.Partitions, int32(len(ends))))
	g.openStreams()
	toRead := g.offsetsBefore(ends)
	told := gt.edge.Now()
	err = g.follow(ctx, func() bool {
		left := g.offsetsBefore(ends)
		gt.monitor.showStart(live.LoadingTable, live.Table{Source: name, OffsetsLeft: left})
		if left > 0 && gt.edge.Since(told) >= tableReport {
			told = gt.edge.Now()
			gt.Logger.Info("loading a global table", "topic", g.topic.Name, "offsets_left", left)
		}
		return left == 0 && g.confirmed()
	})
	if err != nil {
		return err
	}
	gt.Logger.Info("a global table is up to date", "topic", g.topic.Name, "offsets_read", toRead, "from_disk", g.resumed)
	return g.flush()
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
