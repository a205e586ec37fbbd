package assignment

import (
	"slices"
	"testing"

	"github.com/weirstream/weir/rebalance"
)

var (
	counts0 = rebalance.Task{Segment: "counts", Partition: 0}
	counts1 = rebalance.Task{Segment: "counts", Partition: 1}
	views0  = rebalance.Task{Segment: "views", Partition: 0} // has no state
)

func newMachine() *Machine {
	return New(func(segment string) bool { return segment == "counts" })
}

func start(m *Machine, id rebalance.Task) (first bool) {
	m.LoadEnded(id)
	return m.Started(id)
}

func expect(t *testing.T, step string, got []Transition, want ...Transition) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", step, got, want)
	}
}

func TestHandoff(t *testing.T) {
	run := RolesOf(rebalance.Assignment{Run: []rebalance.Task{counts0}})
	warm := RolesOf(rebalance.Assignment{Warm: []rebalance.Task{counts0}})
	keep := RolesOf(rebalance.Assignment{Keep: []rebalance.Task{counts0}})
	a := newMachine()
	b := newMachine()
	expect(t, "A starts", a.Assign(run), Transition{counts0, None, Active})
	start(a, counts0)
	expect(t, "B warms up", b.Assign(warm), Transition{counts0, None, Standby})
	expect(t, "A goes on", a.Assign(run))
	expect(t, "A releases", a.Assign(keep), Transition{counts0, Active, Dormant})
	expect(t, "B waits", b.Assign(warm))
	expect(t, "B takes over", b.Assign(run), Transition{counts0, Standby, Active})
	expect(t, "A drops its copy", a.Assign(Roles{}), Transition{counts0, Dormant, None})
}

func TestCopiesOnDiskAreKeptOnlyIfAssigned(t *testing.T) {
	m := newMachine()
	m.Found(counts0)
	m.Found(counts1)
	expect(t, "first assignment", m.Assign(Roles{counts0: Dormant, views0: Standby}), Transition{counts1, Dormant, None})
	if m.Role(counts0) != Dormant || m.Role(views0) != None {
		t.Errorf("the roles are %v and %v, want Dormant and None", m.Role(counts0), m.Role(views0))
	}
}

func TestFenceRestartsLoadsToo(t *testing.T) {
	m := newMachine()
	roles := Roles{counts0: Active, counts1: Active, views0: Active}
	m.Assign(roles)
	start(m, counts0)
	m.RolledBack()
	expect(t, "fence", m.Fence(), Transition{counts0, Active, Standby}, Transition{counts1, Active, Standby}, Transition{views0, Active, None})
	expect(t, "resume", m.Resume())
	expect(t, "assign", m.Assign(roles), Transition{counts0, Standby, Active}, Transition{counts1, Standby, Active}, Transition{views0, None, Active})
	if !start(m, counts0) {
		t.Error("a task that may have run elsewhere does not count as new")
	}
}

func TestFailedTransactionReloadsOnlyWhatRan(t *testing.T) {
	m := newMachine()
	m.Assign(Roles{counts0: Active, counts1: Active})
	if !start(m, counts0) {
		t.Error("the first start is not reported")
	}
	expect(t, "before the failure", m.Resume())
	m.RolledBack()
	reloads := m.Resume()
	expect(t, "after it", reloads, Transition{counts0, Active, Active})
	expect(t, "while both load", m.Resume())
	if start(m, counts0) || slices.ContainsFunc(reloads, Transition.Gains) {
		t.Error("a reloaded task counts as gained")
	}
	m.LoadEnded(counts1)
	expect(t, "after a failed load", m.Resume(), Transition{counts1, Active, Active})
}
