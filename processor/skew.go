package processor

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/watermark"
)

const (
	skewInterval = 250 * time.Millisecond
	// pauseTime ends a pause that is not renewed, so that a failing chore stops nothing.
	pauseTime = 4 * skewInterval
)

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
	if seen[s] = true; s.Source != nil && s.Source.Table == graph.Stream {
		w.sources[s.Name] = true
	}
	for _, upstream := range s.Upstream {
		w.addSources(upstream, seen)
	}
}

const (
	// fetchPatience is how long a partition with input to come holds others back while none of it has been fetched.
	fetchPatience = 50 * time.Millisecond
	// longestWait is how long a task goes without a turn for being ahead.
	longestWait = 500 * time.Millisecond
	// liveOffsets is the most input that waits in a partition which is keeping up. Such a one is never held back.
	liveOffsets = 1000
)

// keepAbreast returns those of the ready tasks that get a turn. While several of the instance's partitions have a
// backlog, the cores go to those that are furthest back in event time. What the others would send could only wait in
// state; this way most of it comes and goes within a batch, and is never logged or saved.
func (in *instance) keepAbreast(ready []*running, now time.Time) []*running {
	for _, r := range ready {
		r.ahead = math.MaxInt64
	}
	for _, w := range in.skews {
		var backlogged []int64
		for _, r := range in.running {
			if w.sources[r.segment.Name] && r.waiting() > 0 && (len(r.queue) > 0 || now.Sub(r.turned) < fetchPatience) {
				if at := r.task.Position().Watermark; at != record.NoTime {
					backlogged = append(backlogged, at)
				}
			}
		}
		limit := abreastLimit(backlogged, w.span, len(in.pool.workers))
		for _, r := range ready {
			if w.sources[r.segment.Name] && r.waiting() > liveOffsets && now.Sub(r.turned) < longestWait {
				r.ahead = min(r.ahead, limit)
			}
		}
	}
	return slices.DeleteFunc(ready, func(r *running) bool {
		return r.task.Position().Watermark > r.ahead && !r.task.Pending()
	})
}

// abreastLimit returns the watermark up to which tasks get turns: half a span past the last of those with a backlog, or
// further where a core would idle. It sorts backlogged.
func abreastLimit(backlogged []int64, span int64, cores int) int64 {
	if len(backlogged) == 0 {
		return math.MaxInt64
	}
	slices.Sort(backlogged)
	return max(backlogged[0]+span/2, backlogged[min(cores, len(backlogged))-1])
}

// checkSkew is the chore that pauses source partitions which are far ahead of others, once a step's state has outgrown
// the group's memory, or its shards are behind: what they have yet to read is state to come. A shuffle is never paused,
// since the slow partitions' rows are in it.
func (in *instance) checkSkew() errand {
	if len(in.skews) == 0 || !slices.ContainsFunc(in.running, func(r *running) bool { return r.segment.Source != nil && r.behind() }) {
		return nil
	}
	segments := in.grant.Segments
	return func(ctx context.Context) (func() error, error) {
		commits, err := readCommits(ctx, in.cluster, in.graph.Name, segments)
		return func() error {
			for _, r := range in.running {
				r.paused = time.Time{}
			}
			for _, w := range in.skews {
				in.pauseAhead(w, segments, commits)
			}
			return nil
		}, err
	}
}

func (in *instance) pauseAhead(w *skewWatch, segments []group.Segment, commits map[group.Partition]commit) {
	var readings []watermark.Reading
	var bytes int64
	lagging := false
	for _, s := range segments {
		for n := range s.Tasks {
			if c := commits[group.Partition{Topic: s.Topic, Number: n}]; w.sources[s.Name] {
				readings = append(readings, watermark.Reading{Watermark: c.Watermark, Behind: c.Behind})
			} else if s.Name == w.segment.Name {
				bytes, lagging = bytes+c.Bytes, lagging || c.Behind
			}
		}
	}
	now := time.Now()
	limit := w.Limit(readings, w.span, now)
	if !lagging && bytes <= in.skewBudget()*int64(len(in.grant.Instances)) {
		return
	}
	for _, r := range in.running {
		if !w.sources[r.segment.Name] || commits[in.partition(r.holding)].Watermark <= limit {
			continue
		}
		if r.paused = now.Add(pauseTime); !w.told {
			w.told = true
			in.Logger.Info("pausing partitions that are far ahead in event time, to keep state small", "step", w.segment.Name, "first", r.id.String())
		}
	}
}
