package twin

import (
	"fmt"
	"slices"
)

// aggregate is a running aggregate where window is zero.
type aggregate struct {
	id      string
	by      []assignment
	window  int64
	updates bool
	fields  []measure
}

// group is the rows of one key and window, as the arguments that they give each call of each field.
type group struct {
	by          object
	start, last int64
	samples     map[*call][]sample
}

func makeAggregate(g *generator, in stream) *step {
	a := &aggregate{id: g.id, by: g.grouping(in), window: pick[int64](g, 0, 0, 100, 100, 250, 250, 1000, 3000)}
	a.updates = a.window == 0 || g.oneIn(6)
	out := stream{fields: namesOf(a.by), roots: []string{a.id}, keys: namesOf(a.by), exploded: in.exploded, aggregated: true}
	yaml := ""
	if len(a.by) > 0 {
		yaml = "\n      by: " + mapping(a.by)
	}
	if a.window > 0 {
		yaml += fmt.Sprintf("\n      window: {tumbling: %dms}", a.window)
		out = out.adding(names[instant]...)
	}
	if a.updates {
		yaml += "\n      emit: updates"
		out.updating, out.identity = true, out.fields
	}
	yaml += "\n      fields:"
	for want := 1 + g.IntN(5); want > 0 || len(a.fields) == 0; want-- {
		if m := g.measure(in, a.updates); !slices.Contains(out.fields, m.name) {
			yaml += fmt.Sprintf("\n        %s: '%s'", m.name, m.text)
			a.fields, out = append(a.fields, m), out.adding(m.name)
		}
	}
	return &step{yaml: yaml, outputs: []stream{out}, run: a.run, features: a.features(in)}
}

// grouping leans to the key that the stream already has, since that decides whether there is a shuffle.
func (g *generator) grouping(in stream) (by []assignment) {
	wanted := in.keys
	switch n := g.IntN(10); {
	case g.bulky && n < 7 && !in.aggregated:
		wanted = []string{"u"}
	case n == 0:
		return nil
	case n < 3:
		return g.assignments(in, 2, mixed, text, number)
	case n < 6 || len(wanted) == 0:
		wanted = pick(g, []string{"k"}, []string{"k"}, []string{"j"}, []string{"s"}, []string{"k", "s"}, []string{"s", "k"})
	}
	for _, name := range wanted {
		if slices.Contains(in.fields, name) {
			by = append(by, assignment{name, read(name)})
		}
	}
	return by
}

func (a *aggregate) features(in stream) (all []string) {
	same := len(a.by) > 0 && slices.Equal(in.keys, each(a.by, func(by assignment) string { return by.text }))
	for feature, has := range map[string]bool{
		"running": a.window == 0, "final windows": !a.updates, "updated windows": a.updates && a.window > 0,
		"chain with the same by": in.aggregated && a.window > 0 && same, "chain with another by": in.aggregated && a.window > 0 && !same,
		"keyed_by": !in.aggregated && same, "aggregated diamond": in.repeats,
	} {
		if has {
			all = append(all, feature)
		}
	}
	for _, m := range a.fields {
		all = append(all, m.calls[0].function+"()")
	}
	return all
}

func (a *aggregate) run(in []row, fail failer) [][]row {
	in = slices.Clone(in)
	slices.SortStableFunc(in, byEventTime)
	groups := map[string]*group{}
	for _, r := range in {
		var start int64
		if a.window > 0 {
			start = r.time - r.time%a.window
		}
		by, samples, err := a.read(r)
		switch {
		case r.tombstone:
		case a.window > 0 && r.watermark >= start+a.window:
			fail(r, "late")
		case err != nil:
			fail(r, "eval")
		default:
			name := fmt.Sprint(spell(by), start)
			if groups[name] == nil {
				groups[name] = &group{by: by, start: start, samples: map[*call][]sample{}}
			}
			groups[name].last = r.time
			for c, s := range samples {
				groups[name].samples[c] = append(groups[name].samples[c], s)
			}
		}
	}
	var out []row
	for _, group := range groups {
		if r, ok := a.result(group); ok {
			out = append(out, r)
		} else {
			fail(r, "eval")
		}
	}
	return [][]row{out}
}

func (a *aggregate) read(r row) (object, map[*call]sample, error) {
	samples := map[*call]sample{}
	for _, m := range a.fields {
		for _, c := range m.calls {
			s, err := c.read(r)
			if err != nil {
				return nil, nil, err
			}
			if !slices.Contains(s, nil) {
				samples[c] = s
			}
		}
	}
	by, err := assign(nil, a.by, r)
	return by, samples, err
}

// result leaves out any field that fails.
func (a *aggregate) result(of *group) (r row, ok bool) {
	r = row{fields: of.by, time: of.last, origin: a.id, place: each(of.by, func(f field) any { return f.value })}
	if len(r.place) == 1 {
		r.key = keyOf(r.place[0])
	} else if len(r.place) > 1 {
		r.key = keyOf(r.place)
	}
	if a.window > 0 {
		r.due = of.start + a.window
		r.fields = r.fields.with("window_start", float64(of.start)).with("window_end", float64(r.due))
	}
	if !a.updates {
		r.time = r.due - 1
	}
	ok = true
	for _, m := range a.fields {
		if v, err := m.result(of.samples); err == nil {
			r.fields = r.fields.with(m.name, v)
		} else {
			ok = false
		}
	}
	return r, ok
}
