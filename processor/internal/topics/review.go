package topics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// Review says what starting g would do, and changes nothing. The error has the reasons why Prepare would refuse.
func Review(ctx context.Context, c *cluster.Cluster, g *graph.Graph) (lines []string, err error) {
	sources, err := findSources(ctx, c, g)
	if err != nil {
		return nil, err
	}
	l := &ledger{cluster: c, graph: g}
	if err := l.find(ctx); err != nil {
		return nil, err
	}
	e, err := l.review(ctx, sources)
	if e == nil {
		return nil, err
	}
	verdict := "can roll, one instance at a time"
	switch {
	case err != nil && !errors.Is(err, errRunning) && !errors.Is(err, errEarlierRelease):
		verdict = "would be refused"
	case e.old.Version == 0:
		verdict = "is the first on this cluster"
	case e.mustStop():
		verdict = "cannot roll: every old instance must have stopped"
	}
	return append(e.effects(), "the deployment "+verdict), err
}

func findSources(ctx context.Context, c *cluster.Cluster, g *graph.Graph) (map[string]cluster.Topic, error) {
	var names []string
	for _, source := range g.Sources {
		names = append(names, source.Topic)
	}
	found, err := c.Find(ctx, names...)
	if err != nil {
		return nil, cluster.InOrderTo("Read", err)
	}
	var faults []error
	for _, source := range g.Sources {
		if _, ok := found[source.Topic]; !ok {
			faults = append(faults, fmt.Errorf("the source topic %s does not exist; create it, or correct `topic` in the source %s", source.Topic, source.Name))
		}
	}
	return found, errors.Join(faults...)
}

// review reads the manifest and makes every check that can refuse the file, without writing. It returns the edit
// with any refusal, if it got that far.
func (l *ledger) review(ctx context.Context, sources map[string]cluster.Topic) (*edit, error) {
	old, err := l.read(ctx)
	if err != nil {
		return nil, err
	}
	if err := l.checkSameJob(ctx); err != nil { // first, or another job would be advised to reset this one's steps
		return nil, err
	}
	e, err := l.extend(ctx, old, sources)
	if err != nil {
		return e, err
	}
	if err := l.checkStored(ctx, e); err != nil {
		return e, err
	}
	if err := l.meta.checkRecreated(l.graph, sources); err != nil && !l.skipMissingInput {
		return e, err
	}
	l.tables = Meta{}
	s := &sourceChecker{cluster: l.cluster, meta: l.meta, skipMissingInput: l.skipMissingInput, notes: l.tables}
	for _, check := range []func(context.Context, *edit) error{l.checkManifestNotLost, l.checkChangelogStarts, l.checkOffsets, s.checkTables, s.checkSources} {
		if err := check(ctx, e); err != nil {
			return e, err
		}
	}
	// Losses come first: once a setting has been corrected, the user would think that all is well.
	if err := checkExisting(ctx, l.cluster, append(e.needs(), metaNeed(l.graph))); err != nil {
		return e, err
	}
	return e, l.checkHandover(ctx, e)
}

// extend takes a sink's topic that is missing or empty for a new one, where its earlier rows are in the way of the edit.
func (l *ledger) extend(ctx context.Context, old Manifest, sources map[string]cluster.Topic) (*edit, error) {
	e, refusal := extend(old, l.graph, sources)
	if e == nil || len(e.staleSinks) == 0 {
		return e, refusal
	}
	present, err := existing(ctx, l.cluster, e.staleSinks)
	if err != nil {
		return nil, err
	}
	ends, err := l.cluster.Offsets(ctx, cluster.End, present...)
	if err != nil {
		return nil, err
	}
	old.Sinks = maps.Clone(old.Sinks)
	maps.DeleteFunc(old.Sinks, func(topic string, _ Sink) bool {
		return slices.Contains(e.staleSinks, topic) && !slices.ContainsFunc(ends[topic], isPositive)
	})
	return extend(old, l.graph, sources)
}

var errRunning = errors.New("instances run this topology with other stateful steps or shuffles, or with other steps on an updating stream; " +
	"stop every instance before starting the new file, and wait out --group-timeout if any was killed")

var errEarlierRelease = errors.New("instances of an earlier weir release run this topology, and could not read the state " +
	"and shuffle records that this release writes; stop every instance before starting this release, " +
	"and wait out --group-timeout if any was killed")

// checkHandover refuses a new release or an edit of the stores under running instances, which could not restart, or
// an edit over what stopped ones have left in a shuffle.
func (l *ledger) checkHandover(ctx context.Context, e *edit) error {
	if !e.mustStop() {
		return nil
	}
	running, err := l.running(ctx)
	if err != nil {
		return err
	}
	if running && e.upgradesFormats() {
		return errEarlierRelease
	}
	if running {
		return errRunning
	}
	return l.checkDrained(ctx, e)
}

// checkStored refuses where a topic that held state has been deleted: to make it again would hide the loss.
func (l *ledger) checkStored(ctx context.Context, e *edit) error {
	var names []string
	for _, store := range e.next.Stores {
		names = slices.AppendSeq(names, maps.Keys(store.Topics))
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	found, err := l.cluster.Find(ctx, names...)
	if err != nil {
		return err
	}
	var faults []error
	for _, node := range keyedSteps(e.graph) {
		store := e.next.Stores[node.ID]
		for _, name := range slices.Sorted(maps.Keys(store.Topics)) {
			if t, ok := found[name]; !ok || fmt.Sprintf("%x", t.ID) != store.Topics[name] {
				e.refused[node] = true
				fix := startEmpty(store)
				if store.Inputs != "" { // a raised state_version could keep the topic
					fix = "drop what is left with `weir reset --step " + e.predecessors[node] + "`"
				}
				faults = append(faults, fmt.Errorf("the topic %s has been deleted since step %s stored state in it, and that state is lost; "+
					"%s, or read all input again after `weir reset`", name, node.ID, fix))
			}
		}
	}
	return errors.Join(faults...)
}

func metaNeed(g *graph.Graph) need { return need{metaRole, g.MetaTopic(), 1} }

// needs lists the topics that the file's tasks write.
func (e *edit) needs() []need {
	g := e.graph
	needs := map[string]need{}
	if g.OnError == graph.DeadLetter {
		needs[g.DeadLetterTopic()] = need{lettersRole, g.DeadLetterTopic(), 1}
	}
	faults := compactionFaults(g)
	for _, sink := range g.Sinks {
		n := need{compactedRole, sink.Topic, e.next.Shards}
		if !g.Compacts(sink.Topic) {
			n.role = sinkRole
		}
		n.ifCompacted = faults[sink.Topic]
		needs[n.name] = n
	}
	all := slices.Collect(maps.Values(needs))
	for _, node := range keyedSteps(g) {
		all = append(all, e.needsOf(node)...)
	}
	return all
}

func (e *edit) needsOf(node *graph.Node) []need {
	partitions := e.next.Stores[node.ID].Partitions
	needs := []need{{changelogRole, e.graph.ChangelogTopic(node), partitions}}
	if node.Shuffled {
		needs = append(needs, need{shuffleRole, e.graph.ShuffleTopic(node), partitions})
	}
	for i := range needs {
		_, needs[i].spare = e.next.Stores[node.ID].Topics[needs[i].name]
	}
	return needs
}
