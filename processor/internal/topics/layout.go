package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// Layout is a topology's topics as they were found at start.
type Layout struct {
	// Graph is the topology with its stored names. Only it gives the right names for shuffles and changelogs.
	Graph     *graph.Graph
	Manifest  Manifest
	Meta      Meta
	MetaTopic cluster.Topic
	Sources   map[string]cluster.Topic
	Written   map[string]Topic

	needs []need // of Written
}

// CheckSettings says how topics that are written would lose data, now that they have these settings.
func (l *Layout) CheckSettings(found map[string]Topic) error { return checkAll(l.needs, found) }

// Input returns the topic that a segment reads.
func (l *Layout) Input(g *graph.Graph, s *graph.Segment) cluster.Topic {
	if s.Source != nil {
		return l.Sources[s.Source.Topic]
	}
	return l.Written[g.InputTopic(s)].Topic
}

// Tasks returns the number of a segment's tasks. A shuffle may have more partitions than that, from an earlier count.
func (l *Layout) Tasks(g *graph.Graph, s *graph.Segment) int32 {
	if s.Source != nil {
		return l.Sources[s.Source.Topic].Partitions
	}
	return l.Manifest.Width(g.InputTopic(s))
}

type preparer struct {
	ledger
	creator creator
	layout  Layout
}

// Prepare makes the topics that g writes and records its manifest, or refuses, before it has written anything, where
// g does not fit what is stored. replication is that of new topics, or zero for that of the sources.
func Prepare(ctx context.Context, c *cluster.Cluster, g *graph.Graph, replication int, skipMissingInput bool) (_ *Layout, err error) {
	p := &preparer{ledger: ledger{cluster: c, graph: g}, creator: creator{cluster: c, graph: g, replication: int16(replication)}}
	p.joining = true
	p.skipMissingInput = skipMissingInput
	p.layout.Sources, err = findSources(ctx, c, g)
	if err != nil {
		return nil, err
	}
	found, err := describe(ctx, c, []string{g.MetaTopic()}) // a first start need not wait: a miss shows as an overtaking
	if err != nil {
		return nil, err
	}
	p.topic = found[g.MetaTopic()]
	if err := untilSettled(ctx, func() error { return p.attempt(ctx) }); err != nil {
		return nil, err
	}
	if err := p.tables.Write(ctx, c, p.topic.Name); err != nil {
		return nil, err
	}
	p.layout.MetaTopic = p.topic
	if err := p.layout.recordSources(ctx, c); err != nil {
		return nil, err
	}
	p.deleteUnused(ctx)
	if m := p.layout.Manifest; g.Shards != 0 && int32(g.Shards) != cmp.Or(m.Target, m.Shards) {
		c.Log.Info("the file's `shards` is out of date, and is ignored", "file", g.Shards, "resharded_to", cmp.Or(m.Target, m.Shards))
	}
	return &p.layout, nil
}

func (p *preparer) attempt(ctx context.Context) error {
	e, err := p.review(ctx, p.layout.Sources)
	if err != nil {
		if e != nil { // the cause may be another start, which has come between
			err = cmp.Or(p.unchanged(ctx), err)
		}
		return err
	}
	if !p.exists() {
		made, err := ensure(ctx, p.cluster, []need{metaNeed(p.graph)}, &p.creator)
		if err != nil {
			return err
		}
		p.topic = made[p.graph.MetaTopic()].Topic
	}
	lastCheck := func(ctx context.Context) error { return p.checkHandover(ctx, e) }
	if !e.old.shardsFixed() && len(e.next.Stores) > 0 { // or starts that race could each make some topics, with their own count
		reserved := e.old
		reserved.Version = manifestVersion
		reserved.Shards = e.next.Shards
		reserved.Reserved = true
		if err := p.record(ctx, reserved, lastCheck); err != nil {
			return err
		}
	}
	if err := p.makeTopics(ctx, e); err != nil {
		if errors.Is(p.unchanged(ctx), errOvertaken) { // another start may have made the topics, and a reshard widened them
			return errOvertaken
		}
		return err
	}
	p.layout.Graph = e.graph
	p.layout.Manifest = e.next
	p.layout.Meta = p.meta
	if reflect.DeepEqual(e.old, e.next) {
		return nil
	}
	return p.record(ctx, e.next, lastCheck)
}

func (p *preparer) makeTopics(ctx context.Context, e *edit) (err error) {
	p.layout.needs = e.needs()
	p.creator.announce = e.old.Version != 0
	p.layout.Written, err = ensure(ctx, p.cluster, p.layout.needs, &p.creator)
	if err != nil {
		return err
	}
	for _, node := range keyedSteps(e.graph) {
		store := e.next.Stores[node.ID]
		for _, n := range e.needsOf(node) {
			store.Topics = with(store.Topics, n.name, fmt.Sprintf("%x", p.layout.Written[n.name].ID))
		}
		e.next.Stores[node.ID] = store
	}
	return nil
}

// deleteUnused deletes the changelogs and shuffles that the recorded manifest has given up. They do no harm but take room.
func (p *preparer) deleteUnused(ctx context.Context) {
	left, err := existing(ctx, p.cluster, p.layout.Manifest.retiredTopics(p.graph))
	if err == nil && len(left) > 0 {
		p.cluster.Log.Info("deleting topics that are no longer used", "topics", left)
		err = deleteTopics(ctx, p.cluster, left)
	}
	if err != nil && ctx.Err() == nil {
		p.cluster.Log.Warn("topics that are no longer used are left until the next start", "error", err)
	}
}

// Check says whether g still fits what is stored, once l.Sources has changed.
func Check(l *Layout, g *graph.Graph) error {
	_, err := extend(l.Manifest, g, l.Sources)
	return err
}
