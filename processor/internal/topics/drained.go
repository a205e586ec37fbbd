package topics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/shuffle"
)

// checkDrained refuses an edit that would delete the rows that wait in a shuffle, or need more of them than they carry.
func (l *ledger) checkDrained(ctx context.Context, e *edit) error {
	if err := l.checkChangesApplied(ctx, e); err != nil {
		return err
	}
	for _, node := range keyedSteps(e.graph) {
		switch was, kept := e.before(node); {
		case e.leavesShuffle(node) || !kept && was.Name != "":
			if err := l.checkEmpty(ctx, e, node); err != nil {
				return err
			}
		case kept && !was.carries(node):
			if err := l.readWaiting(ctx, was, lacksFields(node)); err != nil {
				return fmt.Errorf("checking the shuffle of step %s: %w", node.ID, err)
			}
		}
	}
	return nil
}

var errChangesWait = errors.New("changes of an updating stream are still on their way, and the edit would apply them in part; " +
	"run the earlier file once more and stop it with SIGTERM, which drains its shuffles")

// checkChangesApplied refuses an edit that rebuilds, or that changes modes or epochs, until every change has reached the
// sinks: none may wait in a shuffle, for its epoch, or half done in a step.
func (l *ledger) checkChangesApplied(ctx context.Context, e *edit) error {
	if err := e.old.CheckRebuilt(ctx, l.cluster, l.graph.Name); err != nil {
		return err
	}
	tasks := map[string]int32{}
	for _, store := range e.mustBeDrained() {
		tasks[store.Input] = store.Partitions
		waiting, err := l.rowsWait(ctx, store)
		if err != nil {
			return fmt.Errorf("checking %s: %w", store.Input, err)
		}
		if waiting {
			return errChangesWait
		}
	}
	positions, err := readPositions(ctx, l.cluster, l.graph.Name, tasks)
	if slices.ContainsFunc(positions, position.holdsChanges) {
		return errChangesWait
	}
	return err
}

// mustBeDrained returns the recorded steps whose input an edit of updating streams needs to be empty. Those of
// version 1 had only events and upserts in their shuffles, which the step applies as it did.
func (e *edit) mustBeDrained() (stores []Store) {
	needed := e.rebuilds() || len(e.unneeded) > 0
	involved := map[string]bool{}
	for _, node := range keyedSteps(e.graph) {
		was, kept := e.before(node)
		now := e.next.Stores[node.ID]
		differs := was.Flow != now.Flow || was.Inputs != now.Inputs || was.Text != now.Text || was.Flow != "" && !kept
		needed = needed || was.Name != "" && differs
		involved[e.predecessors[node]] = now.Flow != ""
	}
	for _, id := range slices.Sorted(maps.Keys(e.old.Stores)) {
		if store := e.old.Stores[id]; needed && e.old.Version > 1 && (store.Flow != "" || involved[id]) {
			stores = append(stores, store)
		}
	}
	return stores
}

// checkEmpty refuses to delete a step's own shuffle while rows wait in it.
func (l *ledger) checkEmpty(ctx context.Context, e *edit, node *graph.Node) error {
	was, kept := e.before(node)
	waiting, err := l.rowsWait(ctx, was)
	if err != nil {
		return fmt.Errorf("checking the shuffle of step %s: %w", node.ID, err)
	}
	why := "the file has the step share another's"
	otherFix := ""
	if !kept {
		why = "the step has a new state_version"
		otherFix = ", or give them up with `weir reset --step " + e.predecessors[node] + "`"
	}
	if e.rebuilder.why[node.ID] != "" {
		why = "the step is rebuilt"
	}
	if waiting {
		return fmt.Errorf("records still wait in the shuffle of step %s, which would be deleted, since %s; run the earlier file "+
			"once more and stop it with SIGTERM, which drains its shuffles%s", node.ID, why, otherFix)
	}
	return nil
}

func lacksFields(node *graph.Node) func(*record.Message) error {
	reader := shuffle.ReaderOf(node)
	return func(m *record.Message) error {
		err := reader.Read(m.Value, func(shuffle.Row) error { return nil }, func(shuffle.WatermarkMessage) {})
		if errors.As(err, new(*shuffle.Lacking)) {
			return err
		}
		return nil // any other fault is for the shard's task to name
	}
}

func (l *ledger) rowsWait(ctx context.Context, s Store) (waiting bool, err error) {
	found := errors.New("rows wait")
	err = l.readWaiting(ctx, s, func(m *record.Message) error {
		if shuffle.HoldsRows(m.Value) {
			return found
		}
		return nil
	})
	if errors.Is(err, found) {
		return true, nil
	}
	return false, err
}

// readWaiting visits the records of a store's own shuffle, if it has one, that its shards have not committed.
func (l *ledger) readWaiting(ctx context.Context, s Store, visit func(*record.Message) error) error {
	if !s.heads(l.graph) {
		return nil
	}
	name := s.Input
	found, err := l.cluster.Find(ctx, name)
	if err != nil || len(found) == 0 {
		return err
	}
	var partitions []group.Partition
	for n := range found[name].Partitions {
		partitions = append(partitions, group.Partition{Topic: name, Number: n})
	}
	committed, err := group.Offsets(ctx, l.cluster, l.graph.Name, partitions, true)
	if err != nil {
		return err
	}
	for _, at := range partitions {
		if err := readToEnd(ctx, l.cluster, place{found[name], at.Number, committed[at].Offset}, visit); err != nil {
			return err
		}
	}
	return nil
}
