package aggregate

import (
	"strings"

	"github.com/weirstream/weir/internal/step"
)

// ofRows is an aggregate without a window over insertions and retractions. Its result is always what a batch over the
// live rows would give.
//
// A function has two ways to take a row back, and its retractingForm says which it uses. Counts and sums subtract. All
// else goes in a bag, which keeps a count for each value. Both are sums of weights, so a sender nets a batch's rows
// into one delta for each group.
type ofRows struct{ *aggregate }

// Traits has the calls in the definition, since a call that was added later would be given the retractions of rows that
// it never saw. So rows and state know a call by its index.
func (a ofRows) Traits() step.Traits {
	t := a.aggregate.Traits()
	texts := make([]string, len(a.calls))
	for i := range a.calls {
		texts[i] = a.calls[i].text
	}
	t.Layout = t.Definition + " over retractions"
	t.Definition += " over retractions, with [" + strings.Join(texts, ", ") + "]"
	t.Parts = nil
	return t
}

// CheckParts implements step.PartsChecker.
func (ofRows) CheckParts(map[string]int) error { return nil }

// prepared returns a copy of the aggregate with all the calls that its operators need.
func (a ofRows) prepared(env step.Env) *aggregate {
	b := a.identified(env).withTypedKey(env)
	for i := range b.calls {
		b.calls[i].id = [idBytes]byte{byte(i >> 24), byte(i >> 16), byte(i >> 8), byte(i)} // a note outlasts a field's name
	}
	return b
}

// insteadOfRows returns what to write where the aggregate has no meaning over an updating stream, and otherwise nothing.
func (a *aggregate) insteadOfRows() string {
	switch {
	case a.shape != noWindow:
		return "remove `window` and put the period in `by`, as in {day: date_trunc(\"day\", created_at)}"
	case a.ttl > 0:
		return "remove `ttl`, since a group is deleted with its last row"
	}
	for i := range a.outputs {
		if a.outputs[i].fromNow {
			return "remove `from_now`, since every field covers all the live rows"
		}
	}
	return ""
}
