package topics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// ErrUnknownStep is in the error for a step that there is nothing to reset of, and never was.
var ErrUnknownStep = errors.New("unknown step")

// Reset is a deletion that has been worked out and not yet done. It takes topics by the names that the manifest and
// the file give, or the group's offsets where the manifest is lost, and never by a pattern.
//
// The manifest changes first, to one under which no start uses what is being deleted, and it is deleted last. So a reset
// that is cut short at any point misleads no start, and the next one finds what is left.
type Reset struct {
	// Doomed says what will be deleted, a line each.
	Doomed []string

	ledger
	next   *Manifest // nil where it need not change
	topics []string
	whole  bool
}

// PlanReset works out the reset of one step, or of the whole topology where step is empty. It changes nothing.
func PlanReset(ctx context.Context, c *cluster.Cluster, g *graph.Graph, step string) (*Reset, error) {
	r := &Reset{ledger: ledger{cluster: c, graph: g}, whole: step == ""}
	if err := r.find(ctx); err != nil {
		return nil, err
	}
	if err := r.checkStopped(ctx); err != nil {
		return nil, err
	}
	m, err := r.read(ctx)
	if err != nil {
		return nil, err
	}
	if r.whole {
		return r, r.planWhole(ctx, m)
	}
	return r, r.planStep(ctx, m, step)
}

func (r *Reset) checkStopped(ctx context.Context) error {
	running, err := r.running(ctx)
	if running {
		return fmt.Errorf("instances of %s are running; stop every one before a reset, and wait out --group-timeout if any was killed", r.graph.Name)
	}
	return err
}

func (r *Reset) planWhole(ctx context.Context, m Manifest) error {
	g := m.Resolve(r.graph)
	names := m.retiredTopics(g)
	for _, store := range m.Stores {
		names = slices.AppendSeq(names, maps.Keys(store.Topics))
	}
	for _, node := range keyedSteps(g) { // a start may have made them, and ended before it recorded that
		names = append(names, g.ChangelogTopic(node), g.ShuffleTopic(node))
	}
	var committed []string
	if m.Version == 0 {
		var err error
		committed, err = r.committedTopics(ctx)
		if err != nil {
			return err
		}
	}
	if err := r.doom(ctx, append(names, committed...)); err != nil {
		return err
	}
	r.whole = r.exists() || len(r.topics) > 0 || len(committed) > 0
	if r.whole { // else a group of that name is not known to be weir's
		r.Doomed = append(r.Doomed, "the group "+g.Name+", with its offsets")
	}
	if r.exists() {
		m.Version = manifestVersion
		m.Resetting = true
		r.next = &m
		r.Doomed = append(r.Doomed, "the topic "+r.topic.Name)
	}
	return nil
}

func (r *Reset) planStep(ctx context.Context, m Manifest, step string) error {
	if m.Target != 0 {
		return fmt.Errorf("a reshard to %d shards is unfinished; run the topology until `weir reshard FILE --shards %[1]d` returns, or reset all of it", m.Target)
	}
	id, err := m.storeToDrop(r.graph, step)
	if err != nil {
		return err
	}
	if err := m.CheckRebuilt(ctx, r.cluster, r.graph.Name); err != nil {
		return err
	}
	if id != "" {
		waiting, err := r.rowsWait(ctx, m.Stores[id])
		if err != nil {
			return fmt.Errorf("checking the shuffle of step %s: %w", id, err)
		}
		r.Doomed = []string{"the state of step " + id}
		if waiting {
			r.Doomed = append(r.Doomed, "records that wait in its shuffle, which will not be read again")
		}
		m = m.without(id)
		r.next = &m
	}
	return r.doom(ctx, m.retiredTopics(r.graph))
}

// storeToDrop returns the id in m of the step that a user names, or nothing for a step that has no state left.
func (m Manifest) storeToDrop(g *graph.Graph, step string) (string, error) {
	if _, stored := m.Stores[step]; stored {
		return step, nil
	}
	for id, store := range m.Stores {
		if store.Added && store.Name == step {
			return id, nil
		}
	}
	for _, node := range keyedSteps(g) {
		if node.ID == step {
			return m.predecessors(g)[node], nil
		}
	}
	if slices.Contains(slices.Collect(maps.Values(m.Retired)), step) {
		return "", nil
	}
	return "", fmt.Errorf("%w: %s has no step %q with state, in the file or on the cluster; those with stored state are: %s",
		ErrUnknownStep, g.Name, step, cmp.Or(strings.Join(slices.Sorted(maps.Keys(m.Stores)), ", "), "none"))
}

func (r *Reset) doom(ctx context.Context, names []string) (err error) {
	r.topics, err = existing(ctx, r.cluster, names)
	for _, name := range r.topics {
		r.Doomed = append(r.Doomed, "the topic "+name)
	}
	return err
}

// Do deletes what is Doomed, unless an instance has started since that was worked out.
func (r *Reset) Do(ctx context.Context) (err error) {
	if r.next == nil {
		err = r.checkStopped(ctx)
	} else {
		err = r.record(ctx, *r.next, r.checkStopped)
	}
	if errors.Is(err, errOvertaken) {
		return fmt.Errorf("%w since the list was made, so nothing is deleted; run the reset again", err)
	}
	if err == nil && r.whole {
		err = deleteGroup(ctx, r.cluster, r.graph.Name)
	}
	if err == nil {
		err = deleteTopics(ctx, r.cluster, r.topics)
	}
	if err == nil && r.whole && r.exists() {
		err = deleteTopics(ctx, r.cluster, []string{r.topic.Name})
	}
	return err
}
