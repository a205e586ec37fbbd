// Package top is the step that ranks the records of each group. It imports step, spec, expr, record, codec, changed and
// window. The rest of this comment is about windows; see [current] for a top without them.
//
// A record counts in a run of windows: those that hold it, less those that it was late for. The records of a group
// with the same run make a bucket, and only a bucket's best n can ever be emitted, so the sender and the receiver both drop
// the rest. A bucket is a pane, but for records that are partly late, and a record is stored once however many windows
// hold it. When its first window closes a bucket can gain no more rows: it is sorted, and put on the group's board, from
// which each window reads its best n. When its last window has closed it is freed.
//
// Nothing is ever scanned. An index by rank would be simpler, but every window would wade through the rows that
// earlier ones had deleted from it.
package top

import (
	"fmt"

	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/window"
)

// maxN keeps the work on one bucket within what one call may do.
const maxN = 1000

var options = []spec.Option{
	step.ByOption,
	{Name: "window", Type: spec.Keys, Options: window.Options, Doc: "the tumbling or hopping windows to rank in; without it, the current best are kept up to date"},
	{Name: "n", Type: spec.Int, Required: true, Doc: "how many records of each group to emit, from 1 to 1000"},
	{Name: "highest", Type: spec.Exprs, Required: true, Doc: "the value to rank by; in a list, later values break ties"},
}

// Kind declares the step.
var Kind = step.Kind{
	Name:    "top",
	Doc:     "emits the records of each group that have the highest value",
	Type:    spec.Keys,
	Options: options,
	Parse:   parse,
	Example: "- id: largest\n  top: {by: shop, window: {tumbling: 1h}, n: 3, highest: amount}",
	Notes: "When a window closes, its top records are emitted in order, with their own fields, key and headers, and with a " +
		"`rank` field that starts at 1. Their time is the window's end minus 1 ms. In a tie, the earlier record ranks first. " +
		"To get the lowest numbers, negate them.\n\n" +
		"Mixed types rank, from lowest to highest, as null, false, true, numbers, text, lists and objects.\n\n" +
		"Windows and lateness work as in [`aggregate`](#aggregate). The state is `n` whole records per group and window. " +
		"Hopping windows share them, with `n` for each interval between two window bounds.\n\n" +
		"Without a window, the output is an updating stream with a row for each group and rank. A sink's default key is the list " +
		"of the `by` values and the rank, or the rank alone. Rows keep their own time. The state is `n` records per group, " +
		"or every row where the input is an updating stream.",
}

// top ranks in windows.
type top struct {
	ranking
	windows window.Windows
}

func (t *top) Traits() step.Traits {
	traits := t.traits()
	traits.Multiplies = t.windows.Overlap()
	traits.NeedsInserts = true
	traits.Instead = "leave out `window`, to rank the current rows"
	traits.Timed = true
	traits.Windowed = true
	traits.Span = t.windows.Span()
	traits.Definition = fmt.Sprintf("the %d highest %v %s in %s", t.n, t.highest, t.by, t.windows)
	return traits
}

// run is the numbers of the first and last window that a record counts in.
type run struct{ first, last int64 }

// calendar remembers the last pane, in which the next record most likely is too.
type calendar struct {
	windows           window.Windows
	pane              window.Pane
	firstEnd, lastEnd int64 // of the pane's windows
}

// open returns the windows that hold t and are open at a watermark, and reports whether there are any.
func (c *calendar) open(t, watermark int64) (_ run, ok bool) {
	if !c.pane.Holds(t) {
		c.pane = c.windows.Pane(t)
		c.firstEnd = c.windows.End(c.pane.First)
		c.lastEnd = c.windows.End(c.pane.Last)
	}
	if watermark < c.firstEnd {
		return run{c.pane.First, c.pane.Last}, true
	}
	return run{c.windows.FirstOpen(watermark), c.pane.Last}, watermark < c.lastEnd
}
