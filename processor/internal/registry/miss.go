package registry

import "time"

const (
	// lagAllowed is how long after a record was written the registry must still lack its schema. A registry of several
	// nodes answers "not found" from one that has yet to hear of a new schema.
	lagAllowed = 5 * time.Second
	// missLife is how long "not found" is believed before the registry is asked again.
	missLife = 10 * time.Second
)

// miss is the registry's word that it lacks an id, or something that the id's schema refers to.
type miss struct {
	err      error
	answers  int
	first    time.Time // when the first request was sent
	last     time.Time // when the latest request was sent
	answered time.Time
}

func (m miss) withAnswer(err error, asked, now time.Time) miss {
	if m.answers == 0 {
		m.first = asked
	}
	return miss{err: err, answers: m.answers + 1, first: m.first, last: asked, answered: now}
}

// confirmed reports whether the miss holds for records that were in their topic at since.
//
// The wait is counted from since, so all unknown ids in a backlog share one wait. An id that has itself been missing for
// that long needs only a fresh answer, so a producer that keeps using it delays its partition only once.
func (m miss) confirmed(since, now time.Time) bool {
	if m.answers < 2 || m.last.Before(since) || now.Sub(m.answered) > missLife {
		return false
	}
	return m.last.Sub(since) >= lagAllowed || m.last.Sub(m.first) >= lagAllowed
}

// listing is all the ids that the registry had at some time after asked.
type listing struct {
	ids      map[int32]bool
	asked    time.Time
	answered time.Time
}

// covers reports whether the listing has every schema of the records that were in their topic at since.
func (l listing) covers(since, now time.Time) bool {
	return l.asked.Sub(since) >= lagAllowed && now.Sub(l.answered) <= missLife
}

func (l listing) lacks(id int32, since, now time.Time) bool {
	return l.covers(since, now) && !l.ids[id]
}
