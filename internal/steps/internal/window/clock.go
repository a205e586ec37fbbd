package window

import "time"

const (
	day = 24 * 60 * 60 * 1000
	// maxShift exceeds the difference between any two offsets that one zone has had.
	maxShift = 26 * 60 * 60 * 1000
)

// clock is the local clock on which windows are laid out. A nil clock shows UTC.
//
// It differs from the one on the wall in two ways. When set back, it stands still until the wall has caught up, so that
// a day whose midnight comes twice is one window. And of a change of offset it ignores any whole number of hops, which
// would move no window's start off the grid. So it never jumps by as much as a hop: no window is empty, no two share a
// bound, and the minutes of a repeated hour do not pile up in one window.
type clock struct {
	zone     *time.Location
	standard int64 // the offset from which changes are measured
	every    int64
}

func newClock(zone *time.Location, every int64) *clock {
	// A year that is past, since the numbers of windows are stored and must not depend on when weir starts.
	_, january := time.Date(2024, time.January, 15, 0, 0, 0, 0, zone).Zone()
	_, july := time.Date(2024, time.July, 15, 0, 0, 0, 0, zone).Zone()
	return &clock{zone: zone, standard: int64(min(january, july)) * 1000, every: every}
}

// period returns the clock's offset at t, and a later time until which that holds.
func (c *clock) period(t int64) (offset, until int64) {
	local := time.UnixMilli(t).In(c.zone)
	_, seconds := local.Zone()
	shift := int64(seconds)*1000 - c.standard
	offset = c.standard + shift - floorDiv(shift+(c.every-1)/2, c.every)*c.every
	_, end := local.ZoneBounds()
	until = end.UnixMilli()
	switch {
	case end.IsZero():
		return offset, 2 * far
	case until <= t: // package time ends a leap year's last period a day early
		return offset, until + day
	}
	return offset, until
}

// reading returns the most that the clock has shown up to t.
func (c *clock) reading(t int64) int64 {
	t = min(max(t, -far), far)
	if c == nil {
		return t
	}
	most := int64(-2 * far)
	for from := t - min(c.every, maxShift); from <= t; {
		offset, until := c.period(from)
		most = max(most, min(until-1, t)+offset)
		from = until
	}
	return most
}

// reaches returns the first time at which the clock shows reading or more.
func (c *clock) reaches(reading int64) int64 {
	if c == nil {
		return reading
	}
	for from := reading - c.standard - min(c.every, maxShift); ; {
		offset, until := c.period(from)
		if t := max(from, reading-offset); t < until {
			return t
		}
		from = until
	}
}
