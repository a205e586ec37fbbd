package topology_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/topology"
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

func TestAddedStepsHaveIDsOfTheirOwn(t *testing.T) {
	g := open(t, "name: app\nsources: {sink: {table: true}}\nsinks: [{topic: rows, key: email}]\n")
	var ids []string
	for _, n := range g.Nodes {
		ids = append(ids, n.ID)
	}
	if got := strings.Join(ids, " "); got != "sink.rows sink.rows-2" {
		t.Errorf("got %s", got)
	}
}

func TestThePlanNamesRowsThatNothingDeletes(t *testing.T) {
	const sources = "{in: {}, orders: {table: true}}"
	const windows = "{id: w, from: in, aggregate: {by: k, window: {tumbling: 1m}, emit: updates, fields: {n: count()}}}"
	for _, c := range []struct {
		steps []string
		want  string
	}{
		{[]string{"{id: best, from: [in, orders], top: {n: 1, highest: n}}"}, "nothing deletes the events"},
		{[]string{windows, "{id: best, from: [w, orders], top: {n: 1, highest: n}}"}, "nothing deletes the results of windows"},
	} {
		if text := string(render(t, parse(t, withSources(sources, c.steps...)), topology.RenderOptions{})); !strings.Contains(text, c.want) {
			t.Errorf("%s: the plan lacks %q:\n%s", c.steps, c.want, text)
		}
	}
}
