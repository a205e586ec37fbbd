package rebalance

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func tasks(partitions ...int32) []Task {
	var list []Task
	for _, p := range partitions {
		list = append(list, Task{"s", p})
	}
	return list
}

func ready(p int32, bytes int64) Copy { return Copy{Task{"s", p}, bytes, 0, true} }

func behind(p int32, bytes, lacks int64) Copy { return Copy{Task{"s", p}, bytes, lacks, false} }

func member(name string, owns []Task, copies ...Copy) Member {
	return Member{Instance: name, Owns: owns, Copies: copies}
}

func leaving(m Member) Member {
	m.Leaving = true
	return m
}

// describe shows the assignments of one segment on a line.
func describe(out map[string]Assignment) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(out)) {
		a, part := out[name], name+":"
		for i, list := range [][]Task{a.Run, a.Standby, a.Warm, a.Keep} {
			if len(list) > 0 {
				part += " " + []string{"run", "standby", "warm", "keep"}[i]
			}
			for _, t := range list {
				part += fmt.Sprint(" ", t.Partition)
			}
		}
		if a.Again {
			part += " again"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}

func TestOneRound(t *testing.T) {
	for _, c := range []struct {
		name     string
		tasks    int32
		standbys int
		members  []Member
		want     string
	}{
		{"no members", 2, 1, nil, ""},
		{"no tasks", -1, 1, []Member{member("a", nil)}, "a:"},
		{"alone", 2, 3, []Member{member("a", nil)}, "a: run 0 1"},
		{"a newcomer warms the smaller task", 2, -1, []Member{
			member("a", tasks(0, 1), ready(0, 900), ready(1, 100)), member("b", nil),
		}, "a: run 0 1; b: warm 1"},
		{"a restore outlasts drift", 2, 0, []Member{
			member("a", tasks(0, 1), ready(0, 90), ready(1, 100)), member("b", nil, behind(1, 0, 0)),
		}, "a: run 0 1; b: warm 1"},
		{"a restore that is given up is kept", 2, 0, []Member{
			member("a", tasks(0, 1), ready(0, 10), ready(1, 100)), member("b", nil, behind(1, 1, 99)),
		}, "a: run 0 1; b: warm 0 keep 1"},
		{"a warm task is withheld", 2, 0, []Member{
			member("a", tasks(0, 1), ready(0, 900), ready(1, 100)), member("b", nil, ready(1, 100)),
		}, "a: run 0 standby 1 again; b: standby 1 again"},
		{"a released task goes to its target", 2, 0, []Member{
			member("a", tasks(0), ready(0, 900), ready(1, 100)), member("b", nil, ready(1, 100)),
		}, "a: run 0; b: run 1"},
		{"a task claimed twice is withheld", 1, 0, []Member{
			member("a", tasks(0), ready(0, 9)), member("b", tasks(0), ready(0, 9)),
		}, "a: standby 0 again; b: standby 0 again"},
		{"repeated and unknown reports are ignored", 1, 0, []Member{
			member("a", append(tasks(0, 0, 1, -1), Task{"gone", 0}), ready(0, 9), ready(0, 9), ready(7, 9)),
		}, "a: run 0"},
		{"absurd sizes", 2, 0, []Member{
			member("a", tasks(0, 1), ready(0, math.MaxInt64), ready(1, 5)), member("b", nil, behind(0, -1, math.MaxInt64)),
		}, "a: run 0 1; b: warm 1 keep 0"},
		{"a standby takes over out of balance", 2, 0, []Member{
			member("a", tasks(0), ready(0, 900), ready(1, 100)), member("b", nil, behind(1, 99, 1)),
		}, "a: run 0 1; b: warm 1"},
		{"an orphan goes where least is lacking", 1, 0, []Member{
			member("a", nil, behind(0, 50, 50)), member("b", nil, behind(0, 90, 10)), member("c", nil, behind(0, 0, 0)),
		}, "a:; b: run 0; c:"},
		{"a leaver runs until the target is Ready", 1, 1, []Member{
			leaving(member("a", tasks(0), ready(0, 9))), member("b", nil),
		}, "a: run 0; b: warm 0"},
		{"a leaver hands to a standby out of balance", 2, 0, []Member{
			leaving(member("a", tasks(0), ready(0, 9))), member("b", tasks(1), ready(0, 9), ready(1, 99)), member("c", nil),
		}, "a: keep 0 again; b: run 1 standby 0 again; c: warm 0 again"},
		{"all are leaving", 3, 1, []Member{
			leaving(member("a", tasks(0, 1), ready(0, 9))), leaving(member("b", nil, ready(0, 9))),
		}, "a: run 0 1; b: keep 0"},
		{"a lagging standby is not waited for", 1, 1, []Member{
			member("a", tasks(0), ready(0, 9)), member("b", nil, behind(0, 8, 1)),
		}, "a: run 0; b: standby 0"},
		{"a standby stays until its replacement is Ready", 3, 1, []Member{
			member("a", tasks(0), ready(0, 9), ready(1, 5), ready(2, 9)),
			member("b", tasks(1), ready(1, 5), ready(0, 9)),
			member("c", tasks(2), ready(2, 9)),
		}, "a: run 0 standby 1 2; b: run 1 standby 0; c: run 2 warm 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := describe(Assign([]Segment{{"s", c.tasks, true}}, c.members, c.standbys)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestStatelessTasksMoveAtOnce(t *testing.T) {
	segments := []Segment{{"s", 2, false}}
	out := Assign(segments, []Member{member("a", tasks(0, 1)), member("b", nil)}, 1)
	if len(out["a"].Run) != 1 || !reflect.DeepEqual(out["b"], Assignment{Again: true}) {
		t.Fatalf("first round: %s", describe(out))
	}
	kept := out["a"].Run
	out = Assign(segments, []Member{member("a", kept), member("b", nil)}, 1)
	want := map[string]Assignment{"a": {Run: kept}, "b": {Run: tasks(1 - kept[0].Partition)}}
	if !reflect.DeepEqual(out, want) {
		t.Fatalf("second round: %s", describe(out))
	}
}

func TestTotalsEvenOutWhereThatRestoresNothing(t *testing.T) {
	for _, c := range []struct {
		name            string
		stateful        bool
		first, standbys int
		wantOnFirst     int
	}{
		{"first start", true, 3, 0, 1},
		{"stateless", false, 1, 0, 1},
		{"through standbys", true, 1, 1, 1},
		{"not at the price of a restore", true, 1, 0, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			sim := newCluster(t, 1, []Segment{{"x", 1, c.stateful}, {"y", 1, c.stateful}, {"z", 1, c.stateful}}, c.standbys)
			sim.join(c.first)
			sim.settle()
			sim.join(3 - c.first)
			sim.settle()
			for i, want := range []int{c.wantOnFirst, (3 - c.wantOnFirst) / 2} {
				if got := len(sim.live[i].owns); got != want {
					sim.fail("instance %d runs %d tasks, want %d", i, got, want)
				}
			}
		})
	}
}

func TestFreshPlacementsFollowTheRing(t *testing.T) {
	place := func(instances int) map[Task]string {
		c := newCluster(t, 1, []Segment{{"s", 1000, false}}, 0)
		c.join(instances)
		where := map[Task]string{}
		for name, a := range Assign(c.segments, c.members(), 0) {
			for _, task := range a.Run {
				where[task] = name
			}
		}
		return where
	}
	same, after := 0, place(11)
	for task, name := range place(10) {
		if after[task] == name {
			same++
		}
	}
	if same < 750 {
		t.Errorf("%d of 1000 tasks have the same place among 10 instances and 11", same)
	}
}
