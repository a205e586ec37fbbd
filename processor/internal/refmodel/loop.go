package refmodel

import (
	"fmt"
	"strings"
)

type loop struct {
	while expr
	body  []*step
	most  int
}

// makeLoop counts a field up to a bound, with other steps before the count that may disturb it.
func makeLoop(g *generator, in stream) *step {
	counters := in.having(number)
	if len(counters) == 0 {
		return nil
	}
	counter := pick(g, counters...)
	l := &loop{while: binary(read(counter), "<", literal(pick(g, 3.0, 8.0))), most: pick(g, 1, 3, 4)}
	steps := ""
	add := func(kind string, s *step) {
		s.id = fmt.Sprint("-", len(l.body))
		steps += fmt.Sprintf("\n        - id: %s\n          %s: %s", g.id+s.id, kind, strings.ReplaceAll(s.yaml, "\n", "\n      "))
		l.body = append(l.body, s)
		in = s.outputs[0]
	}
	for range g.IntN(3) {
		switch kind := pick(g, "filter", "set", "explode", "lookup", "use"); {
		case kind == "filter":
			add(kind, makeFilter(g, in))
		case kind == "set":
			add(kind, makeSet(g, in))
		case kind == "lookup":
			add(kind, g.lookup(in, g.table("global")))
		case kind == "use":
			add(kind, makeStatelessUse(g, in))
		case !in.exploded:
			add(kind, makeExplode(g, in))
		}
	}
	count := []assignment{{counter, binary(read(counter), "+", literal(2.0))}}
	add("set", edit(mapping(count), in, func(r row) (object, error) { return assign(r.fields, count, r) }))
	yaml := fmt.Sprintf("\n      while: %s\n      max: %d\n      steps:%s", l.while.yaml(), l.most, steps)
	return &step{yaml: yaml, outputs: []stream{in}, run: func(rows []row, fail failer) [][]row { return [][]row{l.run(rows, 0, fail)} }}
}

func (l *loop) run(rows []row, round int, fail failer) (out []row) {
	for _, r := range rows {
		switch again, err := l.while.eval(r); {
		case r.tombstone:
		case err != nil:
			fail(r, "eval")
		case again != true:
			out = append(out, r)
		case round == l.most:
			fail(r, "loop")
		default:
			next := []row{r}
			for _, s := range l.body {
				next = s.run(next, func(r row, reason string) {
					r.inside = s.id
					fail(r, reason)
				})[0]
			}
			out = append(out, l.run(next, round+1, fail)...)
		}
	}
	return out
}
