package offline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/record"
)

// Within one millisecond, the records' partitions, offsets and groups all rise as their times fall.
func TestFinerDigitsOfTimeDecideTheOrder(t *testing.T) {
	const (
		inOrder = `{aggregate: {window: {tumbling: 1h}, fields: {r: collect(v)}}}, {select: [r]}`
		all     = `{"r":["a","b","c","d"]}`
	)
	for _, c := range []struct{ steps, want string }{
		{inOrder, all},
		{`{aggregate: {window: {hopping: 2h, every: 1h}, fields: {r: collect(v)}}}, {select: [r]}`, all + " " + all},
		{`{aggregate: {window: {session: 1s}, fields: {r: collect(v)}}}, {select: [r]}`, all},
		{`{aggregate: {window: {sliding: 1s}, fields: {r: collect(v)}}}, {select: [r]}`, all},
		{`{aggregate: {fields: {r: '[first(v), last(v), min_by(v, 1), max_by(v, 1)]'}}}`, `{"r":["a","d","a","a"]}`},
		{`{aggregate: {window: {count: 2}, fields: {r: collect(v)}}}, {select: [r]}`, `{"r":["a","b"]} {"r":["c","d"]}`},
		{`{top: {window: {tumbling: 1h}, n: 2, highest: 1}}, {select: [v]}`, `{"v":"a"} {"v":"b"}`},
		{`{match: {within: 1s, sequence: [{as: x, when: v == "b"}, {as: y, when: v != ""}]}}, {select: {r: x.v + y.v}}`, `{"r":"bc"}`},
		// Behind another stateful step.
		{`{id: before, dedupe: {by: k, within: 1s}}, ` + inOrder, all},
		{`{id: before, aggregate: {by: k, window: {count: 1}, fields: {v: last(v)}}}, ` + inOrder, all},
		{`{id: before, join: {with: in, key: k, within: 1s, as: same}}, ` + inOrder, all},
		{`{id: before, match: {by: k, within: 1s, sequence: [{as: x, when: v != ""}]}}, {select: {v: x.v}}, ` + inOrder, all},
	} {
		steps := strings.NewReplacer("{aggregate:", "{id: s, aggregate:", "{top:", "{id: s, top:", "{match:", "{id: s, match:").Replace(c.steps)
		var results []string
		e := open(t, "{name: app, sources: {in: {time: t}}, sinks: [{topic: out}], steps: ["+steps+"]}", Options{
			Partitions: map[string]int32{"in": 2},
			Clock:      time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC),
			Output:     func(_ string, _ int32, m *record.Message) { results = append(results, string(m.Value)) },
		})
		for i, fraction := range []string{"001999999", "001256", "001000001", "001"} {
			value := fmt.Appendf(nil, `{"k":%d,"v":"%c","t":"2020-09-13T12:26:41.%sZ"}`, i, 'd'-i, fraction)
			check(t, e.Input("in").Feed(int32(i/2), &record.Message{Value: value}))
		}
		check(t, e.CloseWindows())
		check(t, e.Close())
		if got := strings.Join(results, " "); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.steps, got, c.want)
		}
	}
}
