package topology_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/step"
)

// A star marks a step that is shuffled.
func TestWhatLookupsStore(t *testing.T) {
	all := map[string]string{"in": "", "orders": "unwrap: debezium", "plain": "table: true", "staff": "table: true, key: badge", "all": "table: global"}
	const counts = "{id: counts, from: in, aggregate: {by: k, fields: {n: count()}}}"
	const global = "{lookup: {table: all, key: 1, as: row}}"
	const dropping = "{lookup: {table: all, key: 1, as: row, missing: drop}}"
	const orders = "{from: orders, filter: true}"
	for _, c := range []struct {
		steps []string
		want  string
	}{
		{[]string{"{id: l, from: in, lookup: {table: plain, key: k, as: row}}"}, "l*"},
		{[]string{"{id: l, from: in, lookup: {table: staff, key: k, as: row}}"}, "staff.table* l*"},
		{[]string{orders, "{id: l, lookup: {table: plain, key: k, as: row}}"}, "orders.rows* l* sink.out*"},
		{[]string{orders, global, global}, "orders.rows* orders.lookup-all orders.lookup-all-2"},
		{[]string{orders, "{set: {a: 1}}", global}, "orders.rows* orders.lookup-all"},
		{[]string{counts, global}, "counts*"},
		{[]string{counts, "{id: l, lookup: {table: plain, key: k, as: row}}"}, "counts* l*"},
		{[]string{counts, "{id: l, lookup: {table: plain, key: n, as: row}}"}, "counts* l* sink.out*"},
		{[]string{counts, "{select: {renamed: k}}", dropping}, "counts* counts.lookup-all"},
		{[]string{counts, "{select: [n]}", dropping}, "counts* counts.lookup-all* sink.out*"},
	} {
		var sources []string
		for name, options := range all {
			if strings.Contains(strings.Join(c.steps, ""), ": "+name+",") {
				sources = append(sources, name+": {"+options+"}")
			}
		}
		text := withSources("{"+strings.Join(sources, ", ")+"}", c.steps...)
		var stores []string
		for _, n := range open(t, text).Nodes {
			if _, keyed := n.Step.(step.Keyed); keyed && n.Shuffled {
				stores = append(stores, n.ID+"*")
			} else if keyed {
				stores = append(stores, n.ID)
			}
		}
		if got := strings.Join(stores, " "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.steps, got, c.want)
		}
	}
}
