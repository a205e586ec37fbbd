// Package assignment is the pure state machine of an instance's task roles: it says what to stop, load, follow or drop.
//
// # How a handoff works
//
// A task moves from instance A to instance B in two rebalances, and never runs on both.
//
//  1. The group's leader wants the task on B. It leaves it [Active] on A, and makes it a [Standby] on B.
//  2. B follows the task's changelogs while A goes on processing. Once it has caught up, B asks for a rebalance.
//  3. A's subscription says that it still owns the task, so the leader gives it to nobody, and asks for a second rebalance.
//  4. A sees that the task is revoked. It commits its open transaction, and only then stops the task and rejoins.
//  5. No subscription owns the task now, so the leader makes it [Active] on B.
//  6. B waits for the task's committed offset to be stable. The offset metadata says where each changelog ends.
//  7. B replays the changelogs up to there, and runs the task from that offset.
//
// A task without state skips steps 1 and 2. If A crashes or freezes, the group drops it, B aborts A's open transaction,
// and the handoff starts at step 5. A cannot commit after that, because a commit carries the group's generation. If A comes
// back, it has a new membership epoch, and [Machine.Fence] makes it load again whatever it is given.
//
// The leader's steps are rebalance.Assign. In package runtime, step 2 is instance.askForHandoff, step 4 is instance.apply,
// and steps 6 and 7 are loader.load. A membership epoch is a span in which the instance has missed no generation.
package assignment

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weirstream/weir/rebalance"
)

// Role is what an instance does for a task.
type Role uint8

// The roles, from the least work to the most.
const (
	None    Role = iota // has no copy of the task's state
	Dormant             // keeps a copy on disk
	Standby             // keeps a copy up to date
	Active              // runs the task, or is loading it
)

// Roles is an assignment by task. A task that it lacks has the role None.
type Roles map[rebalance.Task]Role

// RolesOf returns the roles that an assignment gives.
func RolesOf(a rebalance.Assignment) Roles {
	roles := Roles{}
	for _, id := range a.Keep {
		roles[id] = Dormant
	}
	for _, id := range slices.Concat(a.Standby, a.Warm) {
		roles[id] = Standby
	}
	for _, id := range a.Run {
		roles[id] = Active
	}
	return roles
}

// Transition tells the caller to stop a task if it runs, and to begin the work of the role To. From Active to Active,
// the task is loaded again.
type Transition struct {
	Task     rebalance.Task
	From, To Role
}

// Gains reports whether the task becomes the instance's own.
func (t Transition) Gains() bool { return t.To == Active && t.From != Active }

// phase is how far an Active task has come. Any other is stopped.
type phase uint8

const (
	stopped phase = iota
	loading
	running
)

type state struct {
	role   Role
	phase  phase
	gained bool // has not run since it became Active
}

// Machine holds the role and the phase of each task. Its transitions come in the order of their tasks.
type Machine struct {
	stateful func(segment string) bool
	tasks    map[rebalance.Task]*state
}

// New returns a Machine without tasks. A task whose segment is not stateful is only ever Active or None.
func New(stateful func(segment string) bool) *Machine {
	return &Machine{stateful: stateful, tasks: map[rebalance.Task]*state{}}
}

// Role returns a task's role.
func (m *Machine) Role(id rebalance.Task) Role {
	if s := m.tasks[id]; s != nil {
		return s.role
	}
	return None
}

// Found records a copy of state that was on disk at the start.
func (m *Machine) Found(id rebalance.Task) { m.tasks[id] = &state{role: Dormant} }

// Assign gives every task its new role. The caller must first commit or roll back the tasks that cease to be Active.
func (m *Machine) Assign(roles Roles) (transitions []Transition) {
	for id := range roles {
		if m.tasks[id] == nil {
			m.tasks[id] = &state{}
		}
	}
	for _, id := range m.sorted() {
		transitions = m.change(transitions, id, roles[id])
	}
	return transitions
}

// Fence demotes every Active task, after the group has gone on without the instance. That includes those that are
// loading, since a load that is under way may have read an offset that is now old.
func (m *Machine) Fence() (transitions []Transition) {
	for _, id := range m.sorted() {
		if m.tasks[id].role == Active {
			transitions = m.change(transitions, id, Standby)
		}
	}
	return transitions
}

func (m *Machine) change(transitions []Transition, id rebalance.Task, to Role) []Transition {
	if to != Active && !m.stateful(id.Segment) {
		to = None
	}
	s := m.tasks[id]
	if s.role == to {
		return transitions
	}
	transitions = append(transitions, Transition{id, s.role, to})
	*s = state{role: to}
	if to == Active {
		s.phase = loading
		s.gained = true
	}
	return transitions
}

// LoadEnded records that a task's load has returned. Unless Started or Reload follows, the task stays stopped.
func (m *Machine) LoadEnded(id rebalance.Task) { m.tasks[id].phase = stopped }

// Started records that a loaded task runs, and reports whether it is the first time since the task became Active.
func (m *Machine) Started(id rebalance.Task) (first bool) {
	s := m.tasks[id]
	first = s.gained
	s.phase = running
	s.gained = false
	return first
}

// RolledBack records that every running task has been stopped. Loads go on, since they read only what is committed.
func (m *Machine) RolledBack() {
	for _, s := range m.tasks {
		if s.phase == running {
			s.phase = stopped
		}
	}
}

// Reload has an Active task loaded again.
func (m *Machine) Reload(id rebalance.Task) Transition {
	m.tasks[id].phase = loading
	return Transition{id, Active, Active}
}

// Resume reloads every Active task that is stopped.
func (m *Machine) Resume() (transitions []Transition) {
	for _, id := range m.sorted() {
		if s := m.tasks[id]; s.role == Active && s.phase == stopped {
			transitions = append(transitions, m.Reload(id))
		}
	}
	return transitions
}

func (m *Machine) sorted() []rebalance.Task {
	return slices.SortedFunc(maps.Keys(m.tasks), func(a, b rebalance.Task) int {
		return cmp.Or(cmp.Compare(a.Segment, b.Segment), cmp.Compare(a.Partition, b.Partition))
	})
}
