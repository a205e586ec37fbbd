package topics

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// Rebuild is the manifest's record of a graph.Rebuild, with steps by their ids. It stays until the plan next changes.
type Rebuild struct {
	Number        int      `json:"number"`
	ShardingEpoch int64    `json:"sharding_epoch,omitempty"`
	Replay        []string `json:"replay,omitempty"`
	Fill          []string `json:"fill,omitempty"`
	Clear         []string `json:"clear,omitempty"`
	Redefined     []string `json:"redefined,omitempty"`
	// Rewritten lists the sink topics that get all their rows again.
	Rewritten []string `json:"rewritten,omitempty"`
	// Unchanged has, by topic and then by origin, the number of elements of an edited Feed.Path that are as they were.
	Unchanged map[string]map[string]int `json:"unchanged,omitempty"`
	// Tasks counts, by their input topic, the tasks that have a part in it.
	Tasks map[string]int32 `json:"tasks,omitempty"`
}

// record returns the Rebuild that next is to have, or false where there is nothing to do.
func (r *rebuilder) record(next Manifest) (Rebuild, bool) {
	if len(r.replay)+len(r.inPlace)+len(r.refills) == 0 {
		return Rebuild{}, false
	}
	b := Rebuild{
		Number: r.old.Rebuild.Number + 1, ShardingEpoch: next.Epoch, Tasks: map[string]int32{},
		Replay: listed(r.replay), Clear: listed(r.inPlace), Rewritten: listed(r.rewritten),
	}
	for _, topic := range r.refills {
		b.Tasks[topic] = r.sources[topic].Partitions
	}
	for _, node := range keyedSteps(r.graph) {
		store := next.Stores[node.ID]
		fills := r.isEmpty(node) && store.Inputs != ""
		if fills {
			b.Fill = append(b.Fill, node.ID)
		}
		if r.inPlace[node.ID] && r.was(node).Definition != store.Definition {
			b.Redefined = append(b.Redefined, node.ID)
		}
		if fills || r.replay[node.ID] {
			b.Tasks[store.Input] = store.Partitions
		}
	}
	return b, true
}

func listed(set map[string]bool) []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(name string) bool { return !set[name] })
	return append([]string(nil), names...) // nil if empty, as it is when read back
}

// on returns the rebuild in terms of g, which has its stored names.
func (b Rebuild) on(g *graph.Graph) graph.Rebuild {
	work := graph.Rebuild{Number: b.Number, ShardingEpoch: b.ShardingEpoch}
	if len(b.Tasks) == 0 {
		return work
	}
	steps := func(ids []string) map[*graph.Node]bool {
		set := map[*graph.Node]bool{}
		for _, node := range keyedSteps(g) {
			if slices.Contains(ids, node.ID) {
				set[node] = true
			}
		}
		return set
	}
	work.Replay = steps(b.Replay)
	work.Fill = steps(b.Fill)
	work.Clear = steps(b.Clear)
	work.Redefined = steps(b.Redefined)
	work.Edges = map[*graph.Edge]graph.RebuildEdge{}
	l := traceLineage(g)
	// mark changes the edges to a reader from the nearest stateful steps.
	mark := func(to reader, change func(input, *graph.RebuildEdge)) {
		l.walkBack(to, func(in input) bool {
			edge := work.Edges[in.Edge]
			change(in, &edge)
			work.Edges[in.Edge] = edge
			return in.from != nil && !isKeyed(in.from)
		})
	}
	for node := range work.Fill {
		mark(reader{node: node}, func(_ input, e *graph.RebuildEdge) { e.Replayed = true })
	}
	for _, topic := range b.Rewritten {
		mark(reader{topic: topic}, func(_ input, e *graph.RebuildEdge) {
			e.Replayed = true
			e.Cleared = true
		})
	}
	for topic, paths := range l.paths() {
		for _, p := range paths {
			if unchanged := b.Unchanged[topic][g.StoredName(p.origin)]; unchanged > 0 {
				l.addTombstones(work.Edges, topic, p.steps[min(unchanged, len(p.steps))-1])
			}
		}
	}
	return work
}

// addTombstones opens the edges from a step to a topic for tombstones, which start at that step.
func (l *lineage) addTombstones(edges map[*graph.Edge]graph.RebuildEdge, topic string, start *graph.Node) {
	l.walkBack(reader{topic: topic}, func(in input) bool {
		edge := edges[in.Edge]
		edge.Tombstones = true
		edge.AddsTombstones = edge.AddsTombstones || in.from == start
		edges[in.Edge] = edge
		return in.from != nil && in.from != start && passesRowsOn(in.from)
	})
}

// ErrRebuilding is the refusal of what cannot be done during a rebuild.
var ErrRebuilding = errors.New("the rebuild after the last edit is unfinished; let the file that was last started run until it has caught up, " +
	"or read all input again after `weir reset`")

// CheckRebuilt returns ErrRebuilding unless every task has committed the end of its part in the job's last rebuild.
func (m Manifest) CheckRebuilt(ctx context.Context, c *cluster.Cluster, job string) error {
	if m.Epoch > m.Rebuild.ShardingEpoch { // a reshard has made this check
		return nil
	}
	positions, err := readPositions(ctx, c, job, m.Rebuild.Tasks)
	if slices.ContainsFunc(positions, func(p position) bool { return p.Rebuilt < m.Rebuild.Number }) {
		return ErrRebuilding
	}
	return err
}
