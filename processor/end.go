package processor

import (
	"context"
	"slices"

	"github.com/weirstream/weir/processor/internal/kafka/group"
)

// seeksEnd reports whether the instance is done once the group's run has ended.
func (in *instance) seeksEnd() bool {
	run := in.grant.Run
	return run != nil && (in.UntilEnd && !run.Drain || in.draining && run.Drain)
}

// inputExhausted reports whether a run has nothing more for these source tasks, so that a batch need not wait.
func (in *instance) inputExhausted() bool {
	for _, r := range in.running {
		if r.segment.Source != nil && r.offset < r.limit {
			return false
		}
	}
	return in.grant.Run != nil
}

// checkEnd finishes the instance once every task of the group has committed the run's end. Any sooner, and the tasks
// of an instance that died would have nobody to take them.
func (in *instance) checkEnd() errand {
	run, segments := in.grant.Run, in.grant.Segments
	if !in.seeksEnd() || len(in.running) < len(in.grant.Assignment.Run) ||
		slices.ContainsFunc(in.running, func(r *running) bool { return r.ended != run.ID }) {
		return nil
	}
	return func(ctx context.Context) (func() error, error) {
		commits, err := readCommits(ctx, in.cluster, in.graph.Name, segments)
		for _, s := range segments {
			for n := range s.Tasks {
				if commits[group.Partition{Topic: s.Topic, Number: n}].Ended != run.ID {
					return nil, err
				}
			}
		}
		return func() error {
			in.finished = true
			return nil
		}, err
	}
}
