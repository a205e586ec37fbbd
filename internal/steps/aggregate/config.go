package aggregate

import (
	"time"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/window"
)

// Config describes an aggregate.
type Config struct {
	By     step.By
	Fields []Field

	// At most one of these four kinds of window is set. With none, the aggregate is a running one.
	Window           *step.Window
	Session, Sliding time.Duration
	Count            int // at most maxCount
	// Start and End are the fields that are set to a window's bounds. They are nil for a running aggregate.
	Start, End *record.Field

	// Updates says that each change of a result is emitted. It is true for a running aggregate, and may be for Window.
	Updates bool
	// TTL, unless zero, is how long a running aggregate keeps a group that gets no records.
	TTL time.Duration
	// Secrets are those that the expressions were compiled with.
	Secrets *expr.Secrets
}

// Field is a field of the result. Outside Calls, its expression reads only By, Start, End and earlier fields.
type Field struct {
	step.Assignment
	// Calls are the calls of aggregate functions in the expression, each with as many arguments as it takes.
	Calls []expr.Call
	// FromNow lets the field be added to a running aggregate that has state, and count only from then on.
	FromNow bool
}

// IsFunction reports whether there is an aggregate function of that name.
func IsFunction(name string) bool { return functions[name] != nil }

// New returns the step that c describes.
func New(c Config) step.Step {
	a := &aggregate{by: c.By, start: c.Start, end: c.End, updates: c.Updates, ttl: c.TTL.Milliseconds(), secrets: c.Secrets}
	switch {
	case c.Window != nil:
		a.windows = window.New(*c.Window)
		a.shape = tumblingWindow
		if a.windows.Overlap() {
			a.shape = hoppingWindow
		}
	case c.Session > 0:
		a.shape = sessionWindow
		a.size = c.Session.Milliseconds()
	case c.Sliding > 0:
		a.shape = slidingWindow
		a.size = c.Sliding.Milliseconds()
	case c.Count > 0:
		a.shape = countWindow
		a.size = int64(c.Count)
	}
	for _, field := range c.Fields {
		a.addOutput(output{Assignment: field.Assignment, fromNow: field.FromNow}, field.Calls)
	}
	return a
}
