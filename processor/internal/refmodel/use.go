package refmodel

import (
	"fmt"
	"slices"
)

func makeUse(g *generator, in stream) *step {
	return pick(g, makeStatelessUse, makeSerial, makeSerial, makeBuckets, makeBuckets)(g, in)
}

// readForOperator gives a row's group, and fails where the operators do.
func readForOperator(by []assignment, r row) (member, error) {
	if _, isText := r.fields.get("a").(string); isText {
		return member{}, errKind
	}
	group, err := assign(nil, by, r)
	return member{row: r, by: group}, err
}

func makeStatelessUse(g *generator, in stream) *step {
	times := pick(g, 1, 2)
	in.repeats = in.repeats || times > 1
	s := stateless(fmt.Sprintf("copies\n    params: {times: %d}", times), []stream{in.adding("d")}, func(r row) (_ int, rows []row, err error) {
		for i := 0; i < times && !r.tombstone; i++ {
			one := r
			one.fields = r.fields.with("d", float64(i))
			rows = append(rows, one)
		}
		_, err = readForOperator(nil, r)
		return 0, rows, err
	})
	s.features = []string{"stateless operator"}
	return s
}

func makeSerial(g *generator, in stream) *step {
	by, ok := g.lanes(in)
	if !ok {
		return nil
	}
	run := func(rows []row, fail failer) [][]row {
		var out []row
		counts := tally{}
		for _, r := range rows {
			switch m, err := readForOperator(by, r); {
			case r.tombstone:
			case err != nil:
				fail(r, "eval")
			default:
				counts[identity(m.by)]++
				r.fields = r.fields.with("d", float64(counts[identity(m.by)]))
				r.shuffled = true
				out = append(out, r)
			}
		}
		return [][]row{out}
	}
	out := in.adding("d").afterShuffle()
	return &step{yaml: "serial\n    by: " + mapping(by), outputs: []stream{out}, run: run, shuffles: true, features: []string{"keyed operator"}}
}

// makeBuckets has timers that wait for longer than any row is delayed, so that the order of arrival does not matter.
func makeBuckets(g *generator, in stream) *step {
	id := g.id
	by := withOneType(g.grouping(in))
	width := g.scale * pick[int64](g, 100, 250)
	if len(by) == 0 || slices.Contains(namesOf(by), "rank") {
		return nil
	}
	delay := width + g.scale*(mostDisorder+50)
	run := func(rows []row, fail failer) [][]row {
		var out []row
		read := func(r row) (member, error) { return readForOperator(by, r) }
		failInTheEnd := func(r row, reason string) {
			r.due = farFuture // a row may wait for a timer of its group, and so may its letter
			fail(r, reason)
		}
		for _, members := range gather(rows, func(row) bool { return false }, read, failInTheEnd) {
			counts := map[int64]float64{}
			for _, m := range members {
				counts[m.time-m.time%width]++
			}
			for start, n := range counts {
				r := resultOf(id, members[0].by)
				r.fields = r.fields.with("rank", n)
				r.time = start + delay
				r.due = start + delay + 1 + in.lag
				out = append(out, r)
			}
		}
		return [][]row{inEventTime(out)}
	}
	out := stream{fields: append(namesOf(by), "rank"), exploded: in.exploded, lag: in.lag}.results(id)
	yaml := fmt.Sprintf("buckets\n    params: {width: %d, delay: %d}\n    by: %s", width, delay, mapping(by))
	return &step{yaml: yaml, outputs: []stream{out}, run: run, shuffles: true, features: []string{"operator's timer"}}
}
