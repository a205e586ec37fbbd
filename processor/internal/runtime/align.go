package runtime

import (
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/groupview"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/watermark"
)

const (
	skewInterval = 250 * time.Millisecond
	// pauseTime ends a pause that is not renewed, so that a failing job stops nothing.
	pauseTime = 4 * skewInterval
)

// aligner keeps the watermarks of source partitions close together.
type aligner struct {
	*env
	membership *membership
	outputs    *outputs
	tasks      *taskSet

	skews []*skewWatch
}

// skewWatch is a segment whose state grows with the distance between its sources' watermarks.
type skewWatch struct {
	watermark.Skew
	segment *graph.Segment
	sources map[string]bool // the segments, by name
	span    int64
	told    bool
}

func watchSkew(g *graph.Graph) (watches []*skewWatch) {
	for _, s := range g.Segments {
		w := &skewWatch{segment: s, sources: map[string]bool{}, span: s.Span()}
		if s.Head != nil && w.span > 0 {
			w.addSources(s, map[*graph.Segment]bool{})
			watches = append(watches, w)
		}
	}
	return watches
}

func (w *skewWatch) addSources(s *graph.Segment, seen map[*graph.Segment]bool) {
	if seen[s] {
		return
	}
	seen[s] = true
	if s.Source != nil && s.Source.Table == graph.Stream {
		w.sources[s.Name] = true
	}
	for _, upstream := range s.Upstream {
		w.addSources(upstream, seen)
	}
}

const (
	// maxFetchWait is how long a partition with input to come holds others back while none of it has been fetched.
	maxFetchWait = 50 * time.Millisecond
	// longestWait is how long a task goes without a turn for being ahead.
	longestWait = 500 * time.Millisecond
	// liveOffsets is the most input that waits in a partition which is keeping up. Such a one is never held back.
	liveOffsets = 1000
)

// align returns those of the ready tasks that get a turn. While several of the instance's partitions have a
// backlog, the cores go to those that are furthest back in event time. What the others would send could only wait in
// state; this way most of it comes and goes within a batch, and is never logged or flushed.
func (al *aligner) align(ready []*activeTask, now time.Time) []*activeTask {
	for _, r := range ready {
		r.ahead = math.MaxInt64
	}
	for _, w := range al.skews {
		var backlogged []int64
		for _, r := range al.tasks.running {
			if w.sources[r.segment.Name] && r.waiting() > 0 && (len(r.queue) > 0 || now.Sub(r.turned) < maxFetchWait) {
				if at := r.task.Position().Watermark; at != record.NoTime {
					backlogged = append(backlogged, at)
				}
			}
		}
		limit := alignmentLimit(backlogged, w.span, len(al.outputs.pool.workers))
		for _, r := range ready {
			if w.sources[r.segment.Name] && r.waiting() > liveOffsets && now.Sub(r.turned) < longestWait {
				r.ahead = min(r.ahead, limit)
			}
		}
	}
	return slices.DeleteFunc(ready, func(r *activeTask) bool {
		return r.task.Position().Watermark > r.ahead && !r.task.Resharding.Pending()
	})
}

// alignmentLimit returns the watermark up to which tasks get turns: half a span past the last of those with a backlog, or
// further where a core would idle. It sorts backlogged.
func alignmentLimit(backlogged []int64, span int64, cores int) int64 {
	if len(backlogged) == 0 {
		return math.MaxInt64
	}
	slices.Sort(backlogged)
	return max(backlogged[0]+span/2, backlogged[min(cores, len(backlogged))-1])
}

// checkSkew is the periodic job that pauses source partitions which are far ahead of others, once a step's state has outgrown
// the group's memory, or its shards are behind: what they have yet to read is state to come. A shuffle is never paused,
// since the slow partitions' rows are in it.
func (al *aligner) checkSkew() asyncCall {
	if len(al.skews) == 0 || !slices.ContainsFunc(al.tasks.running, func(r *activeTask) bool { return r.segment.Source != nil && r.behind() }) {
		return nil
	}
	segments := al.membership.assigned.Segments
	return al.withView(segments, func(view groupview.View) {
		for _, r := range al.tasks.running {
			r.paused = time.Time{}
		}
		for _, w := range al.skews {
			al.pauseAhead(w, segments, view)
		}
	})
}

func (al *aligner) pauseAhead(w *skewWatch, segments []group.Segment, view groupview.View) {
	readings, pressure := view.Skew(segments, w.sources, w.segment.Name, al.skewBudget()*int64(len(al.membership.assigned.Instances)))
	now := al.edge.Now()
	limit := w.Limit(readings, w.span, now)
	if !pressure {
		return
	}
	for _, r := range al.tasks.running {
		if !w.sources[r.segment.Name] || view[al.partition(r.localTask)].Watermark <= limit {
			continue
		}
		r.paused = now.Add(pauseTime)
		if !w.told {
			w.told = true
			al.Logger.Info("pausing partitions that are far ahead in event time, to keep state small", "step", w.segment.Name, "first", r.id.String())
		}
	}
}
