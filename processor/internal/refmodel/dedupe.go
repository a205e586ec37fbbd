package refmodel

import (
	"fmt"
	"slices"
)

// lanes returns a grouping under which the rows of each key arrive in the order that the evaluator has them in.
func (g *generator) lanes(in stream) (by []assignment, ok bool) {
	untouched := len(in.roots) == 1 && in.roots[0] == in.id
	switch {
	case in.repeats:
		return nil, false
	case untouched && len(in.keys) > 0 && (in.aggregated || !g.oneIn(3)):
		return each(in.keys, func(name string) assignment { return assignment{name, read(name)} }), true
	case in.unordered:
		return nil, false
	}
	return slices.Concat(g.grouping(in), []assignment{{"topic", topicExpr}, {"part", partitionExpr}}), true
}

func makeDedupe(g *generator, in stream) *step {
	by, ok := g.lanes(in)
	if !ok {
		return nil
	}
	within := g.scale * pick[int64](g, 50, 100, 250, 1000)
	run := func(rows []row, fail failer) [][]row {
		var out []row
		kept := map[string]int64{}
		for _, r := range rows {
			key, err := assign(nil, by, r)
			switch last, seen := kept[identity(key)]; {
			case r.tombstone:
			case r.watermark >= r.time+within:
				fail(r, "late")
			case err != nil:
				fail(r, "eval")
			case !seen || lacksID(key) || distance(r.time, last) >= within:
				kept[identity(key)] = r.time
				r.shuffled = true
				r.pruned = true
				out = append(out, r)
			}
		}
		return [][]row{out}
	}
	yaml := fmt.Sprintf("{%swithin: %dms}", byOption(by), within)
	return &step{yaml: yaml, outputs: []stream{in.afterShuffle()}, run: run, shuffles: true}
}

func distance(a, b int64) int64 { return max(a-b, b-a) }

func lacksID(key object) bool {
	return len(key) > 0 && !slices.ContainsFunc(key, func(part field) bool { return part.value != nil })
}
