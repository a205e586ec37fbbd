package group

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/rebalance"
)

func subscriptionOf(instance string, started int64) Subscription {
	return Subscription{Started: started, Plan: "plan", Member: rebalance.Member{Instance: instance}, Segments: []Segment{{"in", "topic", 4, false, 0}}}
}

func TestInAConflictTheSeniorStays(t *testing.T) {
	for name, c := range map[string]struct {
		change           func(older, newer *Subscription)
		refused, refusal string
	}{
		"one id":       {func(_, newer *Subscription) { newer.Member.Instance = "x" }, "newer", `has the id "x"`},
		"another plan": {func(_, newer *Subscription) { newer.Plan = "other" }, "newer", "instance x runs this topology with other"},
		"admission beats a clock": {func(_, newer *Subscription) {
			newer.Plan = "other"
			newer.Admitted = true
		}, "older", "instance y runs"},
	} {
		older := subscriptionOf("x", 1)
		newer := subscriptionOf("y", 2)
		c.change(&older, &newer)
		assignments := lead(map[string]Subscription{"older": older, "newer": newer}, 1)
		if len(assignments) != 2 {
			t.Errorf("%s: %d grants", name, len(assignments))
		}
		for id, g := range assignments {
			if id == c.refused && (!strings.Contains(g.Refusal, c.refusal) || len(g.Tasks.Run) > 0) ||
				id != c.refused && (g.Refusal != "" || len(g.Tasks.Run) != 4 || len(g.Instances) != 1) {
				t.Errorf("%s: the %s is granted %+v", name, id, g)
			}
		}
	}
}

func TestOnlySegmentsThatAllCanRunAreAssigned(t *testing.T) {
	x := subscriptionOf("x", 1)
	y := subscriptionOf("y", 2)
	z := subscriptionOf("z", 3)
	x.Segments = []Segment{{"removed", "r", 1, false, 0}, {"moved", "old", 1, false, 0}, {"in", "topic", 2, false, 0}}
	y.Segments = []Segment{{"in", "topic", 6, false, 0}, {"moved", "new", 1, false, 0}, {"added", "a", 1, false, 0}}
	z.Segments = x.Segments
	z.Member.Leaving = true
	var partitions []int32
	for id, g := range lead(map[string]Subscription{"1": x, "2": y, "3": z}, 1) {
		if !slices.Equal(g.Segments, y.Segments[:1]) || !slices.Equal(g.Instances, []string{"x", "y", "z"}) || g.Staying != 2 || g.Run != nil {
			t.Errorf("member %s is granted %+v", id, g)
		}
		for _, task := range g.Tasks.Run {
			partitions = append(partitions, task.Partition)
		}
	}
	slices.Sort(partitions)
	if !slices.Equal(partitions, []int32{0, 1, 2, 3, 4, 5}) {
		t.Errorf("the partitions granted are %v", partitions)
	}
}

func TestMergeRuns(t *testing.T) {
	run := func(id uint64, closes bool, ends ...int64) *Run {
		return &Run{ID: id, Close: closes, Ends: map[string][]int64{"in": ends}}
	}
	const fresh = 0 // stands for an id that nobody asked for
	for name, c := range map[string]struct {
		asked []*Run
		want  *Run
	}{
		"none":               {[]*Run{nil, nil}, nil},
		"beside a service":   {[]*Run{nil, run(3, true, 5)}, run(3, true, 5)},
		"alike":              {[]*Run{run(3, false, 5), run(5, false, 5)}, run(3, false, 5)},
		"one covers all":     {[]*Run{run(3, false, 5), run(5, true, 6, 1)}, run(5, true, 6, 1)},
		"each is ahead":      {[]*Run{run(3, false, 5, 1), run(5, false, 4, 2)}, run(fresh, false, 5, 2)},
		"the shorter closes": {[]*Run{run(3, true, 4), run(5, false, 5)}, run(fresh, true, 5)},
	} {
		var subscriptions []Subscription
		for _, r := range c.asked {
			subscriptions = append(subscriptions, Subscription{Run: r})
		}
		got := mergeRuns(subscriptions)
		if again := mergeRuns(append(subscriptions, Subscription{Run: got})); got != nil && again.ID != got.ID {
			t.Errorf("%s: the next round has the run %d in place of %d", name, again.ID, got.ID)
		}
		if got != nil && c.want.ID == fresh && got.ID != 3 && got.ID != 5 {
			c.want.ID = max(got.ID, 1)
		}
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
