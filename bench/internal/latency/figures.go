package latency

import (
	"math"
	"slices"
	"time"
)

// spread is a median and a 99th percentile, in milliseconds.
type spread struct{ p50, p99 float64 }

// spreadOf sorts the times, of which there must be some, and goes by nearest rank.
func spreadOf(times []time.Duration) spread {
	slices.Sort(times)
	at := func(percent int) float64 { return times[(len(times)*percent+99)/100-1].Seconds() * 1000 }
	return spread{at(50), at(99)}
}

// latency is that of records first to end-1.
func (o outcome) latency(first, end int) spread {
	times := make([]time.Duration, end-first)
	for i := range times {
		times[i] = o.seen[first+i] - o.due[first+i]
	}
	return spreadOf(times)
}

// throughput returns how many of a phase's records a second got their results.
//
// Results come in steps, one for each commit, so a count over a few seconds would be out by up to a whole batch. This
// is the least-squares slope of that staircase, without an eighth of its time at each end, where the steps are shared
// with other phases. With too few steps for that, it is the records over the time to their last result.
func (o outcome) throughput(p phase) float64 {
	seen := slices.Sorted(slices.Values(o.seen[p.first:p.end]))
	first := seen[0]
	last := seen[len(seen)-1]
	from, _ := slices.BinarySearch(seen, first+(last-first)/8)
	to, _ := slices.BinarySearch(seen, last-(last-first)/8)
	if from == to || seen[to-1]-seen[from] < (last-first)/3 {
		return float64(len(seen)) / (last - p.begins).Seconds()
	}
	seen = seen[from:to]
	var mean, covariance, variance float64
	for _, at := range seen {
		mean += at.Seconds() / float64(len(seen))
	}
	for rank, at := range seen {
		covariance += (at.Seconds() - mean) * (float64(rank) - float64(len(seen)-1)/2)
		variance += math.Pow(at.Seconds()-mean, 2)
	}
	return covariance / variance
}

// pace returns how many of a phase's records a second got their results in the last three quarters of it.
func (o outcome) pace(p phase) float64 {
	n := 0
	for _, at := range o.seen[p.first:p.end] {
		if at >= p.begins+p.length/4 && at < p.begins+p.length {
			n++
		}
	}
	return float64(n) / (p.length * 3 / 4).Seconds()
}

// transactions returns how many a second were committed during a phase.
func (o outcome) transactions(p phase) float64 {
	n := 0
	for _, b := range o.batches {
		if at := b.Time.Sub(o.origin); at >= p.begins && at < p.begins+p.length {
			n++
		}
	}
	return float64(n) / p.length.Seconds()
}
