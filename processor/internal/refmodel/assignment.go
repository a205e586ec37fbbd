package refmodel

import "slices"

// assignment is an entry of set, select or by.
type assignment struct {
	name string
	expr
}

// assignments returns up to most entries with distinct names.
func (g *generator) assignments(in stream, most int, sorts ...sort) (all []assignment) {
	for range 1 + g.IntN(most) {
		s := pick(g, sorts...)
		if name := pick(g, names[s]...); !slices.Contains(namesOf(all), name) {
			all = append(all, assignment{name, g.value(in, s, 2)})
		}
	}
	return all
}

func namesOf(all []assignment) []string {
	return each(all, func(a assignment) string { return a.name })
}

func mapping(all []assignment) string {
	return "{" + commas(each(all, func(a assignment) string { return a.name + ": " + a.yaml() })) + "}"
}

// byOption starts a flow mapping, and is empty for one group.
func byOption(by []assignment) string {
	if len(by) == 0 {
		return ""
	}
	return "by: " + mapping(by) + ", "
}

func oneOrList(all []expr) string {
	if len(all) == 1 {
		return all[0].yaml()
	}
	return "[" + commas(each(all, expr.yaml)) + "]"
}

func evalAll(all []expr, r row) (values []any, err error) {
	for _, e := range all {
		v, err := e.eval(r)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, nil
}

// assign returns onto with the entries set, each as it reads r.
func assign(onto object, all []assignment, r row) (object, error) {
	for _, a := range all {
		v, err := a.eval(r)
		if err != nil {
			return nil, err
		}
		onto = onto.with(a.name, v)
	}
	return onto, nil
}
