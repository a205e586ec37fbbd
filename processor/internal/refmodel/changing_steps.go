package refmodel

import (
	"fmt"
	"slices"
)

// computed is the stream of a step whose rows have no time or other metadata that the manual defines.
func (s stream) computed(step string) stream {
	s.roots = []string{step}
	s.opaque = true
	s.unknownKey = true
	s.torn = s.torn || !s.updating && (s.shuffled || s.exploded || s.repeats)
	return s
}

// computedRow is a row of such a stream.
func computedRow(step string, fields object) row {
	return row{fields: fields, origin: step, result: true}
}

// derived returns an expression of some sort for a stream that has neither a field of it nor metadata.
func (g *generator) derived(in stream, s sort) expr {
	test := binary(read(pick(g, in.fields...)), "==", literal(pick[any](g, 7.0, "p", 1.0, nil)))
	if s == number {
		return either(test, literal(1.0), literal(2.0))
	}
	return either(test, literal("p"), literal("q"))
}

// makeStillLookup looks rows up by their Kafka key, in a table that is written before the first run.
func makeStillLookup(g *generator, in stream) *step {
	for {
		if t := g.table(pick(g, "true", "global")); t.key[0].text == keyExpr.text {
			return g.lookup(in, t)
		}
		g.tables = g.tables[:len(g.tables)-1]
	}
}

func makeLiveAggregate(g *generator, in stream) *step {
	a := &aggregate{id: g.id, window: window{kind: "running"}, updates: true}
	yaml := ""
	if !g.oneIn(5) {
		a.by = withOneType(g.liveGrouping(in))
		yaml = "\n      by: " + mapping(a.by)
	}
	out := in.computed(a.id)
	out = stream{fields: namesOf(a.by), roots: out.roots, opaque: true, updating: true, torn: out.torn, lasting: in.lasting || a.by == nil}
	features := []string{fmt.Sprintf("aggregate with by %v", a.by != nil)}
	yaml += "\n      fields:"
	for want := 1 + g.IntN(4); want > 0 || len(a.fields) == 0; want-- {
		if m := g.measure(in, true); !slices.Contains(out.fields, m.name) {
			yaml += fmt.Sprintf("\n        %s: '%s'", m.name, m.text)
			a.fields = append(a.fields, m)
			out = out.adding(m.name)
			if in.updating {
				features = append(features, m.calls[0].function+"() takes rows back")
			}
		}
	}
	s := &step{yaml: yaml, outputs: []stream{out}, run: a.run, features: features}
	if a.by == nil && in.updating {
		empty, _ := a.result(pane{members: []member{{}}}) // a member without samples adds to no function
		s.emptyRow = &empty
	}
	return s
}

// liveGrouping mostly takes fields as they are, so that there are few groups and rows move between them.
func (g *generator) liveGrouping(in stream) (by []assignment) {
	if g.oneIn(4) {
		return g.assignments(in, 2, mixed, text, number)
	}
	for _, name := range pick(g, []string{"k"}, []string{"k"}, []string{"s"}, []string{"a"}, []string{"k", "s"}) {
		by = append(by, assignment{name, g.atom(in, sortOf(name))})
	}
	return by
}

// liveJoin is a join without `within`.
type liveJoin struct {
	id, as, kind string
	key, withKey []expr
	where        *expr
}

var joinTypes = []string{"inner", "left", "outer", "semi", "anti"}

func makeLiveJoin(g *generator, in stream) *step {
	with := pick(g, g.streams...)
	j := &liveJoin{id: g.id, as: pick(g, "o", "p"), kind: pick(g, joinTypes...)}
	for range pick(g, 1, 1, 1, 2) {
		s := pick(g, mixed, mixed, text, number)
		j.key = append(j.key, g.value(in, s, 1))
		j.withKey = append(j.withKey, g.value(with, s, 1))
	}
	features := []string{"live " + j.kind + " join", "join with " + with.nature()}
	if len(j.key) == 1 && with.updating && !with.opaque && j.as == "p" { // half of those that can
		j.withKey[0] = keyExpr
		features = append(features, "join on a table's key")
	}
	options := fmt.Sprintf("with: %s, key: %s, with_key: %s, as: %s, type: %s", with.name(), oneOrList(j.key), oneOrList(j.withKey), j.as, j.kind)
	if g.oneIn(3) { // of comparisons that cannot fail
		name := pick(g, "k", "s", "a")
		own := in
		own.fields = slices.DeleteFunc(slices.Clone(in.fields), func(field string) bool { return field == j.as })
		if len(own.fields) > 0 {
			j.where = new(binary(g.atom(own, sortOf(name)), pick(g, "==", "!=", "!="), path(j.as, name)))
			options += ", where: " + j.where.yaml()
			features = append(features, "join with where")
		}
	}
	return &step{yaml: "{" + options + "}", outputs: []stream{j.output(in, with)}, with: &with, pair: j.run, features: features}
}

func (j *liveJoin) filters() bool { return j.kind == "semi" || j.kind == "anti" }

func (j *liveJoin) output(from, with stream) stream {
	out := from
	if !j.filters() {
		out = from.adding(j.as).computed(j.id)
		out.merged = from.merged || with.merged
	}
	out.updating = from.updating || with.updating || j.kind != "inner" && j.kind != "semi"
	out.torn = from.computed(j.id).torn || with.computed(j.id).torn || !out.updating
	out.lasting = from.lasting || with.lasting
	return out
}

func (j *liveJoin) run(from, with []row, fail failer) (out []row) {
	others := sidesOf(with, j.withKey, fail)
	for _, s := range sidesOf(from, j.key, fail) {
		for _, other := range others {
			if j.matches(s, other) {
				s.matched = true
				other.matched = true
				if !j.filters() {
					out = append(out, computedRow(j.id, s.fields.with(j.as, other.fields)))
				}
			}
		}
		switch {
		case j.kind == "semi" && s.matched, j.kind == "anti" && !s.matched:
			out = append(out, s.row)
		case (j.kind == "left" || j.kind == "outer") && !s.matched:
			out = append(out, computedRow(j.id, s.fields.with(j.as, nil)))
		}
	}
	for _, other := range others {
		if j.kind == "outer" && !other.matched {
			out = append(out, computedRow(j.id, object{{j.as, other.fields}}))
		}
	}
	return out
}

func (j *liveJoin) matches(s, other *side) bool {
	if s.text == "" || s.text != other.text {
		return false
	}
	if j.where == nil {
		return true
	}
	pair := s.row
	pair.fields = s.fields.with(j.as, other.fields)
	holds, _ := j.where.eval(pair)
	return holds == true
}

// scalars are the fields that makeScalars selects.
var scalars = []string{"a", "s", "k"}

// makeScalars goes before a top whose rows have no order. That ranks by all the fields, so only equal rows tie.
func makeScalars(g *generator, in stream) *step {
	all := each(scalars, func(name string) assignment { return assignment{name, g.atom(in, sortOf(name))} })
	in.fields = scalars
	return edit(mapping(all), in, func(r row) (object, error) { return assign(nil, all, r) })
}

func makeLiveTop(g *generator, in stream) *step {
	t := &top{id: g.id, n: pick(g, 1, 2, 3), highest: []expr{g.value(in, pick(g, number, number, text, mixed), 1)}}
	if !g.oneIn(3) {
		t.by = g.liveGrouping(in)
	}
	if in.opaque || in.repeats {
		t.highest = append(t.highest, each(scalars, read)...)
	}
	for i, score := range t.highest { // the sample check refuses a bare field in which it has seen only "7"
		t.highest[i] = binary(score, "??", literal("none"))
	}
	run := func(rows []row, fail failer) [][]row {
		var out []row
		for _, members := range gather(rows, func(row) bool { return false }, t.read, fail) {
			slices.SortStableFunc(members, func(a, b member) int { return slices.CompareFunc(b.score, a.score, order) })
			for i, m := range members[:min(t.n, len(members))] {
				out = append(out, computedRow(t.id, m.fields.with("rank", float64(i+1))))
			}
		}
		return [][]row{out}
	}
	out := in.adding("rank").computed(t.id)
	out.updating = true
	yaml := fmt.Sprintf("{%sn: %d, highest: %s}", byOption(t.by), t.n, oneOrList(t.highest))
	return &step{yaml: yaml, outputs: []stream{out}, run: run}
}
