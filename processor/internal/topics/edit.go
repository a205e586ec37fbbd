package topics

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// edit is the way from a recorded manifest to that of a file. Working it out is pure.
type edit struct {
	graph        *graph.Graph // with its stored names
	sources      map[string]cluster.Topic
	old, next    Manifest
	predecessors map[*graph.Node]string
	refused      map[*graph.Node]bool
	orphans      []string // steps of old that the file has lost
	unneeded     []string // steps that the planner had added, and now does not
	lineage      *lineage
	rebuilder    *rebuilder
	staleSinks   []string // topics for whose sake the edit is refused
}

// extend returns the edit that leads from old to g, with all the reasons why g would misread or orphan what is stored.
// sources holds g's source topics. The edit is nil where old cannot be built on at all.
func extend(old Manifest, g *graph.Graph, sources map[string]cluster.Topic) (*edit, error) {
	if old.Resetting {
		return nil, fmt.Errorf("a reset of %s is under way or was interrupted; run `weir reset` again to finish it", g.Name)
	}
	old = old.withoutKeys(g)
	rebuilder := planRebuild(old, old.resolve(g, nil), sources)
	g = old.resolve(g, rebuilder.renamed())
	e := &edit{
		graph: g, sources: sources, old: old, predecessors: old.predecessors(g), refused: map[*graph.Node]bool{},
		lineage: traceLineage(g), rebuilder: rebuilder,
	}
	rebuilder.lineage = e.lineage
	e.next = Manifest{
		Version: manifestVersion, Sharding: old.Sharding, Former: old.Former, Plan: Digest(e.graph),
		Sources: map[string]int32{}, Stores: map[string]Store{}, Retired: old.Retired, RetiredShuffles: old.RetiredShuffles,
		Sinks: e.lineage.sinks(),
	}
	faults := []error{e.setShards()}
	for _, segment := range g.Segments {
		for _, node := range segment.Stores {
			err := e.addStore(segment, node)
			faults = append(faults, err)
			e.refused[node] = err != nil
		}
	}
	inherited := slices.Collect(maps.Values(e.predecessors))
	for _, id := range slices.Sorted(maps.Keys(old.Stores)) {
		switch {
		case slices.Contains(inherited, id):
		case old.Stores[id].Added:
			e.unneeded = append(e.unneeded, id)
			e.next.retire(id, old.Stores[id])
		default:
			e.orphans = append(e.orphans, id)
			faults = append(faults, e.orphaned(id))
		}
	}
	return e, errors.Join(append(faults, e.addRebuild())...)
}

// addRebuild records the rebuild that the edit needs, or keeps the last one for as long as the plan stays.
func (e *edit) addRebuild() error {
	rebuild, needed := e.rebuilder.record(e.next)
	var faults []error
	paths := e.lineage.paths()
	for _, topic := range slices.Sorted(maps.Keys(e.old.Sinks)) {
		if !slices.ContainsFunc(e.graph.Sinks, func(s *graph.Sink) bool { return s.Topic == topic }) {
			continue
		}
		unchanged, err := e.rebuilder.checkSink(topic, paths[topic], e.next.Sinks[topic])
		if err != nil {
			e.staleSinks = append(e.staleSinks, topic)
			faults = append(faults, err)
		} else if unchanged != nil {
			rebuild.Unchanged = with(rebuild.Unchanged, topic, unchanged)
		}
	}
	switch {
	case needed:
		e.next.Rebuild = rebuild
	case e.changesPlan():
		e.next.Rebuild.Number = e.old.Rebuild.Number
	default:
		e.next.Rebuild = e.old.Rebuild
	}
	e.graph.Rebuild = e.next.Rebuild.on(e.graph)
	return errors.Join(faults...)
}

// rebuilds reports whether the edit begins a rebuild.
func (e *edit) rebuilds() bool { return e.next.Rebuild.Number > e.old.Rebuild.Number }

// mustStop reports whether the instances that ran before cannot run together with the new ones.
func (e *edit) mustStop() bool { return e.changesPlan() || e.upgradesFormats() }

// changesPlan reports whether the file has other stateful steps, shuffles or updating streams than the one that was last started.
func (e *edit) changesPlan() bool {
	return e.old.Version != 0 && (e.old.Plan != e.next.Plan || e.rebuilds())
}

// upgradesFormats reports whether an earlier release has written the job's state. Its instances cannot read the state
// and shuffle rows that this release writes.
func (e *edit) upgradesFormats() bool {
	return e.old.Version < manifestVersion && len(e.old.Stores) > 0
}

// before returns what was recorded of a step, and whether it keeps that state.
func (e *edit) before(node *graph.Node) (was Store, kept bool) {
	was = e.old.Stores[e.predecessors[node]]
	return was, was.Name == e.graph.StoredName(node)
}

// leavesShuffle reports whether a step keeps its state, and gives up a shuffle of its own.
func (e *edit) leavesShuffle(node *graph.Node) bool {
	was, kept := e.before(node)
	return kept && was.heads(e.graph) && (!node.Shuffled || was.Input != e.graph.ShuffleTopic(node))
}

func (e *edit) setShards() error {
	g := e.graph
	next := &e.next
	maps.Copy(next.Sources, e.old.Sources)
	widest := int32(leastShards)
	for _, source := range g.Sources {
		partitions := e.sources[source.Topic].Partitions
		widest = max(widest, partitions)
		if next.Sources[source.Topic] == 0 {
			next.Sources[source.Topic] = partitions
		}
	}
	switch {
	case !e.old.shardsFixed():
		next.Shards = cmp.Or(int32(g.Shards), min(widest, shuffle.MostShards))
	case e.old.Target != 0 && e.changesPlan():
		return fmt.Errorf("a reshard to %d shards is unfinished, and the file changes stateful steps or shuffles; "+
			"run the old file until `weir reshard FILE --shards %[1]d` returns", e.old.Target)
	case g.Shards != 0 && !slices.Contains(append([]int32{e.old.Shards, e.old.Target}, e.old.Former...), int32(g.Shards)):
		return fmt.Errorf("state is stored in %d shards, and the file asks for %d; set `shards` back, "+
			"and change the count with `weir reshard FILE --shards %[2]d` while instances run", e.old.Shards, g.Shards)
	}
	return nil
}

func (e *edit) tasks(s *graph.Segment) int32 {
	if s.Source != nil {
		return e.sources[s.Source.Topic].Partitions
	}
	return e.next.Count(e.graph.InputTopic(s))
}

func (e *edit) addStore(segment *graph.Segment, node *graph.Node) (err error) {
	g := e.graph
	store := Store{
		Name: g.StoredName(node), StateVersion: node.StateVersion, Kind: node.Kind, Definition: node.Traits.Definition,
		Input: g.InputTopic(segment), Partitions: e.tasks(segment), Sides: sidesOf(g, node), Carries: node.ProjectedNames(),
	}
	store.Shuffle = g.Stored(node).Shuffle
	store.Moves = g.Stored(node).Moves
	if !g.Stored(node).TypedKeys {
		store.KeyEncoding = keyEncoding
	}
	store.Added = node.Added != "" || node.Traits.EndsUpdates // that one keeps nothing from one epoch to the next
	store.Source = storedTopic(g, node)
	store.Flow = e.lineage.flowOf(segment, node)
	if store.Flow != "" {
		store.Inputs = e.lineage.inputsOf(node)
		store.Text = e.lineage.textOf(node)
		store.Layout = node.Traits.Layout
	}
	err = e.rebuilder.check(node)
	was, kept := e.before(node)
	if kept && !e.rebuilder.inPlace[node.ID] {
		err = cmp.Or(e.conflict(node.ID, was, store), err, checkParts(node, was))
	}
	if kept {
		store.Parts = was.Parts
		store.Revision = was.Revision
		store.Topics = maps.Clone(was.Topics)
	} else if was.Name != "" {
		e.next.retire(e.predecessors[node], was)
	}
	if e.leavesShuffle(node) {
		e.next.retireShuffle(was)
		delete(store.Topics, was.Input)
	}
	store.setParts(node.Traits.Parts)
	if node.Shuffled { // a new shuffle before kept state has no initial partitions, since that state has a watermark already
		store.InitialPartitions = map[string]int32{}
		for _, upstream := range segment.Upstream {
			topic := g.InputTopic(upstream)
			store.InitialPartitions[topic] = was.InitialPartitions[topic]
			if !kept {
				store.InitialPartitions[topic] = e.tasks(upstream)
			}
		}
	}
	if former := cmp.Or(node.Was, e.old.Renames[e.predecessors[node]]); former != "" {
		e.next.Renames = with(e.next.Renames, node.ID, former)
	}
	e.next.Stores[node.ID] = store
	return err
}

func startEmpty(was Store) string {
	if was.Added { // the file has no place for its state_version
		return fmt.Sprintf("have weir fill it again, after `weir reset --step %s`", was.Name)
	}
	return fmt.Sprintf("give the step `state_version: %d` to start it empty", was.StateVersion+1)
}

func (e *edit) conflict(id string, was, now Store) error {
	switch {
	case now.StateVersion < was.StateVersion:
		return fmt.Errorf("step %s has `state_version: %d` on the cluster, and %d in the file, whose state is gone; write %[2]d to keep what it has, or %[4]s",
			id, was.StateVersion, now.StateVersion, startEmpty(was))
	case was.Kind != now.Kind || was.Definition != now.Definition:
		return fmt.Errorf("the state of step %s is that of `%s %s`, and the file has `%s %s`; set it back, or %s",
			id, was.Kind, was.Definition, now.Kind, now.Definition, startEmpty(was))
	case was.Sides.swapped(now.Sides):
		return fmt.Errorf("the file swaps the sides of the join %s, so its stored records would be taken for those of the other; "+
			"set `from` and `with` back, or %s", id, startEmpty(was))
	case was.Input != now.Input && !e.placedAlike(was, now):
		return fmt.Errorf("the state of step %s is laid out by the partitions of %s, and the file would read it by those of %s; "+
			"set the source's `topic` and `keyed_by` and the steps before it back, or %s", id, was.Input, now.Input, startEmpty(was))
	case was.Partitions != now.Partitions:
		return fmt.Errorf("%s has gone from %d to %d partitions, so keys have moved away from the state that step %s keeps for them "+
			"under `keyed_by`; %s", now.Input, was.Partitions, now.Partitions, id, startEmpty(was))
	}
	return nil
}

// checkParts lets a step refuse an edit of what its state holds.
func checkParts(node *graph.Node, was Store) error {
	checker, ok := node.Step.(step.PartsChecker)
	if !ok {
		return nil
	}
	if err := checker.CheckParts(was.Parts); err != nil {
		return fmt.Errorf("in step %s, %w, or %s, or read all input again after `weir reset`", node.ID, err, startEmpty(was))
	}
	return nil
}

// placedAlike reports whether both inputs are shuffles. A step shares one only where its keys are the very keys of the
// step that heads it, so any shuffle gives them the same slots.
func (e *edit) placedAlike(was, now Store) bool {
	_, wasSource := e.old.Sources[was.Input]
	_, isSource := e.sources[now.Input]
	return !wasSource && !isSource
}

func (e *edit) orphaned(id string) error {
	if _, reused := e.next.Stores[id]; reused {
		return fmt.Errorf("step %s has stored state, and its `was` would replace that with the state of %s; "+
			"remove the `was`, or drop the step's own state with `weir reset --step %[1]s`", id, e.next.Renames[id])
	}
	return fmt.Errorf("step %s has stored state, and the file has no stateful step of that id; put it back, "+
		"or say `was: %[1]s` in the step that it has become, or drop the state with `weir reset --step %[1]s`", id)
}
