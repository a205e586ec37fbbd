package topics

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// rebuilder works out what an edit of updating streams rebuilds, and from which stored rows. It is pure, and knows steps
// by their ids. docs/internals/rebuilds.md has the design.
type rebuilder struct {
	*lineage
	old          Manifest
	sources      map[string]cluster.Topic
	predecessors map[string]string

	// empty has the steps that start without state. For those that the file alone would have kept, why has the reason.
	empty map[string]bool
	why   map[string]string
	// inPlace has those of why that keep their topics.
	inPlace map[string]bool
	replay  map[string]bool
	// rewritten has the topics that get all their rows again.
	rewritten map[string]bool
	// refills has the source topics that are read again, for a step that stores their rows.
	refills []string
}

// planRebuild takes g with the stored names that it would have without a rebuild.
func planRebuild(old Manifest, g *graph.Graph, sources map[string]cluster.Topic) *rebuilder {
	r := &rebuilder{
		lineage: traceLineage(g), old: old, sources: sources, predecessors: map[string]string{}, empty: map[string]bool{}, why: map[string]string{},
		inPlace: map[string]bool{}, replay: map[string]bool{}, rewritten: map[string]bool{},
	}
	for node, id := range old.predecessors(g) {
		r.predecessors[node.ID] = id
	}
	for _, node := range keyedSteps(g) {
		r.compare(node)
	}
	paths := r.paths()
	for known := -1; known < len(r.empty); {
		known = len(r.empty)
		r.spreadOverSteps()
		for _, topic := range slices.Sorted(maps.Keys(paths)) {
			r.spreadFromSink(topic, paths[topic])
		}
	}
	maps.DeleteFunc(r.replay, func(id string, _ bool) bool { return r.empty[id] })
	for topic := range paths {
		r.keepKeysOf(topic, paths[topic])
	}
	return r
}

func (r *rebuilder) was(node *graph.Node) Store { return r.old.Stores[r.predecessors[node.ID]] }

func (r *rebuilder) rebuild(node *graph.Node, why string) {
	if !r.empty[node.ID] {
		r.empty[node.ID] = true
		r.why[node.ID] = why
	}
}

// compare finds out whether a step starts empty for a reason of its own.
func (r *rebuilder) compare(node *graph.Node) {
	was := r.was(node)
	kept := was.Name == r.graph.StoredName(node)
	redefined := was.Kind != node.Kind || was.Definition != node.Traits.Definition
	_, written := r.old.Sinks[topicOf(node)]
	switch source := r.sourceOf(node); {
	case source != nil && !kept:
		r.addRows(node, source)
	case node.Traits.EndsUpdates: // it keeps no rows
	case !kept && was.Inputs != "" && node.TakesRetractions() && !r.keepsEvents(node):
		r.rebuild(node, "its state_version is raised")
	case !kept:
		r.empty[node.ID] = true
	case source != nil, node.StateVersion < was.StateVersion: // a difference is refused
	case withoutFields(was.Inputs) != withoutFields(r.inputsOf(node)):
		r.rebuild(node, "the steps before it have changed")
	case was.Inputs != r.inputsOf(node):
		r.rebuild(node, "it stores only the fields that are read, and those have changed")
	case redefined && node.Added != "", (redefined || was.Text != r.textOf(node)) && node.TakesRetractions() && !r.keepsEvents(node):
		r.rebuild(node, "it has changed")
	case topicOf(node) != "" && !written:
		r.rebuild(node, "its topic is new")
	}
}

// addRows is for a source whose rows have not been stored so far. Sinks that an earlier release has written already have them.
func (r *rebuilder) addRows(node *graph.Node, source *graph.Source) {
	read := r.old.Sources[source.Topic] > 0
	if read {
		r.refills = append(r.refills, source.Topic)
	}
	feeds := func(store *graph.Node) bool {
		return !store.Traits.EndsUpdates && slices.Contains(r.storesBefore(reader{node: store}), node)
	}
	if !read || r.old.Version > 1 || slices.ContainsFunc(keyedSteps(r.graph), feeds) {
		r.empty[node.ID] = true
	}
}

func (r *rebuilder) isEmpty(node *graph.Node) bool { return r.empty[node.ID] }

// spreadOverSteps rebuilds what follows a step that starts empty, and has that step's inputs sent again.
func (r *rebuilder) spreadOverSteps() {
	for _, node := range keyedSteps(r.graph) {
		if node.Traits.EndsUpdates {
			continue
		}
		before := r.storesBefore(reader{node: node})
		if node.Traits.PassesUpserts && r.was(node).Inputs == "" { // it copes with the retractions of open windows that it has not seen
			before = slices.DeleteFunc(before, func(n *graph.Node) bool { return n.Traits.Windowed && !r.isEmpty(n) })
		}
		if slices.ContainsFunc(before, r.isEmpty) {
			r.rebuild(node, "a step before it starts empty")
		}
		if r.isEmpty(node) {
			r.need(before)
		}
	}
}

// need has some steps emit all their rows again. One that cannot is rebuilt in turn.
func (r *rebuilder) need(stores []*graph.Node) {
	for _, node := range stores {
		if node.Traits.Replays {
			r.replay[node.ID] = true
		} else {
			r.rebuild(node, "what follows it needs all its rows again")
		}
	}
}

// spreadFromSink has the rows of a topic written again where other ones would now arrive.
func (r *rebuilder) spreadFromSink(topic string, paths []path) {
	if store := r.storeOf(topic); store != nil {
		r.rewritten[topic] = r.isEmpty(store)
		return
	}
	for _, p := range paths {
		now := r.feedOf(p)
		was, fed := r.earlierFeed(topic, p)
		added := !fed && !now.Upserts && r.old.Version > 1 && !p.origin.Traits.Windowed
		edited := fed && was.Filter != now.Filter && (!was.Upserts || !now.Upserts)
		if !added && !edited && !slices.ContainsFunc(p.stores, r.isEmpty) {
			continue
		}
		r.rewritten[topic] = true
		r.need(p.stores)
		if edited && p.origin.Traits.Windowed {
			r.need([]*graph.Node{p.origin})
		}
		if edited && len(p.stores) > 1 { // tombstones must start before the ways part
			for _, node := range p.stores {
				if node != p.origin {
					r.rebuild(node, "the steps after it have changed")
				}
			}
		}
	}
}

// earlierFeed returns the record of how a path's origin fed a topic, under whatever stored name.
func (r *rebuilder) earlierFeed(topic string, p path) (Feed, bool) {
	for _, feed := range r.old.Sinks[topic].Feeds {
		if feed.Origin == r.was(p.origin).Name || r.old.Retired[feed.Origin] == p.origin.ID {
			return feed, true
		}
	}
	return Feed{}, false
}

// keepKeysOf has the steps that know which keys a topic has rebuilt in place, so that they can delete those that do not come again.
func (r *rebuilder) keepKeysOf(topic string, paths []path) {
	var knowing []*graph.Node
	sink, written := r.old.Sinks[topic]
	if store := r.storeOf(topic); store != nil && written {
		knowing = append(knowing, store)
	}
	for _, p := range paths {
		if _, fed := r.earlierFeed(topic, p); fed && len(sink.Keys) == 0 && r.writesDirectly(topic, p) {
			knowing = append(knowing, p.origin)
		}
	}
	for _, node := range knowing {
		if r.why[node.ID] != "" && node.TakesRetractions() && r.readable(node) {
			r.inPlace[node.ID] = true
		}
	}
}

// readable reports whether a step's tasks will find its earlier state, and can tell from it the keys of the rows that it gave.
func (r *rebuilder) readable(node *graph.Node) bool {
	was := r.was(node)
	t := node.Traits
	if !t.Replays || was.Inputs == "" || was.Kind != node.Kind || was.Definition != t.Definition && (t.Layout == "" || was.Layout != t.Layout) {
		return false
	}
	at := slices.IndexFunc(r.graph.Segments, func(s *graph.Segment) bool { return slices.Contains(s.Stores, node) })
	if source := r.graph.Segments[at].Source; source != nil {
		return was.Input == source.Topic && was.Partitions == r.sources[source.Topic].Partitions
	}
	return r.old.Sources[was.Input] == 0
}

// writesDirectly reports whether no stateful step stands between a path's origin and its topic.
func (r *rebuilder) writesDirectly(topic string, p path) bool {
	return r.storeOf(topic) == nil && !slices.ContainsFunc(p.stores, func(store *graph.Node) bool { return store != p.origin })
}

// renamed returns the steps that are rebuilt, and whether each gets a new stored name.
func (r *rebuilder) renamed() map[string]bool {
	ids := map[string]bool{}
	for id := range r.why {
		ids[id] = !r.inPlace[id]
	}
	return ids
}

// check says why a step cannot be kept or rebuilt.
func (r *rebuilder) check(node *graph.Node) error {
	was := r.was(node)
	why := r.why[node.ID]
	switch source := r.sourceOf(node); {
	case source != nil && was.Name == r.graph.StoredName(node) && was.Inputs != r.inputsOf(node):
		return fmt.Errorf("the stored rows of source %s were read with another `key`, `format`, `key_format`, `unwrap` or `time`, and new changes "+
			"would not match them; set it back, or read all input again after `weir reset`, into new sink topics if the keys change", source.Name)
	case why == "", node.StateVersion > was.StateVersion:
	case r.keepsEvents(node):
		return fmt.Errorf("step %s would have to be rebuilt, since %s, and its state also comes from append-only records, which cannot be "+
			"replayed; undo the edit, or %s, or read all input again after `weir reset`", node.ID, why, startEmpty(was))
	case r.feedsEvents(node):
		return fmt.Errorf("step %s would have to be rebuilt, since %s, and the `changes` after it would then report every current row as new, "+
			"and none as deleted; undo the edit, or accept that and %s", node.ID, why, startEmpty(was))
	}
	return nil
}

// feedsEvents reports whether a step's changes become events, with no stateful step between.
func (l *lineage) feedsEvents(node *graph.Node) bool {
	return slices.ContainsFunc(l.graph.Nodes, func(n *graph.Node) bool {
		return n.Traits.EndsUpdates && slices.ContainsFunc(l.storesBefore(reader{node: n}), func(store *graph.Node) bool { return store.ID == node.ID })
	})
}

// staleRows is the refusal of an edit that would leave rows in a sink which nothing can delete.
func staleRows(topic, cause string) error {
	return fmt.Errorf("%s, so rows would stay in the topic for ever; undo the edit, or give the sink a new `topic`, or delete the topic %s while no instance runs; "+
		"weir fills a new topic with the current rows", cause, topic)
}

// checkSink says why a topic could keep rows that the new file would not have written. Otherwise it returns, by origin, how
// much of each edited Feed.Path is unchanged. The lineage must have the final stored names.
func (r *rebuilder) checkSink(topic string, paths []path, now Sink) (unchanged map[string]int, err error) {
	was := r.old.Sinks[topic]
	if store := r.storeOf(topic); store != nil && r.was(store).Name == r.graph.StoredName(store) {
		for i, key := range was.Keys {
			if key != now.Keys[min(i, len(now.Keys)-1)] {
				return nil, staleRows(topic, "the `key` of the sink "+topic+", or its format, has changed")
			}
		}
		return nil, nil
	}
	for _, feed := range was.Feeds {
		at := slices.IndexFunc(paths, func(p path) bool {
			earlier, _ := r.earlierFeed(topic, p)
			return earlier.Origin == feed.Origin
		})
		if at < 0 && !feed.Upserts {
			return nil, staleRows(topic, "the sink "+topic+" has rows of a source or step that it no longer reads in that way")
		}
		if at < 0 {
			continue
		}
		shared, cause := r.checkFeed(topic, paths[at], feed)
		if cause != "" {
			return nil, staleRows(topic, cause)
		}
		if shared > 0 {
			unchanged = with(unchanged, r.graph.StoredName(paths[at].origin), shared)
		}
	}
	return unchanged, nil
}

// checkFeed returns how much of an edited path is unchanged, which is zero where no row needs a tombstone.
func (r *rebuilder) checkFeed(topic string, p path, was Feed) (unchanged int, fault string) {
	now := r.feedOf(p)
	origin := p.origin
	edited := was.Filter != now.Filter
	unchanged = max(sharedLength(was.Path, now.Path), 1)
	rebuilt := func(node *graph.Node) bool { return r.why[node.ID] != "" }
	altered := edited || was.Rows != now.Rows || slices.ContainsFunc(r.storesBefore(reader{node: origin}), rebuilt)
	forgets := was.Origin != now.Origin || r.inPlace[origin.ID] && !r.writesDirectly(topic, p)
	switch {
	case was.Upserts && now.Upserts, forgets && r.keepsEvents(origin): // as the manual says of a step that starts empty
		return 0, ""
	case was.Key != now.Key:
		return 0, "the `key` of the sink " + topic + ", or its format, has changed"
	case forgets && altered:
		return 0, fmt.Sprintf("step %s starts empty and gives other rows than before, and nothing else says which keys the sink %s has", origin.ID, topic)
	case !edited || forgets:
		return 0, ""
	case max(was.Multiplied, now.Multiplied) > unchanged || !p.keyIsFixed:
		return 0, "the edit changes the steps that give the rows of the sink " + topic + " their keys"
	}
	return unchanged, ""
}
