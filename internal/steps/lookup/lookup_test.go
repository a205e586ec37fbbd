package lookup_test

import (
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
)

func newHarness(t testing.TB, options string) *steptest.Harness {
	return steptest.New(t, "{id: l, lookup: {table: t, as: row, "+options+"}}", "t: {table: true}")
}

func put(r *steptest.Harness, key, row string) {
	m := &record.Message{Key: []byte(key)}
	if row != "" {
		m.Value = []byte(row)
	}
	r.AddMessage("t", 0, m)
}

func TestKeysMatchByText(t *testing.T) {
	for _, c := range []struct {
		key, rowKey, record string
		found               bool
	}{
		{"k", "7", `{"k":7}`, true},
		{"k", "7", `{"k":7.0}`, true},
		{"k", "7", `{"k":"7"}`, true},
		{"k", "07", `{"k":7}`, false},
		{"k", "true", `{"k":true}`, true},
		{"k", "", `{"k":""}`, true},
		{"k", "", `{}`, false},
		{"k", "null", `{"k":null}`, false},
		{"k", "9007199254740993", `{"k":9007199254740992}`, false},
		{"[a, b]", `["x",7]`, `{"a":"x","b":7}`, true},
		{"[a, b]", `["x", "7"]`, `{"a":"x","b":7}`, true},
		{"[a, b]", `["x",null]`, `{"a":"x"}`, false},
		{"[a, b]", `["x,y","z"]`, `{"a":"x","b":"y,z"}`, false},
	} {
		r := newHarness(t, "missing: drop, key: "+c.key)
		put(r, c.rowKey, `{"v":1}`)
		r.Add(0, c.record)
		if got := r.EndBatch(0); (got != "") != c.found {
			t.Errorf("%s of %s against %q: got %q", c.key, c.record, c.rowKey, got)
		}
	}
}

func TestARecordSeesTheCurrentRow(t *testing.T) {
	r := newHarness(t, "key: k")
	for _, row := range []string{`{"v":1}`, `{"v":2}`, ""} {
		put(r, "a", row)
		r.Add(0, `{"k":"a"}`)
	}
	r.Add(0, `{}`)
	r.AddMessage("in", 0, &record.Message{})
	r.Want(0, `{"k":"a","row":{"v":1}} {"k":"a","row":{"v":2}} {"k":"a","row":null} {"row":null}`)
	r.WantNothingKept()
	if r.Skipped != 1 || !r.HeuristicCheck.Cleared {
		t.Errorf("skipped %d tombstones, and the check is %+v", r.Skipped, r.HeuristicCheck)
	}
}

func TestMissingRowsAsDeadLetters(t *testing.T) {
	r := newHarness(t, "key: k, missing: dead_letter")
	put(r, "user-1", `{}`)
	r.Add(0, `{"k":1}`)
	r.Add(0, `{}`)
	r.Want(0, `missing: the table t has no row with the key "1" missing: its key is null, which finds no row in the table t`)
	if s := r.HeuristicCheck; s.Cleared || !slices.Equal(s.Details, []string{"table_key=user-1", "record_key=1"}) {
		t.Errorf("the check is %+v", s)
	}
}

func TestWrongFiles(t *testing.T) {
	for steps, want := range map[string]string{
		"{lookup: {table: t, key: k, as: r}}":                "add id",
		"{lookup: {table: in, key: k, as: r}}":               "is a stream; add table: true",
		"{lookup: {table: tt, key: k, as: r}}":               `"tt", which is no source`,
		"{id: l, lookup: {table: t, as: r}}":                 `lacks the key "key"`,
		"{select: [a]}, {lookup: {table: g, key: k, as: r}}": `"k" cannot exist`,
	} {
		steptest.WantOneError(t, steptest.File(steps, "t: {table: true}", "g: {table: global}"), want)
	}
}

func FuzzRows(f *testing.F) {
	r := newHarness(f, "key: k")
	put(r, "a", `{"v":1}`)
	f.Add(r.Row)
	r.Add(0, `{"k":"a"}`)
	f.Add(r.Row)
	key := r.Key
	record := r.Row
	f.Fuzz(func(t *testing.T, row []byte) {
		r := newHarness(t, "key: k")
		if r.Receiver.Receive(key, row) == nil && r.Receiver.Receive(key, record) == nil && len(r.Out) == 0 {
			t.Error("a record gave neither a result nor an error")
		}
	})
}
