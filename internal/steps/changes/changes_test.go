package changes_test

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/changes"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
)

const (
	table   = "rows: {table: true}"
	twoTops = "{id: a, from: in, top: {n: 1, highest: v}}, {id: b, from: in, top: {n: 2, highest: v}}"
)

func TestFileErrors(t *testing.T) {
	for steps, want := range map[string]string{
		"{from: in, changes: {}}":                                                         "reads an append-only stream",
		"{from: rows, changes: {}}, {changes: {}}":                                        "reads an append-only stream",
		"{from: rows, changes: false}":                                                    "takes no options",
		"{from: rows, changes: {by: k}}":                                                  "takes no options",
		"{from: nowhere, changes: {}}":                                                    "no source or step",
		"{from: rows, changes: {}}, {filter: id > 1}":                                     `"id" cannot exist here`,
		"{from: rows, loop: {while: n > 0, steps: [{changes: {}}]}}":                      "before or after the loop",
		"{id: d, from: rows, dedupe: {by: k, within: 1s}}":                                "`top` without a window and with n: 1; or put a `changes` step",
		"{id: t, from: rows, top: {window: {tumbling: 1s}, n: 1, highest: v}}":            "leave out `window`",
		"{id: d, from: rows, dedupe: {by: k, within: 1s}}, {filter: true}, {changes: {}}": "dedupe cannot read",
	} {
		steptest.WantOneError(t, steptest.File(steps, table), want)
	}
}

func TestStateIsPlannedOnlyWhereChangesAreNotPaired(t *testing.T) {
	for steps, want := range map[string]string{
		"{from: rows, filter: a}, {changes: }":                             "changes#2 false",
		twoTops + ", {from: [a, b], changes: true}":                        "b.changes true",
		twoTops + ", {from: [a, b], filter: v > 1}, {changes: {}}":         "b.changes true",
		twoTops + ", {from: [a, b], id: mine, changes: {}}":                "mine true",
		twoTops + ", {from: [a, b], changes: }, {from: [b, a], changes: }": "b.changes-2 true",
	} {
		plan, err := topology.Parse("job.yaml", steptest.File(steps, table))
		if err != nil {
			t.Fatal(err)
		}
		nodes := graph.Sealed(*plan).Open().Nodes
		last := nodes[len(nodes)-1]
		if got := fmt.Sprint(last.ID, " ", last.Shuffled); got != want {
			t.Errorf("%s: got %s, want %s", steps, got, want)
		}
	}
}

func TestShuffledFormNetsAnEpoch(t *testing.T) {
	h := steptest.New(t, "{id: any, dedupe: {within: 1s}}") // for its state, and to pass rows on
	fields := &record.Fields{}
	s, _ := changes.Shuffled(changes.New(changes.Config{Before: fields.Named("before"), After: fields.Named("after")}), false)
	h.Format = func(r *record.Record) string { return fmt.Sprintf("%s@%d%s", r.RawKey, r.Time, r.AppendJSON(nil)) }
	env := step.Env{
		Fields: fields, Outputs: []step.Emit{func(r *record.Record) { h.Out = append(h.Out, h.Format(r)) }},
		TurnOver: func() bool { return false }, Watermark: func() int64 { return 5 }, Sequence: func() uint64 { return 0 },
	}
	sender := s.(step.Keyed).Sender(env, h)
	h.Receiver = s.(step.Keyed).Receiver(env, h.State)
	for _, c := range []struct {
		key         string
		value, time int64
		retract     bool
	}{
		{"moved", 2, 10, false}, {"moved", 1, 10, true}, // the insertion comes first
		{"brief", 1, 11, false}, {"brief", 1, 12, true},
		{"same", 1, 13, true}, {"same", 1, 13, false},
		{"twice", 1, 14, true}, {"twice", 2, 14, false}, {"twice", 3, 15, false}, {"twice", 2, 15, true},
		{"gone", 1, 16, true},
		{"old", 1, 2, false},
	} {
		meta := &record.Meta{Key: record.OfText(c.key), RawKey: []byte(c.key), Time: 1, Arena: &record.Arena{}}
		meta.Change = record.Change{Number: 1, Time: c.time, Retract: c.retract}
		r := record.New(fields, meta)
		r.Body = record.OfInt(c.value)
		sender.Record(r)
		if err := h.Receiver.Flush(); err != nil {
			t.Fatal(err)
		}
		h.Receiver = s.(step.Keyed).Receiver(env, h.State) // a restart in the middle of the epoch
	}
	h.Want(0, `old@5{"before":null,"after":1} gone@16{"before":1,"after":null} moved@10{"before":1,"after":2} twice@15{"before":1,"after":3}`)
	h.WantNothingKept()
}
