package interval

import "time"

// Settings are the bounds and constants of a Controller.
type Settings struct {
	// Min and Max bound the interval. Where they are equal, it is fixed.
	Min, Max time.Duration
	// Utilization, rho in the manual, is the share of an interval that its batch should take. Shrink, e, is the factor
	// that shortens one after a batch that kept up.
	Utilization, Shrink float64
	// Growth, k, is the base of the warm-up's steps. Backoff, r, is the share that is taken off after an overshoot.
	Growth, Backoff float64
}

// Batch is what was measured of one transaction.
type Batch struct {
	// Span is the time over which its input was gathered: from the end of the gathering before it to its own. That holds
	// the commit before it, and any time in which there was no input at all.
	Span time.Duration
	// Work is the wall time in which tasks had turns, and Commit that from the end of the gathering until it was committed.
	Work, Commit time.Duration
	// Overlap is the part of Commit in which tasks had turns for the next batch. It is counted in that batch's Work.
	Overlap time.Duration
	// Demand is Work, scaled by the records that arrived over those that were processed.
	Demand time.Duration
	// Backlog is the Work that the input which is left would take.
	Backlog time.Duration
	// Records counts the input that was processed.
	Records int64
	// Cut says that something else ended it before its time: a limit on bytes or memory, a rebalance, or a task's start.
	Cut bool
}

// Decision is how the next batch is to be gathered.
type Decision struct {
	// Interval is the time from the end of one gathering to the end of the next.
	Interval time.Duration
	// Limit is at least Interval. Until then the batch goes on for as long as there is input that waits.
	Limit time.Duration
	// Phase is "fixed", "warm-up", "steady" or "backlog", and Reason a few words on the rule that was applied.
	Phase, Reason string
}
