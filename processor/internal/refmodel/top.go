package refmodel

import (
	"fmt"
	"slices"
)

type top struct {
	id      string
	by      []assignment
	window  window
	n       int
	highest []expr
	lag     int64
}

func makeTop(g *generator, in stream) *step {
	if in.repeats {
		return nil
	}
	t := &top{id: g.id, by: g.grouping(in), window: g.window("tumbling", "hopping"), n: pick(g, 1, 2, 3, 10), lag: in.lag}
	for range pick(g, 1, 1, 2) {
		// The product fails a row with text, so that all scores can be compared.
		t.highest = append(t.highest, pick(g, binary(g.value(in, number, 1), "*", literal(1.0)), g.atom(in, text)))
	}
	out := in.adding("rank").results(t.id)
	yaml := fmt.Sprintf("{%swindow: %s, n: %d, highest: %s}", byOption(t.by), t.window.yaml(), t.n, oneOrList(t.highest))
	return &step{yaml: yaml, outputs: []stream{out}, run: t.run, shuffles: true, features: []string{"top, " + t.window.kind}}
}

func (t *top) run(in []row, fail failer) [][]row {
	var out []row
	for _, members := range gather(in, t.window.late, t.read, fail) {
		for _, p := range t.window.cut(members) {
			slices.SortStableFunc(p.members, func(a, b member) int { return slices.CompareFunc(b.score, a.score, order) })
			for i, m := range p.members[:min(t.n, len(p.members))] {
				r := m.asResult(t.id, append(each(m.by.values(), untyped), float64(i)))
				r.fields = r.fields.with("rank", float64(i+1))
				r.time = p.time
				r.due = p.due + t.lag
				r.finer = 0
				out = append(out, r)
			}
		}
	}
	return [][]row{inEventTime(out)}
}

func (t *top) read(r row) (m member, err error) {
	m.row = r
	m.score, err = evalAll(t.highest, r)
	if err == nil {
		m.by, err = assign(nil, t.by, r)
	}
	return m, err
}
