package runtime

import (
	"slices"

	"github.com/weirstream/weir/processor/internal/groupview"
)

// watchEpochs is the periodic job that tells tasks without input of the epochs that others wait for. The shards of an
// instance hear of most in watermark messages, but an instance need not run one behind every shuffle.
func (sc *scheduler) watchEpochs() asyncCall {
	segments := sc.membership.assigned.Segments
	tasks := 0
	for _, s := range segments {
		tasks += int(s.Tasks)
	}
	starts := func(r *activeTask) bool { return r.segment.Awaited && !r.segment.Waits() }
	if len(sc.tasks.running) == tasks || !slices.ContainsFunc(sc.tasks.running, starts) {
		return nil
	}
	return sc.withView(segments, func(view groupview.View) { sc.setup.EpochClock.Want(view.LatestEpoch()) })
}
