package runtime

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/admin"
	"github.com/weirstream/weir/processor/internal/assignment"
)

// showInterval is the least time between two snapshots. The loop's tick decides how much more it is.
const showInterval = 190 * time.Millisecond

// monitor makes the snapshots that metrics, the status page and progress bars show.
type monitor struct {
	*env
	autoscaler *autoscaler
	batcher    *batcher
	membership *membership
	tables     *shardedTables
	tasks      *taskSet

	started     time.Time
	recorder    live.Recorder
	readiness   live.Readiness
	groupStatus *live.Group
}

// showStart shows an instance whose loop has yet to begin.
func (mo *monitor) showStart(why live.Hindrance, loading ...live.Table) {
	if mo.started.IsZero() {
		mo.started = mo.edge.Now()
	}
	s := mo.blank(mo.edge.Now())
	s.NotReady = why
	s.Tables = append(s.Tables, loading...)
	mo.board.Show(s)
}

func (mo *monitor) blank(now time.Time) *live.Snapshot {
	s := live.Blank()
	s.Topology = mo.graph.Name
	s.Instance = mo.dir.Instance
	s.AtMS = now.UnixMilli()
	s.StartedMS = mo.started.UnixMilli()
	s.Load.Workers = mo.edge.Workers()
	s.BatchIntervalMS = milliseconds(mo.Batching.Min)
	return s
}

// showLeaving leaves the last snapshot standing, but for its readiness and whether the instance is still alive.
func showLeaving(board *live.Board, alive bool) {
	s := *board.Snapshot()
	s.Live = alive
	s.Ready = false
	s.NotReady = live.Leaving
	board.Show(&s)
}

// show is the periodic job that replaces the snapshot.
func (mo *monitor) show() asyncCall {
	now := mo.edge.Now()
	totals := &mo.stats.totals
	meter := mo.setup.Meter
	decision := mo.batcher.controller.Decision()
	s := mo.blank(now)
	s.NotReady = mo.readiness.Judge(mo.standing(), now)
	s.Ready = s.NotReady == ""
	s.BatchIntervalMS = milliseconds(decision.Interval)
	s.BatchPhase = decision.Phase
	s.BatchReason = decision.Reason
	s.Totals = *totals
	s.Store = live.Store(mo.db.Metrics())
	s.Group = mo.groupStatus
	s.DeadLetters = meter.DeadLetters()
	s.Run = mo.showRun()
	s.Totals.ThrottledSeconds = mo.cluster.Throttled().Seconds()
	s.Shards = mo.setup.Sharding.Shards
	s.ReshardingTo = mo.setup.Sharding.Target
	s.Graph = meter.Graph()
	s.Scale = mo.autoscaler.showScale()
	for _, segment := range mo.graph.Segments {
		s.Graph.Segments = append(s.Graph.Segments, mo.showSegment(segment))
	}
	for _, local := range mo.tasks.local {
		if mo.tasks.roles.Role(local.id) >= assignment.Standby {
			t := mo.showTask(local)
			s.Tasks = append(s.Tasks, t)
			s.Lag = s.Lag + t.Lag
		}
	}
	slices.SortFunc(s.Tasks, func(a, b live.Task) int {
		return cmp.Or(cmp.Compare(a.Segment, b.Segment), cmp.Compare(a.Partition, b.Partition))
	})
	for _, source := range mo.graph.Sources {
		if table := mo.tables.loading[source]; table != nil {
			s.Tables = append(s.Tables, live.Table{Source: source.Name, OffsetsLeft: table.left})
		}
	}
	mo.recorder.Complete(s, live.Usage{At: now, TurnSeconds: totals.TurnSeconds, CommitSeconds: mo.stats.committing.Seconds(), Read: meter.Read()})
	mo.board.Show(s)
	return nil
}

func (mo *monitor) standing() live.Standing {
	return live.Standing{
		Member: mo.membership.inEpoch(), Leaving: !mo.membership.left.IsZero(), LoadingTable: len(mo.tables.loading) > 0,
		Stalled:   mo.membership.subscription.File.Stalled(mo.membership.assigned.Segments),
		Unsettled: mo.membership.assigned.Tasks.Again, Warming: len(mo.membership.warming) > 0,
		Loading: len(mo.tasks.running) < len(mo.membership.assigned.Tasks.Run),
		Untried: slices.ContainsFunc(mo.tasks.running, func(r *activeTask) bool { return r.fresh }),
	}
}

func (mo *monitor) showSegment(segment *graph.Segment) live.Segment {
	stages := []fuse.Stage{{Nodes: segment.Nodes}}
	for _, r := range mo.tasks.running {
		if r.segment == segment && len(r.stages) > len(stages) {
			stages = r.stages
		}
	}
	shown := live.Segment{Name: segment.Name, Topic: mo.graph.InputTopic(segment)}
	for _, stage := range stages {
		ids := make([]string, len(stage.Nodes))
		for i, node := range stage.Nodes {
			ids[i] = node.ID
		}
		shown.Stages = append(shown.Stages, ids)
	}
	return shown
}

func (mo *monitor) showTask(local *localTask) live.Task {
	status := local.replica.Status()
	t := live.Task{Task: local.id.String(), Segment: local.id.Segment, Partition: local.id.Partition, Role: live.RoleStandby, StateBytes: status.Bytes}
	switch r := local.active; {
	case r != nil:
		_, input := r.stream.Peek()
		t.Role = live.RoleRunning
		t.Paused = !r.paused.IsZero()
		t.Lag = max(input.Stable-r.committed, 0)
		if at := r.task.Position().Watermark; local.segment.Timed && at != record.NoTime && at != math.MaxInt64 {
			t.WatermarkMS = &at
		}
		return t
	case mo.tasks.roles.Role(local.id) == assignment.Active:
		t.Role = live.RoleRestoring
	case slices.Contains(mo.membership.warming, local.id):
		t.Role = live.RoleWarming
	}
	if !status.Ready() && status.Total > 0 {
		t.Restore = &live.Restore{Done: status.Done, Total: status.Total, SecondsLeft: int64(status.Left.Round(time.Second).Seconds())}
	}
	return t
}

func (mo *monitor) showRun() *live.Run {
	if !mo.UntilEnd || !mo.membership.stopsAtEnd() {
		return nil
	}
	var run live.Run
	for _, r := range mo.tasks.running {
		if r.segment.Source != nil {
			origin := mo.stats.origin[r.id]
			total := max(mo.membership.assigned.Run.End(r.input.Name, r.id.Partition)-origin, 0)
			run.Done = run.Done + min(max(r.offset-origin, 0), total)
			run.Total = run.Total + total
		}
	}
	return &run
}

const (
	// inspectInterval is the least time between two readings of the group, however many ask.
	inspectInterval = 2 * time.Second
	// inspectKept is how long a reading is shown once nobody asks.
	inspectKept = time.Minute
)

// inspectGroup is the periodic job that reads the whole group's status while somebody asks for it. A failure is shown to them,
// and is no concern of the instance's.
func (mo *monitor) inspectGroup() asyncCall {
	if last := mo.groupStatus; last != nil {
		age := mo.edge.Since(time.UnixMilli(last.AtMS))
		if age > inspectKept {
			mo.groupStatus = nil
		} else if age >= 0 && age < inspectInterval {
			return nil
		}
	}
	if !mo.board.Asked() {
		return nil
	}
	return func(ctx context.Context) (func() error, error) {
		status, err := admin.Inspect(ctx, mo.cluster, mo.graph)
		shown := &live.Group{AtMS: mo.edge.Now().UnixMilli(), Instances: []live.Member{}, Tasks: []live.GroupTask{}}
		if err != nil {
			shown.Error = err.Error()
		} else {
			status.Fill(shown)
		}
		return func() error {
			mo.groupStatus = shown
			mo.show()
			return nil
		}, nil
	}
}
