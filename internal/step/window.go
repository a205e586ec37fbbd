package step

import "time"

// Window describes tumbling windows, where Every equals Length, or hopping ones, where it is less.
type Window struct {
	// Length and Every are at least a millisecond.
	Length, Every time.Duration
	// Zone, unless nil, aligns the windows to a local clock.
	Zone *time.Location
}
