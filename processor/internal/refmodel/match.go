package refmodel

import (
	"fmt"
	"slices"
)

// elements are the names that a sequence gives its records.
var elements = []string{"e1", "e2", "e3"}

type match struct {
	id              string
	by              []assignment
	when            []expr // the last is what must be absent, if anything must
	absent, overlap bool
	within, lag     int64
}

// attempt is the rows taken so far.
type attempt []row

func makeMatch(g *generator, in stream) *step {
	if in.repeats {
		return nil
	}
	m := &match{
		id: g.id, by: g.grouping(in), absent: g.oneIn(2), overlap: g.oneIn(2),
		within: g.scale * pick[int64](g, 100, 250, 1000), lag: in.lag,
	}
	if g.bulky {
		m.within = 100 // or too many attempts would be open
	}
	out := stream{fields: namesOf(m.by), exploded: in.exploded, lag: in.lag}.results(m.id)
	out.repeats = true // the matches of one time and key are in no order
	in.fields = slices.DeleteFunc(slices.Clone(in.fields), func(name string) bool { return slices.Contains(elements, name) })
	var sequence []string
	for i, length := 0, pick(g, 2, 2, 3); i < length; i++ {
		m.when = append(m.when, g.condition(in, 1))
		if m.absent && i == length-1 {
			sequence = append(sequence, "{absent: "+m.when[i].yaml()+"}")
			break
		}
		sequence = append(sequence, fmt.Sprintf("{as: %s, when: %s}", elements[i], m.when[i].yaml()))
		in, out = in.adding(elements[i]), out.adding(elements[i])
	}
	yaml := fmt.Sprintf("{%swithin: %dms, sequence: [%s], overlap: %v}", byOption(m.by), m.within, commas(sequence), m.overlap)
	feature := fmt.Sprintf("match, absent %v, overlap %v", m.absent, m.overlap)
	return &step{yaml: yaml, outputs: []stream{out}, run: m.run, shuffles: true, features: []string{feature}}
}

func (m *match) run(in []row, fail failer) [][]row {
	late := func(r row) bool { return r.watermark > r.time }
	read := func(r row) (member, error) {
		by, err := assign(nil, m.by, r)
		return member{row: r, by: by}, err
	}
	var out []row
	for _, members := range gather(in, late, read, fail) {
		if by := members[0].by; !slices.Contains(by.values(), nil) {
			out = append(out, each(m.search(members, fail), func(a attempt) row {
				first, _ := read(a[0])
				return m.result(first.by, a)
			})...)
		}
	}
	return [][]row{out}
}

// search returns the matches among the rows of one key.
func (m *match) search(members []member, fail failer) (matches []attempt) {
	var open []attempt
	expire := func(now int64) {
		for len(open) > 0 && open[0][0].time+m.within <= now {
			a := open[0]
			open = open[1:]
			if m.absent && len(a) == len(m.when)-1 {
				matches = append(matches, a)
				if !m.overlap {
					open = nil
				}
			}
		}
	}
	for _, next := range members {
		expire(next.time)
		still, complete, err := m.advance(open, next.row)
		switch {
		case err != nil:
			next.due = next.time + 1 + m.lag
			fail(next.row, "eval")
		case len(complete) > 0 && !m.overlap:
			open = nil
			matches = append(matches, complete[0])
		default:
			open = still
			matches = append(matches, complete...)
		}
	}
	expire(farFuture)
	return matches
}

// advance offers a row to each open attempt, oldest first, and to an empty one.
func (m *match) advance(open []attempt, r row) (still, complete []attempt, err error) {
	for _, a := range append(slices.Clone(open), nil) {
		seen := r
		seen.fields = a.onto(r.fields)
		switch fits, err := m.when[len(a)].eval(seen); {
		case err != nil:
			return nil, nil, err
		case fits != true && a != nil:
			still = append(still, a)
		case fits != true:
		case len(a) < len(m.when)-1:
			still = append(still, append(slices.Clone(a), r))
		case !m.absent:
			complete = append(complete, append(slices.Clone(a), r))
		}
	}
	return still, complete, nil
}

func (a attempt) onto(fields object) object {
	for i, r := range a {
		fields = fields.with(elements[i], r.fields)
	}
	return fields
}

func (m *match) result(by object, a attempt) row {
	r := resultOf(m.id, by)
	r.fields = a.onto(by)
	r.time = a[len(a)-1].time
	if m.absent {
		r.time = a[0].time + m.within - 1
	} else {
		r.finer = a[len(a)-1].finer
	}
	r.due = r.time + 1 + m.lag
	return r
}
