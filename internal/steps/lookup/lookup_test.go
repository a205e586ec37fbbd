package lookup_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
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

// The shuffle's rows are written out, since state and shuffles of the first release hold such bytes.
func TestRowsFromBeforeAnIndexStayUntilTheTableHasBeenReadAgain(t *testing.T) {
	const rowTag, markTag, sweepTag, addTag = 1, 5, 6, 11
	r := newHarness(t, "key: k")
	send := func(key string, tag byte, offset int64, v int64) {
		row := step.AppendOrigin([]byte{tag}, &record.Meta{Offset: offset})
		r.Send(codec.AppendBytes(nil, key), record.AppendValue(row, record.OfInt(v)))
	}
	wantRows := func(want string) {
		t.Helper()
		for _, key := range []string{"expired", "outdated", "live"} {
			r.Add(0, `{"k":"`+key+`"}`)
		}
		r.Want(0, want)
	}
	r.Format = func(out *record.Record) string {
		return string(out.Value().Member("row", out.Arena).AppendJSON(nil))
	}
	send("expired", rowTag, 1, 1)
	send("outdated", rowTag, 5, 2)
	send("live", rowTag, 6, 3)
	r.Send(nil, binary.BigEndian.AppendUint64([]byte{markTag, 0, 0, 0, 0}, 5))
	wantRows("1 2 3")
	send("live", addTag, 6, 4)
	r.Send(nil, binary.BigEndian.AppendUint64([]byte{sweepTag, 0, 0, 0, 0}, 0))
	wantRows("1 null 4")
	put(r, "expired", "")
	put(r, "live", "") // only the index knows which row this Kafka key has
	wantRows("null null 4")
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
	f.Add(append([]byte{11}, r.Row[1:]...)) // as an index sends it
	r.Add(0, `{"k":"a"}`)
	f.Add(r.Row)
	f.Add(slices.Concat([]byte{9, 1}, make([]byte, 9), r.Row[1:])) // an insertion
	key := r.Key
	record := r.Row
	f.Fuzz(func(t *testing.T, row []byte) {
		r := newHarness(t, "key: k")
		if r.Receiver.Receive(key, row) == nil && r.Receiver.Receive(key, record) == nil && len(r.Out) == 0 {
			t.Error("a record gave neither a result nor an error")
		}
	})
}

func FuzzIndexRows(f *testing.F) {
	open := func(t testing.TB) *steptest.Harness {
		return steptest.New(t, "{id: l, lookup: {table: t, as: row, key: k}}", "t: {table: true, key: id}")
	}
	r := open(f)
	put(r, "a", "")
	deletion := r.Row
	f.Add(deletion)
	put(r, "a", `{"id":1}`)
	f.Add(r.Row)
	key := r.Key
	f.Fuzz(func(t *testing.T, row []byte) {
		r := open(t)
		if r.Receiver.Receive(key, row) == nil && r.Receiver.Receive(key, deletion) != nil {
			t.Error("the index cannot read what it has stored")
		}
	})
}
