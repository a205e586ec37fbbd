package interval

import "time"

const (
	// commitsPerLimit places the first limit. It is low, since a batch that is too short is soon over and one too long is not.
	commitsPerLimit = 5
	// A limit need be no longer than so many commits, which then take a twenty-fifth of the time, or than such a part of
	// the backlog. Every shuffle adds a batch to a result's delay, so a long one would add much to a short backlog.
	enoughCommits, backlogParts = 25, 8
	// probeEvery batches, one tries a neighbour of the best limit, so that no bad measurement stands for good.
	probeEvery = 4
	// memory is about how many batches a limit's rate is the mean of.
	memory = 8
)

// ladder finds the limit that gets most done under a backlog. That is mostly the longest, but not where a record costs more
// in a larger batch. What it has learnt is kept from one backlog to the next.
type ladder struct {
	rungs    []rung // from the longest, each half the one before
	best, at int
	scored   int
}

type rung struct {
	limit   time.Duration
	rate    float64 // records a second
	batches int
}

func newLadder(least, most time.Duration) ladder {
	var l ladder
	for limit := most; limit > least; limit /= 2 {
		l.rungs = append(l.rungs, rung{limit: limit})
	}
	l.rungs = append(l.rungs, rung{limit: least})
	return l
}

// score takes in a batch that ran until the limit last given.
func (l *ladder) score(b Batch) {
	took := b.Work + b.Commit - b.Overlap
	if took <= 0 {
		return
	}
	r := &l.rungs[l.at]
	r.batches++
	r.rate += (float64(b.Records)/took.Seconds() - r.rate) / float64(min(r.batches, memory))
	l.scored++
	from := l.best
	for i := max(from-1, 0); i <= min(from+1, len(l.rungs)-1); i++ {
		if l.rungs[i].rate > l.rungs[l.best].rate*margin(i, l.best) {
			l.best = i
		}
	}
}

// margin is how much better than the best a rung must do. Rates are noisy, and a shorter limit is seldom truly better,
// so without one the best would wander down to where commits cost much.
func margin(rung, best int) float64 {
	if rung > best {
		return 1.1
	}
	return 1
}

// limit gives the next limit and its reason.
func (l *ladder) limit(commit, backlog time.Duration) (time.Duration, string) {
	if l.scored == 0 {
		for l.best = len(l.rungs) - 1; l.best > 0 && l.rungs[l.best].limit/commitsPerLimit < commit; {
			l.best--
		}
	}
	longer := max(l.best-1, 0)
	shorter := min(l.best+1, len(l.rungs)-1)
	switch turn := l.scored % (2 * probeEvery); {
	case l.scored == 0:
		l.at = l.best
	case l.rungs[longer].batches == 0:
		l.at = longer
	case turn == probeEvery:
		l.at = longer
	case turn == 0:
		l.at = shorter
	default:
		l.at = l.best
	}
	reason := "catching up"
	if l.at < l.best {
		reason = "catching up: trying longer batches"
	} else if l.at > l.best {
		reason = "catching up: trying shorter batches"
	}
	for enough := max(enoughCommits*commit, backlog/backlogParts); l.at+1 < len(l.rungs) && l.rungs[l.at+1].limit >= enough; l.at++ {
		reason = "catching up"
	}
	return l.rungs[l.at].limit, reason
}
