package refmodel

import (
	"fmt"
	"slices"
)

type aggregate struct {
	id      string
	by      []assignment
	window  window
	updates bool
	fields  []measure
	lag     int64
}

func makeAggregate(g *generator, in stream) *step {
	a := &aggregate{id: g.id, by: g.grouping(in), lag: in.lag}
	a.window = g.window("running", "tumbling", "tumbling", "hopping", "hopping", "session", "sliding", "count")
	if a.window.kind == "count" && in.repeats {
		return nil
	}
	a.updates = a.window.kind == "running" || a.window.fixed() && g.oneIn(4)
	if a.updates {
		a.by = withOneType(a.by)
	}
	out := stream{fields: namesOf(a.by), exploded: in.exploded, lag: in.lag}.results(a.id)
	out.keys = out.fields
	out.aggregated = true
	out.repeats = a.window.kind == "count" // two windows of a key can end at one time
	yaml := ""
	if len(a.by) > 0 {
		yaml = "\n      by: " + mapping(a.by)
	}
	if a.window.kind != "running" {
		yaml += "\n      window: " + a.window.yaml()
		out = out.adding(names[instant]...)
	}
	if a.updates {
		yaml += "\n      emit: updates"
		out.updating = true
		out.identity = out.fields
	}
	yaml += "\n      fields:"
	for want := 1 + g.IntN(5); want > 0 || len(a.fields) == 0; want-- {
		if m := g.measure(in, a.updates); !slices.Contains(out.fields, m.name) {
			yaml += fmt.Sprintf("\n        %s: '%s'", m.name, m.text)
			a.fields, out = append(a.fields, m), out.adding(m.name)
		}
	}
	return &step{yaml: yaml, outputs: []stream{out}, run: a.run, label: a.window.name(), features: a.features(in)}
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

// withOneType turns the text "7" into a number, for a step whose group has the types of whichever record arrives first
// or last.
func withOneType(by []assignment) []assignment {
	return each(by, func(part assignment) assignment {
		if sortOf(part.name) != text {
			part.expr = either(binary(part.expr, "==", literal(7.0)), literal(7.0), part.expr)
		}
		return part
	})
}

func (a *aggregate) features(in stream) (all []string) {
	same := len(a.by) > 0 && slices.Equal(in.keys, each(a.by, func(by assignment) string { return by.text }))
	for feature, has := range map[string]bool{
		a.window.name(): true, "updated " + a.window.kind: a.updates,
		"chain with the same by": in.aggregated && !a.updates && same, "chain with another by": in.aggregated && !a.updates && !same,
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
	var out []row
	for _, members := range gather(in, a.window.late, a.read, fail) {
		for _, p := range a.window.cut(members) {
			if r, ok := a.result(p); ok {
				out = append(out, r)
			} else {
				fail(r, "eval")
			}
		}
	}
	return [][]row{inEventTime(out)}
}

func (a *aggregate) read(r row) (m member, err error) {
	m = member{row: r, samples: map[*call]sample{}}
	for _, field := range a.fields {
		for _, c := range field.calls {
			m.samples[c], err = c.read(r)
			if err != nil {
				return m, err
			}
		}
	}
	m.by, err = assign(nil, a.by, r)
	return m, err
}

// result leaves out any field that fails.
func (a *aggregate) result(p pane) (r row, ok bool) {
	textFirst := func(a, b member) int { return slices.CompareFunc(a.by.values(), b.by.values(), order) }
	r = resultOf(a.id, slices.MaxFunc(p.members, textFirst).by)
	r.update = a.updates
	r.time = p.time
	r.due = p.due + a.lag
	if a.updates {
		r.time = p.members[len(p.members)-1].time
	}
	if a.window.kind == "count" {
		r.finer = p.members[len(p.members)-1].finer
	}
	if a.window.kind != "running" {
		r.fields = r.fields.with("window_start", float64(p.start)).with("window_end", float64(p.end))
	}
	samples := map[*call][]sample{}
	for _, m := range p.members {
		for c, s := range m.samples {
			if !slices.Contains(s, nil) {
				samples[c] = append(samples[c], s)
			}
		}
	}
	ok = true
	for _, m := range a.fields {
		if v, err := m.result(samples); err == nil {
			r.fields = r.fields.with(m.name, v)
		} else {
			ok = false
		}
	}
	return r, ok
}
