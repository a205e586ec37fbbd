package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/reshard"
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
	return l.deployed(m)
}

func (l *ledger) deployed(m Manifest) (*Deployed, error) {
	switch g := m.Resolve(l.graph); {
	case m.Version == 0 || m.Resetting:
		return nil, fmt.Errorf("the topology %s has not run on this cluster; check `name` and --brokers, or set `shards` in the file before its first start", g.Name)
	case m.Plan != Digest(g):
		return nil, fmt.Errorf("%s was last started with other stateful steps or shuffles than this file has; give the file that is running", g.Name)
	default:
		return &Deployed{g, m, l.topic}, nil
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

// CheckReshard says why the deployment cannot go to a shard count. A reshard that is under way to it is no reason.
func (d *Deployed) CheckReshard(target int32) error {
	g := d.Graph
	m := d.Manifest
	switch {
	case len(keyedSteps(g)) == 0:
		return fmt.Errorf("%s keeps no state, so it has no shards; its tasks are its sources' partitions", g.Name)
	case len(Shuffles(g)) == 0:
		return fmt.Errorf("all state of %s is under `keyed_by`, and follows its source's partitions, so no shard would move; "+
			"to make it movable, remove `keyed_by` and raise each step's `state_version`", g.Name)
	case m.Target != 0 && m.Target != target:
		return fmt.Errorf("%s is being resharded from %d to %d; wait for that with `weir reshard FILE --shards %[3]d`, and then ask again", g.Name, m.Shards, m.Target)
	}
	return nil
}

// joinPatience is for an instance that was started just before the command.
const joinPatience = 2 * time.Second

// BeginReshard adds the partitions that a shard count needs and records the reshard, which the instances then carry
// out. It does nothing where that count is reached or under way.
//
// All that could be refused is tried before anything changes. If it is cut short after that, it leaves empty partitions,
// which nothing reads.
func BeginReshard(ctx context.Context, c *cluster.Cluster, d *Deployed, target int32) error {
	l := &ledger{cluster: c, graph: d.Graph, topic: d.Meta}
	instancesRun := func(ctx context.Context) error {
		running, err := l.running(ctx)
		for began := time.Now(); err == nil && !running && time.Since(began) < joinPatience && cluster.Pause(ctx, 5); {
			running, err = l.running(ctx)
		}
		if err == nil && !running {
			err = fmt.Errorf("no instance of %s is running, so nothing is changed; the instances move the state, so start one and ask again", l.graph.Name)
		}
		return err
	}
	return untilSettled(ctx, func() error {
		m, err := l.read(ctx)
		if err != nil {
			return err
		}
		now, err := l.deployed(m)
		if err != nil {
			return err
		}
		if err := now.CheckReshard(target); err != nil || m.Target == target || m.Shards == target {
			return err
		}
		if err := instancesRun(ctx); err != nil {
			return err
		}
		var shuffles, names []string
		for _, segment := range Shuffles(now.Graph) {
			shuffles = append(shuffles, now.Graph.InputTopic(segment))
			for _, node := range segment.Stores {
				names = slices.AppendSeq(names, maps.Keys(m.Stores[node.ID].Topics))
			}
		}
		if err := widen(ctx, c, names, target, func() error { return l.record(ctx, m, instancesRun) }); err != nil {
			return err
		}
		m.Sharding = m.Begin(target, shuffles)
		return l.record(ctx, m, instancesRun)
	})
}

// widen gives topics at least so many partitions, but only if the brokers say that they would, and rehearse succeeds.
func widen(ctx context.Context, c *cluster.Cluster, names []string, partitions int32, rehearse func() error) error {
	var narrow []string
	list := func() error {
		found, err := c.Describe(ctx, names...)
		narrow = slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return found[name].Partitions >= partitions })
		return err
	}
	if err := c.Retry(ctx, "finding the topics of state", list); err != nil || len(narrow) == 0 {
		return err
	}
	add := func(validate bool) error {
		update := c.Admin.UpdatePartitions
		if validate {
			update = c.Admin.ValidateUpdatePartitions
		}
		return c.Retry(ctx, "adding partitions", func() error {
			answers, err := update(ctx, int(partitions), narrow...)
			for _, name := range narrow {
				if answer := answers[name]; answer.Err != nil && !errors.Is(answer.Err, kerr.InvalidPartitions) { // then it has them
					err = cmp.Or(err, fmt.Errorf("topic %s: %w %s", name, cluster.OnTopic(answer.Err, "Alter", name), answer.ErrMessage))
				}
			}
			return err
		})
	}
	if err := add(true); err != nil {
		return err
	}
	if err := rehearse(); err != nil {
		return err
	}
	if err := add(false); err != nil {
		return err
	}
	return c.Retry(ctx, "waiting for the new partitions", func() error {
		if err := list(); err != nil || len(narrow) == 0 {
			return err
		}
		return errors.New("they have yet to appear")
	})
}

// FinishMove records that every shard has finished the Move of an epoch, unless that is recorded already.
func FinishMove(ctx context.Context, c *cluster.Cluster, g *graph.Graph, meta cluster.Topic, epoch int64) (now reshard.Sharding, err error) {
	l := &ledger{cluster: c, graph: g, topic: meta}
	err = untilSettled(ctx, func() error {
		m, err := l.read(ctx)
		now = m.Sharding
		if err != nil || m.Epoch != epoch || m.Target == 0 {
			return err
		}
		m = m.afterMove(g)
		now = m.Sharding
		return l.record(ctx, m, func(context.Context) error { return nil })
	})
	return now, err
}

func (m Manifest) afterMove(g *graph.Graph) Manifest {
	m.Stores = maps.Clone(m.Stores)
	for _, segment := range Shuffles(g) {
		if _, moving := m.Move(g.InputTopic(segment)); !moving {
			continue
		}
		for _, node := range segment.Stores {
			store := m.Stores[node.ID]
			store.Partitions = m.Target
			m.Stores[node.ID] = store
		}
	}
	if len(m.Left) == 1 && !slices.Contains(m.Former, m.Shards) {
		m.Former = append(slices.Clip(m.Former), m.Shards)
	}
	m.Sharding = m.Next()
	return m
}

// Watch follows the Sharding in the meta topic, reading only what has been added.
type Watch struct {
	Meta   cluster.Topic
	offset int64
	epoch  int32 // of the leader that offset is from
}

// Poll returns the Sharding if the manifest has been written since the last call, and otherwise a zero one.
func (w *Watch) Poll(ctx context.Context, c *cluster.Cluster) (reshard.Sharding, error) {
	from := w.offset
	news, err := w.News(ctx, c)
	if err != nil {
		return reshard.Sharding{}, err
	}
	m, err := news.Manifest()
	if err != nil {
		w.offset = from
	}
	return m.Sharding, err
}

// News returns the records that have been written since the last call. After a change of leader it returns all of them
// again, since an unclean election gives the offsets of lost records to new ones.
func (w *Watch) News(ctx context.Context, c *cluster.Cluster) (Meta, error) {
	if epoch := c.Leader(w.Meta.Name, 0).Epoch; epoch != w.epoch {
		w.offset = 0
		w.epoch = epoch
	}
	end, err := c.Offset(ctx, cluster.End, w.Meta.Name, 0)
	if err != nil || end <= w.offset {
		return nil, err
	}
	news := Meta{}
	if err := readToEnd(ctx, c, place{topic: w.Meta, offset: w.offset}, news.take); err != nil {
		return nil, err
	}
	w.offset = end
	return news, nil
}
