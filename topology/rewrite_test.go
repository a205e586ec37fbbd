package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

const (
	tabled  = "{in: {}, rows: {table: true}, all: {table: global}}"
	looksUp = "{id: x, lookup: {table: rows, key: k, as: row}}"
	dedupes = "{id: x, dedupe: {by: k, within: 1m}}"
)

func withMissing(missing string) string {
	return strings.Replace(looksUp, "as: row", "as: row, missing: "+missing, 1)
}

func withTables(t *testing.T, steps []string) *topology.Plan {
	t.Helper()
	noop := operator.Define("noop", func(struct{}) (operator.Operator, error) {
		return operator.Func(func(operator.Context, operator.Record) error { return nil }), nil
	})
	plan, err := topology.Parse("t.yaml", []byte(withSources(tabled, steps...)), noop)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestWhichFiltersAreAppliedEarly(t *testing.T) {
	const f, g = "{id: f, filter: a > 1}", "{id: g, filter: b > 1}"
	for _, c := range []struct {
		name  string
		steps []string
		want  string
	}{
		{"plain", []string{looksUp, f}, "f"},
		{"two", []string{looksUp, f, g}, "f g"},
		{"on the key and metadata", []string{looksUp, "{id: f, filter: k != $key and $time > 0}"}, "f"},
		{"with another input", []string{looksUp, "{id: f, from: [x, in], filter: a}"}, "f"},
		{"looked-up field", []string{looksUp, "filter: a > 1 and row.b"}, ""},
		{"looked-up field by name", []string{looksUp, `filter: $value["row"] != null`}, ""},
		{"looked-up field by a computed name", []string{looksUp, `filter: $value[a] != null`}, ""},
		{"whole record", []string{looksUp, "filter: len($value) > 1"}, ""},
		{"up to one that stays", []string{looksUp, f, "filter: row.b", g}, "f"},
		{"missing: drop", []string{withMissing("drop"), f}, ""},
		{"missing: dead_letter", []string{withMissing("dead_letter"), f}, ""},
		{"another reader", []string{looksUp, f, "{from: [x, f], set: {c: 1}}"}, ""},
		{"another reader later", []string{looksUp, f, g, "{from: [f, g], set: {c: 1}}"}, "f"},
		{"a step between", []string{looksUp, "set: {a: 2}", f}, ""},
		{"no shuffle", []string{strings.Replace(looksUp, "rows", "all", 1), f}, ""},
		{"dedupe", []string{dedupes, f}, ""},
		{"aggregate", []string{windowed("x", "a"), f}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan := withTables(t, c.steps)
			var got []string
			for _, r := range show(t, plan, topology.RenderOptions{}).Rewrites {
				if r.Kind == "early filter" {
					got = append(got, r.At)
				}
			}
			if pushed := graph.Sealed(*plan).Open().Nodes[0].PushedFilters; strings.Join(got, " ") != c.want || len(pushed) != len(got) {
				t.Errorf("got %v and the pushed-down filters %v, want %q", got, pushed, c.want)
			}
		})
	}
}

func TestWhatCrossesAShuffle(t *testing.T) {
	const narrow = "select: [a]"
	for _, c := range []struct {
		name  string
		steps []string
		want  string
	}{
		{"select", []string{dedupes, "filter: b.c > 1", narrow}, "fields [a b k]"},
		{"looked-up field", []string{looksUp, "select: {a: a, r: row.r}"}, "fields [a k]"},
		{"missing: drop", []string{withMissing("drop"), narrow}, "fields [a k]"},
		{"overwritten", []string{dedupes, "set: {a: b}", narrow}, "fields [b k]"},
		{"aggregate later", []string{looksUp, "{id: y, aggregate: {by: {r: row.r}, fields: {n: sum(v)}}}"}, "fields [k v]"},
		{"through a second shuffle", []string{dedupes, "{id: y, lookup: {table: rows, key: j, as: row}}", narrow}, "fields [a j k]"},
		{"two readers", []string{dedupes, "{id: y, select: [a]}", "{id: z, from: x, select: [b]}", "{from: [y, z], filter: true}"}, "fields [a b k]"},
		{"loop that may not run", []string{dedupes, "loop: {while: w, steps: [set: {a: b}]}", narrow}, "fields [a b k w]"},
		{"sink", []string{dedupes, "drop_fields: a"}, "whole records [] they are written to out"},
		{"one of two readers", []string{dedupes, "{id: y, select: [a]}", "{from: [x, y], filter: true}"}, "whole records [] they are written to out"},
		{"$value", []string{dedupes, "{id: y, select: {a: $value}}"}, "whole records [] y reads $value"},
		{"$value in a loop", []string{dedupes, "{id: y, loop: {while: w, steps: [set: {w: len($value)}]}}", narrow}, "whole records [] y reads $value"},
		{"Go operator", []string{dedupes, "{id: y, use: noop}", narrow}, "whole records [] Go code in y may read any field"},
		{"missing: dead_letter", []string{withMissing("dead_letter"), narrow}, "whole records [] x makes dead letters of those that find no row"},
		{"stored", []string{"{id: x, top: {by: k, window: {tumbling: 1m}, n: 1, highest: v}}", narrow}, "whole records [] x stores them"},
		{"stored later", []string{dedupes, "{id: y, from: in, join: {with: x, key: k, within: 1m, as: o}}", narrow}, "whole records [] y stores them"},
		{"aggregate", []string{windowed("x", "k")}, "partial results [n: count()]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := show(t, withTables(t, c.steps), topology.RenderOptions{}).Shuffles[0]
			if got := strings.TrimSpace(fmt.Sprintln(s.Carries, s.Fields, s.Reason)); s.Step != "x" || got != c.want {
				t.Errorf("%s: got %s, want %s", s.Step, got, c.want)
			}
		})
	}
}

func TestCountWindowsAreNotCombined(t *testing.T) {
	for window, want := range map[string]bool{"tumbling: 1m": true, "session: 1m": true, "count: 5": false} {
		plan := parse(t, withSteps("{id: x, aggregate: {window: {"+window+"}, fields: {n: count()}}}"))
		if got := strings.Contains(string(render(t, plan, topology.RenderOptions{})), "rows combined"); got != want {
			t.Errorf("%s: combined is %v", window, got)
		}
	}
}

func TestBuiltInCostsGiveTheMergeOrder(t *testing.T) {
	many := make([]string, 50)
	for i := range many {
		many[i] = fmt.Sprintf("n%d: sum(v + %[1]d)", i)
	}
	ranks := [][]string{
		{"filter: a"}, {"drop_fields: a"}, {"select: [a]"}, {"set: {a: 1}"},
		{"{id: r, route: {b: true}}\n- {from: r.b, filter: a}"}, {"explode: {a: b}"},
		{looksUp, strings.Replace(looksUp, "rows", "all", 1)}, {dedupes},
		{"use: noop", "{id: x, use: noop, by: k}"},
		{"{id: x, top: {window: {tumbling: 1m}, n: 1, highest: v}}"},
		{running, "{id: x, aggregate: {fields: {" + strings.Join(many, ", ") + "}}}", "{id: x, aggregate: {window: {count: 5}, fields: {n: count()}}}"},
		{"{id: x, join: {with: in, key: k, within: 1m, as: o}}"},
		{"{id: x, match: {by: k, within: 1m, sequence: [{as: p, when: a}, {as: q, when: b}]}}"},
	}
	below := 0
	for _, rank := range ranks {
		var costs []int
		for _, text := range rank {
			costs = append(costs, graph.Sealed(*withTables(t, []string{text})).Open().Nodes[0].Traits.Cost)
		}
		if slices.Min(costs) <= below {
			t.Errorf("%v cost %v, and the kind before %d", rank, costs, below)
		}
		below = slices.Max(costs)
	}
}
