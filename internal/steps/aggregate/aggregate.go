// Package aggregate is the step that folds the records of a group, in a window or for good, into one result. It
// imports step, spec, expr, record, codec and window.
//
// Every function is a way to add one record to an empty accumulator and a way to merge two accumulators, and merging does not depend on
// order. So the sender can merge a batch's records before the shuffle, the receiver merges that into state with the
// same code, and the result is the same however the input was cut into batches and tasks. For the same reason an
// integer overflow, or a minimum over values of two types, is judged on the result and not on one record.
//
// Each kind of window has a window operator, which says how accumulators are laid out in state and when they become results.
// Over an updating stream the step has another sender and receiver, which rows.go describes.
package aggregate

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/window"
)

// maxCount bounds the records in a count window.
const maxCount = 1_000_000

var windowOptions = append(slices.Clone(window.Options),
	spec.Option{Name: "session", Type: spec.Duration, Doc: "the gap of inactivity that ends a session"},
	spec.Option{Name: "sliding", Type: spec.Duration, Doc: "how far back from each record its window reaches"},
	spec.Option{Name: "count", Type: spec.Int, Doc: "the number of records in a window, at most 1,000,000"},
)

var options = []spec.Option{
	step.ByOption,
	{Name: "fields", Type: spec.NamedExprs, Doc: "the fields of the result, each an expression over aggregate functions"},
	{Name: "window", Type: spec.Keys, Options: windowOptions, Doc: "without it, the aggregate runs indefinitely"},
	{Name: "emit", Type: spec.Enum, Values: []string{"final", "updates"}, Doc: "`final` with a window, and `updates` without one; tumbling and hopping windows allow both"},
	{Name: "ttl", Type: spec.Duration, Doc: "how long, in event time, an aggregate without a window keeps an inactive key"},
	{Name: "from_now", Type: spec.Names, Doc: "without a window, the fields that count only from the edit that added or changed them"},
}

// Kind declares the step.
var Kind = step.Kind{
	Name:    "aggregate",
	Doc:     "combines the records of each group into one result",
	Example: example,
	Notes:   notes,
	Type:    spec.Keys,
	Options: options,
	Parse:   parse,
}

type shape uint8

const (
	noWindow shape = iota
	tumblingWindow
	hoppingWindow
	sessionWindow
	slidingWindow
	countWindow
)

type aggregate struct {
	by         step.By
	start, end *record.Field
	outputs    []output
	calls      []call
	secrets    *expr.Secrets
	// keepsTypedKey says that the last of calls is the one that withTypedKey adds.
	keepsTypedKey bool

	shape   shape
	windows window.Windows // tumbling or hopping
	size    int64          // a session's gap or a sliding window's length in milliseconds, or a count window's records
	ttl     int64
	updates bool
	// retracts says that updates are emitted as retractions and insertions, and takesRows that the input is made of those.
	retracts, takesRows bool
}

func (a *aggregate) Traits() step.Traits {
	windowed := a.shape != noWindow
	t := step.Traits{
		Key: a.by.Exprs(), Reads: a.by.Exprs(), Sets: groupFields(a.by, a.start, a.end), Replaces: true, Copies: map[*record.Field]*expr.Expr{},
		Cost: 1200 + min(20*len(a.calls), 250), Definition: a.by.String(), Combines: a.shape != countWindow,
		CreatesRecords: true, Updates: a.updates, Timed: windowed || a.ttl > 0, Windowed: windowed,
	}
	t.Identity = groupFields(a.by, a.start, a.end)
	t.Instead = a.insteadOfRows()
	t.NeedsInserts = t.Instead != ""
	t.KeyIsIdentity = true
	t.PairsChanges = true
	t.Replays = !windowed // a closed window is no longer in state
	if a.ttl > 0 {
		t.Expiry = fmt.Sprintf("ttl of %d ms", a.ttl)
	}
	for _, by := range a.by {
		t.Copies[by.Field] = by.Expr
	}
	for _, c := range a.calls {
		if c.isCopy {
			continue
		}
		t.Reads = append(t.Reads, c.args...)
		if c.name == "sum" || c.name == "avg" {
			t.Sums = append(t.Sums, c.args...)
		}
		if slices.Contains([]string{"min", "max", "min_by", "max_by"}, c.name) {
			t.Orders = append(t.Orders, c.args[len(c.args)-1])
		}
	}
	t.Picks = map[*record.Field]*expr.Expr{}
	for _, out := range a.outputs {
		t.Sets = append(t.Sets, out.Field)
		t.Parts = append(t.Parts, out.part)
		if out.Expr.IsAggregateCall() && slices.Contains([]string{"first", "last", "min_by", "max_by"}, a.calls[out.from].name) {
			t.Picks[out.Field] = a.calls[out.from].args[0]
		}
	}
	switch a.shape {
	case tumblingWindow, hoppingWindow:
		t.Span = a.windows.Span()
		t.Definition = t.Definition + " in " + a.windows.String()
		// Updates take an open window as already emitted, and never see the panes that final hopping ones keep aside.
		if a.updates {
			t.Definition += " with updates"
		}
	case sessionWindow:
		t.Reach = a.size
		t.Span = a.size
		t.Definition = fmt.Sprintf("%s in sessions with a gap of %d ms", t.Definition, a.size)
	case slidingWindow:
		t.Reach = a.size
		t.Span = a.size
		t.Definition = fmt.Sprintf("%s in sliding windows of %d ms", t.Definition, a.size)
	case countWindow:
		t.Span = 1
		t.Definition = fmt.Sprintf("%s in windows of %d records", t.Definition, a.size)
	}
	if a.shape >= slidingWindow { // records are put in order one by one
		t.Cost = 1490
	}
	return t
}
