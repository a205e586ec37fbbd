package topics

import (
	"context"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// Deployed is a topology as its running instances have it.
type Deployed struct {
	// Graph has its stored names.
	Graph    *graph.Graph
	Manifest Manifest
	Meta     cluster.Topic
}

// FindDeployed reads what is recorded of g, and refuses unless g is the file that was last started.
func FindDeployed(ctx context.Context, c *cluster.Cluster, g *graph.Graph) (*Deployed, error) {
	l := &ledger{cluster: c, graph: g}
	if err := l.find(ctx); err != nil {
		return nil, err
	}
	m, err := l.read(ctx)
	if err != nil {
		return nil, err
	}
	return m.Deployed(g, l.topic)
}

// Deployed returns the deployment that m records, and refuses unless g is its file.
func (m Manifest) Deployed(g *graph.Graph, meta cluster.Topic) (*Deployed, error) {
	switch g := m.Resolve(g); {
	case m.Version == 0 || m.Resetting:
		return nil, fmt.Errorf("the topology %s has not run on this cluster; check `name` and --brokers, or set `shards` in the file before its first start", g.Name)
	case m.Plan != Digest(g):
		return nil, fmt.Errorf("%s was last started with other stateful steps or shuffles than this file has; give the file that is running", g.Name)
	default:
		return &Deployed{g, m, meta}, nil
	}
}

// CheckKept fails if the deployment has been reset since it was found.
func (d *Deployed) CheckKept(ctx context.Context, c *cluster.Cluster) error {
	found, err := c.Find(ctx, d.Meta.Name)
	if err == nil && found[d.Meta.Name].ID != d.Meta.ID {
		err = fmt.Errorf("%s has been reset, which ended the reshard; its next start takes `shards` from the file", d.Graph.Name)
	}
	return err
}

// Shuffles returns the segments that a reshard moves, in their order.
func Shuffles(g *graph.Graph) []*graph.Segment {
	return slices.DeleteFunc(slices.Clone(g.Segments), func(s *graph.Segment) bool { return s.Head == nil })
}

// Recorder writes a manifest in place of the one that was read. lastCheck is called just before the write, and may stop it.
type Recorder func(ctx context.Context, next Manifest, lastCheck func(context.Context) error) error

// UpdateManifest reads the manifest and calls update, and does both again for as long as other writers come between.
func UpdateManifest(ctx context.Context, c *cluster.Cluster, g *graph.Graph, meta cluster.Topic, update func(Manifest, Recorder) error) error {
	l := &ledger{cluster: c, graph: g, topic: meta}
	return untilSettled(ctx, func() error {
		m, err := l.read(ctx)
		if err != nil {
			return err
		}
		return update(m, l.record)
	})
}
