package scale

import "time"

// An arrival is when a result was read, and when the newest input in it was sent, in epoch milliseconds.
type arrival struct {
	at, sent int64
	key      int32
}

// A timeline is one shard's arrivals, in the order of reading.
type timeline []arrival

// A window runs from one moment to another, in epoch milliseconds.
type window struct{ from, to int64 }

func milliseconds(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// longestGap returns the longest silence that overlaps the window. One that began earlier counts in full. One that
// outlasts the window counts only up to its end, since the rest is the next phase's doing.
func (line timeline) longestGap(w window) time.Duration {
	last := w.from
	longest := int64(0)
	for _, a := range line {
		if a.at > w.from {
			longest = max(longest, min(a.at, w.to)-last)
		}
		last = a.at
		if last >= w.to {
			break
		}
	}
	return milliseconds(max(longest, w.to-last))
}

// longestDelay returns the longest way from sending to reading, among the results read in the window. It shows a shard
// that gives results all the time but has fallen behind.
func (line timeline) longestDelay(w window) time.Duration {
	var longest int64
	for _, a := range line {
		if a.at > w.from && a.at <= w.to {
			longest = max(longest, a.at-a.sent)
		}
	}
	return milliseconds(longest)
}

// resumed returns how long after a moment the first result came for input sent after it. Results that were already on
// their way say nothing of who is working.
func (line timeline) resumed(moment int64) (time.Duration, bool) {
	for _, a := range line {
		if a.sent > moment {
			return milliseconds(a.at - moment), true
		}
	}
	return 0, false
}
