package topology_test

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/topology"
)

func TestWhichFieldsStoredRowsKeep(t *testing.T) {
	const join = "{id: j, from: a, join: {with: b, key: k, with_key: $key, as: w}},"
	for steps, want := range map[string]string{
		join + "{select: {y: z, x: w.n.m}}":                                            "[k z] [n]",
		join + "{select: {x: w}}":                                                      "[k] whole",
		join + "{select: {x: 'w[z]'}}":                                                 "[k z] whole",
		join + "{select: {x: 'let v = w; v.n'}}":                                       "[k] whole",
		join + "{select: {x: $value}}":                                                 "whole whole",
		join + "{filter: w.n > 0}":                                                     "whole whole",
		join + "{select: [z]}, {changes: {}}":                                          "whole whole",
		join + "{id: s, aggregate: {by: {n: w.n}}}":                                    "[k] [n]",
		join + "{id: t, top: {n: 1, highest: w.n}}, {select: [z]}":                     "[k z] [n]",
		join + "{id: l, lookup: {table: b, key: k, as: r}}, {select: [z]}":             "whole whole",
		"{id: j, from: a, join: {with: b, key: k, type: semi, as: w, where: w.n > z}}": "whole [k n]",
		"{id: j, from: e, join: {with: b, key: k, as: w}}, {select: {x: w.n}}":         "whole whole",
	} {
		file := "name: job\nsources: {a: {table: true}, b: {table: true}, e: {}}\nsteps: [" + steps + "]\nsinks: [{topic: out}, {topic: all, from: [a, e]}]"
		plan, err := topology.Parse("job.yaml", []byte(file))
		if err != nil {
			t.Fatalf("%s: %v", steps, err)
		}
		var got string
		for _, n := range graph.Sealed(*plan).Open().Nodes {
			if n.ID == "j" {
				got = spellKept(n.Packing.FieldNames()) + " " + spellKept(n.WithPacking.FieldNames())
			}
		}
		if got != want {
			t.Errorf("%s keeps %s, want %s", steps, got, want)
		}
	}
}

func spellKept(names []string) string {
	if names == nil {
		return "whole"
	}
	return fmt.Sprint(names)
}
