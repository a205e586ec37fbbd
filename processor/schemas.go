package processor

import (
	"context"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/registry"
)

// openRegistry returns a client of the registry, or nil if the topology needs none or the settings name none.
func (c Config) openRegistry(g *graph.Graph) (*registry.Client, error) {
	if g.NeedsRegistry() == nil || c.Registry.URL == "" {
		return nil, nil
	}
	return registry.New(c.Registry.address(), c.Registry.httpClient(), c.logger())
}

// bindSchemas settles the schemas of the sinks. That comes before the instance joins its group, so that one which is
// refused, or has to wait, disturbs no other.
func (in *instance) bindSchemas(ctx context.Context) error {
	if in.registry == nil {
		return in.setup.BindSchemas(nil)
	}
	return in.setup.BindSchemas(in.registry.Subjects(ctx))
}

// view returns the registry as a reader of one of a source's partitions sees it, or nil if it has no use for one.
func (in *instance) view(source *graph.Source, wake chan<- struct{}) *registry.View {
	if source == nil || !source.Framed() {
		return nil
	}
	return in.registry.View(wake)
}
