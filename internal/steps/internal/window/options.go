// Package window reads tumbling and hopping windows from a file, and does their arithmetic.
package window

import (
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

// MaxHops bounds the number of windows that hold one time.
const MaxHops = 10_000

// Options declares the keys that Parse reads. A step may declare further kinds of window beside them.
var Options = []spec.Option{
	{Name: "tumbling", Type: spec.Duration, Doc: "the length of consecutive windows"},
	{Name: "hopping", Type: spec.Duration, Doc: "the length of overlapping windows"},
	{Name: "every", Type: spec.Duration, Doc: "the time between the starts of hopping windows"},
	{Name: "zone", Type: spec.Text, Doc: "aligns tumbling and hopping windows to a time zone, such as Europe/Berlin or +05:30"},
}

// Notes is what the reference says of these windows, in Markdown.
const Notes = "A tumbling or hopping window includes its start and excludes its end. With `zone`, windows start by the local " +
	"clock, so a day can have 23 or 25 hours. If the clocks change by a whole number of hops, windows keep their length, " +
	"so a repeated hour is two one-hour windows."

// Parse reads the keys of Options from m, and reports what is wrong through it. given says that m has `tumbling` or
// `hopping`; that it has no kind of window at all, or one of the caller's too, is for the caller to report. What
// is returned can be given to New even after an error.
func Parse(m spec.Mapping) (w step.Window, given bool) {
	w = step.Window{Length: time.Millisecond, Every: time.Millisecond}
	switch {
	case m.Has("tumbling") && m.Has("hopping"):
		m.Key("hopping").Errorf("a window is of one kind; remove `tumbling` or `hopping`")
	case m.Has("hopping"):
		parseHopping(&w, m)
	case m.Has("every") && (m.Sound || m.Has("tumbling")):
		m.Key("every").Errorf("`every` is for hopping windows; write {hopping: LENGTH, every: STEP}, or remove it")
	case m.Has("tumbling"):
		if length, ok := spec.ReadPositiveDuration(m.Get("tumbling")); ok {
			w.Length = length
			w.Every = length
		}
	}
	given = m.Has("tumbling") || m.Has("hopping")
	if given {
		w.Zone = parseZone(m.Get("zone"))
	} else if m.Has("zone") && m.Sound {
		m.Key("zone").Errorf("`zone` is for tumbling and hopping windows, since no other is aligned to a clock; remove it")
	}
	return w, given
}

func parseHopping(w *step.Window, m spec.Mapping) {
	if !m.Has("every") && m.Sound {
		m.Key("hopping").Errorf("a hopping window needs `every`; add the time from one window's start to the next, as in {hopping: 1h, every: 10m}")
	}
	length, hasLength := spec.ReadPositiveDuration(m.Get("hopping"))
	every, hasEvery := spec.ReadPositiveDuration(m.Get("every"))
	switch {
	case !hasLength || !hasEvery:
	case every > length:
		m.Get("every").Errorf("`every` is longer than the window, so the records between windows would be lost; shorten it, or swap the two")
	case length.Milliseconds() > every.Milliseconds()*MaxHops:
		m.Get("every").Errorf("each record would be in %d windows, and the limit is %d; lengthen `every`, or shorten the window",
			(length+every-time.Millisecond)/every, MaxHops)
	default:
		w.Length = length
		w.Every = every
	}
}

func parseZone(n spec.Node) *time.Location {
	name, ok := spec.ReadText(n)
	if !ok {
		return nil
	}
	zone, err := record.Zone(name)
	if err != nil {
		n.Errorf("%v", err)
		return nil
	}
	return zone
}

// New returns the windows that w describes.
func New(w step.Window) Windows {
	windows := Windows{length: w.Length.Milliseconds(), every: w.Every.Milliseconds()}
	if w.Zone != nil {
		windows.clock = newClock(w.Zone, windows.every)
	}
	return windows
}

// String describes the windows, for Traits.Definition.
func (w Windows) String() string {
	text := fmt.Sprintf("tumbling windows of %d ms", w.length)
	if w.Overlap() {
		text = fmt.Sprintf("hopping windows of %d ms every %d ms", w.length, w.every)
	}
	if w.clock != nil {
		text += " in " + w.clock.zone.String()
	}
	return text
}
