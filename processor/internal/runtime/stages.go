package runtime

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/cores"
)

const (
	stagingInterval = 200 * time.Millisecond
	// A task is busy once its turns take this share of the time. As a pipeline it needs less, and stays busy down to
	// calmShare.
	busyShare = 0.5
	calmShare = 0.15
)

// stager spreads busy tasks over free cores, as pipelines.
type stager struct {
	*env
	tasks *taskSet

	looked time.Time
	sample cores.Sample
	free   float64 // smoothed; zero before it is known
	trials map[*graph.Segment]*cores.Trial
}

// restingStages returns the stages of a task that is not busy: one, unless the settings ask for more.
func (e *env) restingStages(s *graph.Segment) []fuse.Stage {
	return fuse.Plan([]fuse.Load{{Segment: s, Tasks: 1}}, e.setup.Timings.Cost, e.stageLimits(1))[0]
}

// countCores is the periodic job that keeps the number of free cores current, while some task could use more.
func (sg *stager) countCores() asyncCall {
	couldUse := func(r *activeTask) bool {
		return len(r.segment.Nodes) > 1 && (r.share > calmShare || float64(r.work.Time) > calmShare*float64(stagingInterval))
	}
	if sg.NoOptimize || !slices.ContainsFunc(sg.tasks.running, couldUse) {
		sg.sample = cores.Sample{}
		sg.free = 0
		return nil
	}
	return func(context.Context) (func() error, error) {
		sample, err := cores.Take()
		return func() error {
			if free := float64(cores.Free(sg.sample, sample, float64(sg.BusyPercent)/100)); sg.free > 0 {
				sg.free += (free - sg.free) / 4
			} else if !sg.sample.At.IsZero() {
				sg.free = free
			}
			sg.sample = sample
			return nil
		}, err
	}
}

// planStages gives the free cores to the tasks that are busy. It is called between rounds, and follows a rebalance,
// a change of load and the timing of Go operators alike.
func (sg *stager) planStages(now time.Time) {
	elapsed := now.Sub(sg.looked)
	if sg.NoOptimize || elapsed < stagingInterval {
		return
	}
	sg.looked = now
	busy, rest := sg.takeWork(elapsed, now)
	var loads []fuse.Load
	for _, segment := range sg.graph.Segments {
		if tasks := len(busy[segment]); tasks > 0 && sg.trials[segment].Allows(now) {
			loads = append(loads, fuse.Load{Segment: segment, Tasks: tasks})
		} else {
			rest += float64(tasks)
		}
	}
	planned := map[*activeTask]bool{}
	for i, stages := range fuse.Plan(loads, sg.setup.Timings.Cost, sg.stageLimits(int(math.Round(sg.free-rest)))) {
		for _, r := range busy[loads[i].Segment] {
			sg.restage(r, stages)
			planned[r] = true
		}
	}
	for _, r := range sg.tasks.running {
		if !planned[r] && len(r.stages) > 1 {
			sg.restage(r, sg.restingStages(r.segment))
		}
	}
}

// takeWork returns the busy tasks, and how many cores the others keep busy.
func (sg *stager) takeWork(elapsed time.Duration, now time.Time) (busy map[*graph.Segment][]*activeTask, rest float64) {
	busy = map[*graph.Segment][]*activeTask{}
	for _, r := range sg.tasks.running {
		piped := len(r.stages) > max(sg.Stages.Least, 1)
		r.share = float64(r.work.Time) / float64(elapsed)
		if r.share > busyShare || piped && r.share > calmShare {
			if sg.trials[r.segment] == nil {
				sg.trials[r.segment] = &cores.Trial{}
			}
			sg.trials[r.segment].Note(r.work, piped, now)
			busy[r.segment] = append(busy[r.segment], r)
		} else {
			rest += r.share
		}
		r.work = cores.Work{}
	}
	return busy, rest
}

func (e *env) restage(r *activeTask, stages []fuse.Stage) {
	if len(stages) == 1 && len(r.stages) == 1 {
		return
	}
	if r.stages != nil && !slices.EqualFunc(stages, r.stages, func(a, b fuse.Stage) bool { return slices.Equal(a.Nodes, b.Nodes) }) {
		e.Logger.Debug("stages changed", "task", r.id.String(), "stages", formatStages(stages))
	}
	r.stages = stages
	r.task.Restage(stages) // even where they are the same, since chunks follow their costs
}

func formatStages(stages []fuse.Stage) string {
	var all []string
	for _, stage := range stages {
		var ids []string
		for _, node := range stage.Nodes {
			ids = append(ids, node.ID)
		}
		all = append(all, fmt.Sprintf("%s (%d ns)", strings.Join(ids, ", "), stage.Cost))
	}
	return strings.Join(all, " | ")
}
