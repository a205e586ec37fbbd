package processor

import (
	"cmp"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/rebalance"
)

// showInterval is the least time between two snapshots. The loop's tick decides how much more it is.
const showInterval = 190 * time.Millisecond

// observed is what the loop keeps only in order to show it.
type observed struct {
	started   time.Time
	totals    live.Totals
	recorder  live.Recorder
	readiness live.Readiness
	// warm is as granted: the instance's own list is cleared once it has asked for the handoff.
	warm   []rebalance.Task
	origin map[rebalance.Task]int64 // where each source task first stood in a run to the end
	group  *live.Group
}

func (o *observed) roleChanged(from, to role) {
	if to == owner {
		o.totals.TasksGained++
	} else if from == owner {
		o.totals.TasksReleased++
	}
}

func (o *observed) taskStarted(h *holding, offset int64) {
	if h.replica.Status().Replayed > 0 {
		o.totals.Restores++
	}
	if _, known := o.origin[h.id]; !known {
		o.origin[h.id] = offset
	}
}

func (o *observed) batchCommitted(dirty []*running, gathered time.Time) {
	if len(dirty) > 0 {
		o.totals.Commits.Observe(time.Since(gathered))
	}
	for _, r := range dirty {
		o.totals.TurnSeconds += r.turns.Seconds()
	}
}

// showStart shows an instance whose loop has yet to begin.
func (in *instance) showStart(why live.Hindrance, loading ...live.Table) {
	if in.observed.origin == nil {
		in.observed = observed{started: time.Now(), origin: map[rebalance.Task]int64{}}
	}
	s := in.blank(time.Now())
	s.NotReady, s.Tables = why, append(s.Tables, loading...)
	in.board.Show(s)
}

func (in *instance) blank(now time.Time) *live.Snapshot {
	s := live.Blank()
	s.Topology, s.Instance, s.AtMS, s.StartedMS = in.graph.Name, in.dir.Instance, now.UnixMilli(), in.observed.started.UnixMilli()
	s.Load.Workers, s.BatchIntervalMS = runtime.GOMAXPROCS(0), milliseconds(cmp.Or(in.BatchInterval, in.Batching.Min))
	return s
}

// showLeaving leaves the last snapshot standing, but for its readiness and whether the instance is still alive.
func showLeaving(board *live.Board, alive bool) {
	s := *board.Snapshot()
	s.Live, s.Ready, s.NotReady = alive, false, live.Leaving
	board.Show(&s)
}

// show is the chore that replaces the snapshot.
func (in *instance) show() errand {
	now, o, meter, pace := time.Now(), &in.observed, in.setup.Meter, in.pace.Decision()
	s := in.blank(now)
	s.NotReady = o.readiness.Judge(in.standing(), now)
	s.Ready = s.NotReady == ""
	s.BatchIntervalMS, s.BatchPhase, s.BatchReason = milliseconds(pace.Interval), pace.Phase, pace.Reason
	s.Totals, s.Group, s.DeadLetters, s.Run = o.totals, o.group, meter.Letters(), in.showRun()
	s.Totals.ThrottledSeconds = in.cluster.Throttled().Seconds()
	s.Shards, s.ReshardingTo = in.setup.Sharding.Shards, in.setup.Sharding.Target
	s.Graph, s.Scale = meter.Graph(), in.showScale()
	for _, segment := range in.graph.Segments {
		s.Graph.Segments = append(s.Graph.Segments, in.showSegment(segment))
	}
	for _, h := range in.holdings {
		if h.role >= follower {
			t := in.showTask(h)
			s.Tasks, s.Lag = append(s.Tasks, t), s.Lag+t.Lag
		}
	}
	slices.SortFunc(s.Tasks, func(a, b live.Task) int {
		return cmp.Or(cmp.Compare(a.Segment, b.Segment), cmp.Compare(a.Partition, b.Partition))
	})
	for _, source := range in.graph.Sources {
		if table := in.loading[source]; table != nil {
			s.Tables = append(s.Tables, live.Table{Source: source.Name, OffsetsLeft: table.left})
		}
	}
	o.recorder.Complete(s, live.Effort{At: now, TurnSeconds: o.totals.TurnSeconds, CommitSeconds: o.totals.Commits.Seconds, Read: meter.Read()})
	in.board.Show(s)
	return nil
}

func (in *instance) standing() live.Standing {
	return live.Standing{
		Member: in.tenured(), Leaving: !in.left.IsZero(), LoadingTable: len(in.loading) > 0,
		Stalled:   in.claim.File.Stalled(in.grant.Segments),
		Unsettled: in.grant.Assignment.Again, Warming: len(in.observed.warm) > 0,
		Loading: len(in.running) < len(in.grant.Assignment.Run),
		Untried: slices.ContainsFunc(in.running, func(r *running) bool { return r.fresh }),
	}
}

func (in *instance) showSegment(segment *graph.Segment) live.Segment {
	stages := []fuse.Stage{{Nodes: segment.Nodes}}
	for _, r := range in.running {
		if r.segment == segment && len(r.stages) > len(stages) {
			stages = r.stages
		}
	}
	shown := live.Segment{Name: segment.Name, Topic: in.graph.InputTopic(segment)}
	for _, stage := range stages {
		ids := make([]string, len(stage.Nodes))
		for i, node := range stage.Nodes {
			ids[i] = node.ID
		}
		shown.Stages = append(shown.Stages, ids)
	}
	return shown
}

func (in *instance) showTask(h *holding) live.Task {
	status := h.replica.Status()
	t := live.Task{Task: h.id.String(), Segment: h.id.Segment, Partition: h.id.Partition, Role: live.RoleStandby, StateBytes: status.Bytes}
	switch r := h.running; {
	case r != nil:
		_, input := r.stream.Peek()
		t.Role, t.Lag = live.RoleRunning, max(input.Stable-r.committed, 0)
		if at := r.task.Position().Watermark; h.segment.Timed && at != record.NoTime && at != math.MaxInt64 {
			t.WatermarkMS = &at
		}
		return t
	case h.role == owner:
		t.Role = live.RoleRestoring
	case slices.Contains(in.observed.warm, h.id):
		t.Role = live.RoleWarming
	}
	if !status.Ready() && status.Total > 0 {
		t.Restore = &live.Restore{Done: status.Done, Total: status.Total, SecondsLeft: int64(status.Left.Round(time.Second).Seconds())}
	}
	return t
}

func (in *instance) showRun() *live.Run {
	if !in.UntilEnd || !in.seeksEnd() {
		return nil
	}
	var run live.Run
	for _, r := range in.running {
		if r.segment.Source != nil {
			origin := in.observed.origin[r.id]
			total := max(in.grant.Run.End(r.input.Name, r.id.Partition)-origin, 0)
			run.Done, run.Total = run.Done+min(max(r.offset-origin, 0), total), run.Total+total
		}
	}
	return &run
}
