package runtime

import (
	"context"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/processor/internal/statedir"
	"github.com/weirstream/weir/processor/internal/task"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/statestore"
)

// env is what every part of an instance shares. open fills it in, and after that only the loop changes layout, setup and stats.
type env struct {
	Config

	edge     Edge
	calls    *asyncCalls
	graph    *graph.Graph
	board    *live.Board
	dir      *statedir.Dir
	cluster  *cluster.Cluster
	layout   *topics.Layout
	db       *statestore.DB
	input    *fetch.Fetcher
	registry *registry.Client // nil where nothing is framed Avro
	setup    *task.Setup
	stats    counters
}

// transactionalID has a part that no other program's is likely to, since instances fence whatever has their prefix.
func (e *env) transactionalID(instance string) string {
	return e.graph.Name + ".weir." + instance
}

// view returns the registry as a reader of one of a source's partitions sees it, or nil if it has no use for one.
func (e *env) view(source *graph.Source, wake chan<- struct{}) *registry.View {
	if source == nil || !source.Framed() {
		return nil
	}
	return e.registry.View(wake)
}

func (e *env) partition(local *localTask) group.Partition {
	return group.Partition{Topic: e.graph.InputTopic(local.segment), Number: local.id.Partition}
}

func (e *env) offsets() groupview.Reader {
	return groupview.Reader{Cluster: e.cluster, Group: e.graph.Name}
}

// withView returns a call that reads the segments' committed offsets, and has the loop act on them.
func (e *env) withView(segments []group.Segment, act func(groupview.View)) asyncCall {
	return func(ctx context.Context) (func() error, error) {
		view, err := e.offsets().Read(ctx, segments...)
		return func() error {
			act(view)
			return nil
		}, err
	}
}
