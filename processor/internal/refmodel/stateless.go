package refmodel

import (
	"fmt"
	"slices"
)

// stateless returns a step that turns each row into rows for one of its outputs, or fails it.
func stateless(yaml string, outputs []stream, apply func(r row) (output int, rows []row, err error)) *step {
	return &step{yaml: yaml, outputs: outputs, run: func(in []row, fail failer) [][]row {
		out := make([][]row, len(outputs))
		for _, r := range in {
			if at, rows, err := apply(r); err != nil {
				fail(r, "eval")
			} else {
				out[at] = append(out[at], rows...)
			}
		}
		return out
	}}
}

// edit returns a step that changes the fields of each row, and passes tombstones on.
func edit(yaml string, out stream, change func(row) (object, error)) *step {
	return stateless(yaml, []stream{out}, func(r row) (_ int, _ []row, err error) {
		if !r.tombstone {
			r.fields, err = change(r)
		}
		return 0, []row{r}, err
	})
}

// sortOut returns a step that sends each row to the output of the first test that is true.
func sortOut(yaml string, outputs []stream, tests []expr) *step {
	return stateless(yaml, outputs, func(r row) (int, []row, error) {
		for i, test := range tests {
			if v, err := test.eval(r); v == true || err != nil {
				return i, []row{r}, err
			}
		}
		return 0, nil, nil
	})
}

func makeFilter(g *generator, in stream) *step {
	test := g.condition(in, 2)
	return sortOut(test.yaml(), []stream{in}, []expr{test})
}

func makeRoute(g *generator, in stream) *step {
	var branches []assignment
	var outputs []stream
	for i := range 2 + g.IntN(2) {
		in.branch = fmt.Sprint("to", i)
		branches = append(branches, assignment{in.branch, g.condition(in, 1)})
		outputs = append(outputs, in)
	}
	if g.oneIn(2) {
		branches[len(branches)-1].expr = binary(millisExpr, ">=", literal(0.0))
		if in.opaque {
			branches[len(branches)-1].expr = literal(true)
		}
	}
	return sortOut(mapping(branches), outputs, each(branches, func(a assignment) expr { return a.expr }))
}

func makeSet(g *generator, in stream) *step {
	all := g.assignments(in, 3, number, number, text, mixed, mixed, ratio)
	return edit(mapping(all), in.adding(namesOf(all)...), func(r row) (object, error) { return assign(r.fields, all, r) })
}

func makeSelect(g *generator, in stream) *step {
	var all []assignment
	if g.oneIn(2) {
		all = g.assignments(in, 3, number, text, mixed, ratio)
	}
	plain := len(all) == 0
	for _, at := range g.Perm(len(in.fields)) {
		if name := in.fields[at]; !slices.Contains(namesOf(all), name) && (len(all) == 0 || !g.oneIn(3)) {
			all = append(all, assignment{name, read(name)})
		}
	}
	yaml := mapping(all)
	in.fields = namesOf(all)
	if plain {
		yaml = "[" + commas(in.fields) + "]"
	}
	return edit(yaml, in, func(r row) (object, error) { return assign(nil, all, r) })
}

func makeDropFields(g *generator, in stream) *step {
	if len(in.fields) < 3 {
		return nil
	}
	gone := slices.Compact([]string{pick(g, in.fields...), pick(g, in.fields...)})
	in.fields = slices.DeleteFunc(slices.Clone(in.fields), func(name string) bool { return slices.Contains(gone, name) })
	return edit("["+commas(gone)+"]", in, func(r row) (object, error) {
		return slices.DeleteFunc(slices.Clone(r.fields), func(f field) bool { return slices.Contains(gone, f.name) }), nil
	})
}

func makeExplode(g *generator, in stream) *step {
	s := list
	if len(in.having(history)) > 0 && !in.exploded && !g.bulky { // or the output would grow with a power of the input
		s = history
	}
	element := assignment{pick(g, names[number]...), g.atom(in, s)}
	in.exploded = true
	return stateless(mapping([]assignment{element}), []stream{in.adding(element.name)}, func(r row) (_ int, rows []row, err error) {
		v, err := element.eval(r)
		elements, ok := v.([]any)
		switch {
		case r.tombstone:
			return 0, nil, nil
		case err == nil && v != nil && !ok:
			err = errKind
		}
		for place, v := range elements {
			one := r
			one.fields = r.fields.with(element.name, v)
			one.place = append(slices.Clone(r.place), float64(place))
			rows = append(rows, one)
		}
		return 0, rows, err
	})
}
