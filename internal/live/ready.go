package live

import "time"

// loadGrace is how long an instance that has been ready may load a task and stay so. A handoff takes less.
const loadGrace = 3 * time.Second

// Standing is what readiness depends on.
type Standing struct {
	Leaving, LoadingTable bool
	// Member says that the group has admitted the instance, and has not gone on without it since.
	Member bool
	// Stalled says that the group runs none of the instance's sources.
	Stalled bool
	// Unsettled says that the group is between the two rounds of a handoff.
	Unsettled bool
	// Warming says that it is to take over a task once it has caught up, Loading that a task which it owns does not
	// run, and Untried that one which runs has yet to commit.
	Warming, Loading, Untried bool
}

// Readiness judges whether an instance is ready. The zero value is that of a new one.
//
// A new instance is ready only once it does its whole share, so that a rolling deploy stops no other before then. From
// there on it stays ready through handoffs: they involve all instances at once, and would leave a service with none.
type Readiness struct {
	settled bool
	loading time.Time // since when it has been, without a break
}

// Judge returns why the instance is not ready, or "".
func (r *Readiness) Judge(s Standing, now time.Time) Hindrance {
	if !s.Loading {
		r.loading = time.Time{}
	} else if r.loading.IsZero() {
		r.loading = now
	}
	switch {
	case s.Leaving:
		return Leaving
	case !s.Member:
		r.settled = false
		return Joining
	case s.Stalled:
		return Stalled
	case s.Loading && (!r.settled || now.Sub(r.loading) >= loadGrace):
		return Restoring
	case s.LoadingTable:
		return LoadingTable
	case r.settled:
		return ""
	case s.Warming:
		return WarmingUp
	case s.Unsettled || s.Untried:
		return Joining
	}
	r.settled = true
	return ""
}
