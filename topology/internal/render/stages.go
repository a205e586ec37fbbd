package render

import (
	"fmt"

	"github.com/weirstream/weir/internal/fuse"
	"github.com/weirstream/weir/internal/graph"
)

// stagesOf plans a segment as if it were the only busy one. One without steps has no stages.
func stagesOf(s *graph.Segment, o Options) []stage {
	if len(s.Nodes) == 0 {
		return nil
	}
	limits := o.limits()
	plan := fuse.Plan([]fuse.Load{{Segment: s, Tasks: o.Tasks}}, func(n *graph.Node) int { return n.Traits.Cost }, limits)
	return each(plan[0], func(fused fuse.Stage) stage {
		merges := []merge{}
		for i, reason := range fused.Merges {
			if i == 0 || reason != fused.Merges[i-1] {
				merges = append(merges, merge{[]string{fused.Nodes[i].ID}, reason})
			}
			run := &merges[len(merges)-1]
			run.Steps = append(run.Steps, fused.Nodes[i+1].ID)
		}
		return stage{s.Name, idsWithBodies(fused.Nodes), fused.Cost, merges, fused.Cut, fused.Nodes}
	})
}

func parallelism(o Options) string {
	switch {
	case o.NoOptimize:
		return "without the optimiser, as one stage for each step"
	case o.Cores > 0:
		return fmt.Sprintf("for %s and, in each segment by itself, %s", count(o.Cores, "free core"), count(max(o.Tasks, 1), "busy task"))
	case o.MinStages > 1:
		return fmt.Sprintf("fused down to %d stages, as when no core is free; give --cores for more", o.MinStages)
	}
	return "fully fused, as when no core is free; give --cores to see pipelines"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// note gives a reason once, for a run of merges or of cuts.
type note struct {
	verb, places string
	reason       fuse.Reason
}

func explain(stages []stage) (notes []note) {
	var merges []merge
	for _, s := range stages {
		merges = append(merges, s.Merges...)
	}
	var places []string
	for i, m := range merges {
		places = append(places, span(m.Steps[0], m.Steps[len(m.Steps)-1], len(m.Steps)))
		if i+1 == len(merges) || merges[i+1].Reason != m.Reason {
			notes = append(notes, note{"merged", list(places, ""), m.Reason})
			places = nil
		}
	}
	first := 0
	for i := range len(stages) - 1 {
		if stages[i+1].Cut == stages[i].Cut {
			continue
		}
		place := fmt.Sprintf("after stage %d", i+1)
		if i > first {
			place = "after stages " + span(first+1, i+1, i+1-first)
		}
		notes = append(notes, note{"cut", place, stages[i].Cut})
		first = i + 1
	}
	return notes
}

// span names a run of two or more by its ends.
func span[T any](first, last T, length int) string {
	if length == 2 {
		return fmt.Sprintf("%v and %v", first, last)
	}
	return fmt.Sprintf("%v to %v", first, last)
}
