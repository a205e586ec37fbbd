package repeatable_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
)

// rising is a table whose every row is the number of lookups so far.
type rising struct{ lookups int64 }

func (t *rising) Row(dst, _ []byte) []byte {
	t.lookups++
	return record.AppendValue(dst, record.OfInt(t.lookups))
}

func (*rising) AnyKey() []byte { return nil }

// harness runs a global lookup, and has the key and the row that its sender has made of one event.
type harness struct {
	*steptest.Harness
	key, event []byte
}

func newHarness(t testing.TB) harness {
	file := steptest.File("{from: rows, lookup: {table: t, key: k, as: v}}", "rows: {table: true}", "t: {table: global}")
	plan, err := topology.Parse("job.yaml", bytes.Replace(file, []byte("in: {}, "), nil, 1))
	if err != nil {
		t.Fatal(err)
	}
	r := steptest.Of(t, plan)
	g := graph.Sealed(*plan).Open()
	g.Nodes = g.Nodes[1:] // the source then sends straight to the lookup
	r.Globals = map[string]step.Global{"t": &rising{}}
	r.Restart(nil)
	r.AddMessage("rows", 0, &record.Message{Key: []byte("a"), Value: []byte(`{"k":0}`)})
	r.Want(0, `{"k":0,"v":1}`)
	r.WantNothingKept()
	return harness{r, r.Key[step.SlotBytes:], r.Row}
}

// change returns the event's row as an insertion or a retraction.
func (h harness) change(retract bool) []byte {
	row := slices.Clone(h.event)
	row[0] = step.ChangeByte(&record.Record{Meta: &record.Meta{Change: record.Change{Number: 1, Retract: retract}}})
	row[1] = 1 // of its number
	return row
}

func TestEqualRowsShareOneOutputUntilTheLastIsRetracted(t *testing.T) {
	const output = `{"k":0,"v":2}`
	h := newHarness(t)
	for copies := 1; copies <= 2; copies++ {
		h.Send(h.key, h.change(false))
		h.Want(0, output)
		if rows := h.Ask([]byte("a")).Rows; len(rows) != copies || string(rows[0]) != output {
			t.Errorf("with %d copies, a query gives %s", copies, rows)
		}
	}
	h.Restart(nil)
	for range 2 {
		h.Send(h.key, h.change(true))
		h.Want(0, output)
	}
	h.WantNothingKept()
}

func TestTheRetractionOfARowThatWasNeverStoredIsATombstone(t *testing.T) {
	h := newHarness(t)
	h.Send(h.key, h.change(true))
	h.Want(0, "gone")
	h.WantNothingKept()
}

func FuzzRowsAndState(f *testing.F) {
	seed := newHarness(f)
	f.Add(seed.event, []byte{1, 1, 0})
	f.Add(seed.change(true), []byte{1, 1, 2, 0})
	f.Fuzz(func(t *testing.T, row, stored []byte) {
		h := newHarness(t)
		h.Send(h.key, h.change(false))
		h.Scan(nil, nil, func(key, _ []byte) bool {
			h.Put(key, stored)
			return true
		})
		h.Out = nil
		if h.Receiver.Receive(h.Key, row) == nil && h.Entries() > 2 {
			t.Errorf("one row has added %d entries", h.Entries()-1)
		}
	})
}
