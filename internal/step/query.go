package step

import (
	"bytes"
	"math"

	"github.com/weirstream/weir/internal/record"
)

// Limits on the answer for one key. The row that passes MaxAnswerBytes is the last.
const (
	MaxAnswerRows  = 1000
	MaxAnswerBytes = 4 << 20
	// maxQueryWork is in entries or kilobytes. It is looked at between timers, each of which bounds its own work.
	maxQueryWork = 100_000
)

// Queryable is a Keyed step whose state can be asked for by key.
type Queryable interface {
	Keyed
	// Single reports whether a key has at most one row.
	Single() bool
	// Query shows what is held under q.Key, and nothing if that is nothing. An error means damaged data.
	Query(q *Query) error
}

// Answer is what a step holds for a key.
type Answer struct {
	Rows [][]byte // each is JSON
	// Truncated says that a limit has left rows out. Those that are there are whole and right.
	Truncated bool
	bytes     int
}

// Add takes a row if there is room.
func (a *Answer) Add(row []byte) {
	if a.full() {
		a.Truncated = true
		return
	}
	a.Rows = append(a.Rows, row)
	a.bytes = a.bytes + len(row)
}

func (a *Answer) full() bool { return len(a.Rows) >= MaxAnswerRows || a.bytes >= MaxAnswerBytes }

// Query is one question, and the means to answer it.
//
// A step answers with a Receiver of its own on State, whose writes are thrown away. So it can set the key's timers there
// and let them fire: an open window then goes through the very code that will close it, and cannot come out otherwise.
type Query struct {
	// Key is as Receive is given it.
	Key []byte
	// Env shows what is emitted or failed.
	Env   Env
	State State

	sandbox *sandbox
	answer  Answer
}

// Ask answers for one key from stored state. Of env it needs ID, Fields, FieldGenerations and Reads.
func Ask(s Queryable, env Env, stored Stored, key []byte) (Answer, error) {
	q := &Query{Key: key, sandbox: newSandbox(stored)}
	q.State = q.sandbox
	q.Env = Env{
		ID: env.ID, Fields: env.Fields, FieldGenerations: env.FieldGenerations, Reads: env.Reads,
		Outputs:  []Emit{func(r *record.Record) { q.Show(r) }},
		TurnOver: func() bool { return false },
		Fail:     func(r *record.Record, _ Reason, err error) { q.Show(r, Member{"$error", record.OfText(err.Error())}) },
	}
	err := s.Query(q)
	return q.answer, err
}

// Member is one of an object.
type Member struct {
	Name  string
	Value record.Value
}

// Show adds a result, with further members behind its own fields.
func (q *Query) Show(r *record.Record, more ...Member) {
	row := r.AppendJSON(nil)
	if len(more) > 0 {
		row = appendMembers(bytes.TrimRight(row[:bytes.LastIndexByte(row, '}')], " \t\r\n"), more)
	}
	q.answer.Add(row)
}

// Describe adds a row that tells of something that is held, and is no result.
func (q *Query) Describe(members ...Member) { q.answer.Add(appendMembers([]byte{'{'}, members)) }

func appendMembers(open []byte, members []Member) []byte {
	for _, m := range members {
		if open[len(open)-1] != '{' {
			open = append(open, ',')
		}
		open = m.Value.AppendJSON(append(record.OfText(m.Name).AppendJSON(open), ':'))
	}
	return append(open, '}')
}

// Each visits the entries whose keys are Key, a tag and a name, until visit returns false or a limit is reached. It
// reports whether it got through them. visit may not scan.
func (q *Query) Each(tag byte, visit func(name, value []byte) bool) (all bool) {
	prefix := append(bytes.Clone(q.Key), tag)
	all = true
	limit := q.sandbox.work + maxQueryWork/4 // so that there is work left for what has been found
	q.State.Scan(prefix, nil, func(key, value []byte) bool {
		if q.answer.full() || q.sandbox.work > limit {
			all = false
			q.answer.Truncated = true
		}
		all = all && visit(key[len(prefix):], value)
		return all
	})
	return all
}

// EachTimer visits, for each deadline after Now, the stored timers from a key through those that start with Key. It returns
// the deadline up to which it has visited all. That takes a seek for each deadline that the shard has.
func (q *Query) EachTimer(from []byte, visit func(deadline int64, key, value []byte)) (until int64) {
	s := q.sandbox
	limit := s.work + maxQueryWork/4
	deadline := int64(Now + 1)
	for s.work <= limit {
		stopped := false
		s.stored.ScanTimers(deadline, from, func(at int64, key, value []byte) bool {
			s.count(key, value)
			deadline = at
			isPast := bytes.Compare(key, q.Key) > 0 && !bytes.HasPrefix(key, q.Key)
			stopped = isPast || bytes.Compare(key, from) < 0 || s.work > limit
			if isPast {
				deadline++
			} else if !stopped {
				visit(at, key, value)
			}
			return !stopped
		})
		if !stopped {
			return math.MaxInt64
		}
	}
	q.answer.Truncated = true
	return deadline - 1
}

// More reports whether the limits allow more work. If they do not, the answer is marked as truncated.
func (q *Query) More() bool {
	more := q.sandbox.work < maxQueryWork && (!q.answer.Truncated || !q.answer.full())
	q.answer.Truncated = q.answer.Truncated || !more
	return more
}

// Play fires the timers that have been set in State, as if time passed until a deadline and no row came.
func (q *Query) Play(until int64, fire func(deadline int64, key []byte) error) error {
	for s := q.sandbox; ; {
		t, ok := s.timers.DeleteMin()
		if !ok || t.deadline > until || !q.More() {
			return nil
		}
		s.watermark = max(s.watermark, t.deadline)
		s.firing = t
		if err := fire(t.deadline, t.key); err != nil {
			return err
		}
	}
}
