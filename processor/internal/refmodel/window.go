package refmodel

import (
	"fmt"
	"slices"
	"time"
)

// window is the zero value for a running aggregate.
type window struct {
	kind        string
	size, every int64 // for a count window, size is in rows
	zone        *time.Location
}

// pane is one window of one key.
type pane struct {
	start, end int64
	time       int64 // of its result
	due        int64
	members    []member
}

// member is a row that a window took, with what the step read from it.
type member struct {
	row
	by      object
	samples map[*call]sample
	score   []any
}

// window returns one of the kinds. No bound of a zoned one falls in the hour that a change of the clocks skips or repeats.
func (g *generator) window(kinds ...string) window {
	const hour = int64(time.Hour / time.Millisecond)
	w := window{kind: pick(g, slices.DeleteFunc(kinds, unwanted)...), size: g.scale * pick[int64](g, 100, 100, 250, 250, 1000, 3000)}
	switch w.kind {
	case "tumbling":
		w.every = w.size
	case "hopping":
		both := pick(g, [2]int64{100, 50}, [2]int64{200, 100}, [2]int64{250, 100}, [2]int64{300, 50}, [2]int64{1000, 250})
		w.size = g.scale * both[0]
		w.every = g.scale * both[1]
	case "session":
		w.size = g.scale * pick[int64](g, 50, 100, 150, 400)
	case "sliding":
		w.size = g.scale * pick[int64](g, 50, 100, 250, 1000)
	case "count":
		w.size = pick[int64](g, 1, 2, 3, 7)
	case "running":
		w.size = 0
	}
	if w.fixed() && g.zone != nil && !unwanted("zoned") && !g.oneIn(5) {
		w.zone, w.every = g.zone, hour*pick[int64](g, 6, 6, 12, 24)
		w.size = w.every
		if w.kind == "hopping" {
			w.size *= pick[int64](g, 2, 4)
		}
	}
	return w
}

func (w window) fixed() bool { return w.every > 0 }

func (w window) name() string {
	if w.zone != nil {
		return "zoned"
	}
	return w.kind
}

func (w window) yaml() string {
	options := fmt.Sprintf("%s: %dms", w.kind, w.size)
	switch w.kind {
	case "count":
		options = fmt.Sprint("count: ", w.size)
	case "hopping":
		options += fmt.Sprintf(", every: %dms", w.every)
	}
	if w.zone != nil {
		options += ", zone: " + w.zone.String()
	}
	return "{" + options + "}"
}

// open returns the bounds of the fixed windows that hold a row and for which it is in time.
func (w window) open(r row) (all [][2]int64) {
	wall, instant := r.time, func(wall int64) int64 { return wall }
	if w.zone != nil {
		_, offset := time.UnixMilli(r.time).In(w.zone).Zone()
		wall += int64(offset) * 1000
		instant = func(wall int64) int64 {
			t := time.UnixMilli(wall).UTC()
			return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), 0, 0, 0, w.zone).UnixMilli()
		}
	}
	for start := wall - wall%w.every; start+w.size > wall; start -= w.every {
		if end := instant(start + w.size); r.watermark < end {
			all = append(all, [2]int64{instant(start), end})
		}
	}
	return all
}

func (w window) late(r row) bool {
	if w.fixed() {
		return len(w.open(r)) == 0
	}
	return w.kind != "running" && r.watermark > r.time
}

// cut takes the members of one key, in event-time order.
func (w window) cut(all []member) (panes []pane) {
	last := func(members []member) int64 { return members[len(members)-1].time }
	switch w.kind {
	case "running":
		return []pane{{members: all}}
	case "session":
		for i, m := range all {
			if i == 0 || m.time-all[i-1].time >= w.size {
				panes = append(panes, pane{start: m.time})
			}
			p := &panes[len(panes)-1]
			p.end, p.time, p.due, p.members = m.time+w.size, m.time+w.size-1, m.time+w.size, append(p.members, m)
		}
	case "sliding":
		for _, t := range slices.Compact(each(all, func(m member) int64 { return m.time })) {
			inside := slices.DeleteFunc(slices.Clone(all), func(m member) bool { return m.time <= t-w.size || m.time > t })
			panes = append(panes, pane{t - w.size, t, t, t + 1, inside})
		}
	case "count":
		for some := range slices.Chunk(all, int(w.size)) {
			if len(some) == int(w.size) {
				panes = append(panes, pane{some[0].time, last(some), last(some), last(some) + 1, some})
			}
		}
	default:
		inside := map[[2]int64][]member{}
		for _, m := range all {
			for _, bounds := range w.open(m.row) {
				inside[bounds] = append(inside[bounds], m)
			}
		}
		for bounds, members := range inside {
			panes = append(panes, pane{bounds[0], bounds[1], bounds[1] - 1, bounds[1], members})
		}
	}
	return panes
}

// gather returns, for each key, the rows that are in time and can be read, in event-time order.
func gather(in []row, late func(row) bool, read func(row) (member, error), fail failer) map[string][]member {
	keys := map[string][]member{}
	for _, r := range inEventTime(in) {
		switch m, err := read(r); {
		case r.tombstone:
		case late(r):
			fail(r, "late")
		case err != nil:
			fail(r, "eval")
		default:
			keys[identity(m.by)] = append(keys[identity(m.by)], m)
		}
	}
	return keys
}

func inEventTime(rows []row) []row {
	return slices.SortedStableFunc(slices.Values(rows), byEventTime)
}

// resultOf starts the result of a group.
func resultOf(step string, by object) row {
	r := row{fields: by, origin: step, result: true, place: by.values()}
	if len(by) == 1 {
		r.key = keyOf(r.place[0])
	} else if len(by) > 1 {
		r.key = keyOf(r.place)
	}
	return r
}
