package top

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// memory is a step.State without timers, which counts its reads.
type memory struct {
	step.State
	entries map[string][]byte
	gets    int
	scans   int
}

func (*memory) Watermark() int64        { return record.NoTime }
func (m *memory) Put(key, value []byte) { m.entries[string(key)] = append([]byte{}, value...) }
func (m *memory) Delete(key []byte)     { delete(m.entries, string(key)) }

func (m *memory) Get(key []byte) []byte {
	m.gets++
	return m.entries[string(key)]
}

func (m *memory) Scan(prefix, from []byte, visit func(key, value []byte) bool) {
	m.scans++
	for _, key := range slices.Sorted(maps.Keys(m.entries)) {
		if strings.HasPrefix(key, string(prefix)) && key >= string(prefix)+string(from) && !visit([]byte(key), m.entries[key]) {
			return
		}
	}
}

func (*memory) ScanTimers(int64, []byte, func(int64, []byte, []byte) bool) {}

type row struct{ id, group, value, padding int }

// table runs a top without a window, and keeps what a sink would hold.
type table struct {
	step.Shuffle
	t        testing.TB
	top      step.Queryable
	env      step.Env
	state    *memory
	sender   step.Sender
	receiver step.Receiver
	fields   [4]*record.Field

	packed, ids map[string]string // by row key
	emitted     int
}

func newTable(t testing.TB, n int, mode step.Mode) *table {
	fields := &record.Fields{}
	tb := &table{t: t, state: &memory{entries: map[string][]byte{}}, packed: map[string]string{}, ids: map[string]string{}}
	for i, name := range []string{"id", "group", "value", "padding"} {
		tb.fields[i] = fields.Named(name)
	}
	c := Config{By: step.By{{Field: tb.fields[1], Expr: expr.OfField(tb.fields[1])}}, N: n, Highest: []*expr.Expr{expr.OfField(tb.fields[2])}, Rank: fields.Named("rank")}
	tb.top = New(c).(step.Adaptive).WithModes(step.Modes{In: mode}).(step.Queryable)
	tb.env = step.Env{Fields: fields, Reads: tb.fields[:], Outputs: []step.Emit{tb.write}, TurnOver: func() bool { return true }}
	tb.restart()
	return tb
}

func (tb *table) restart() {
	tb.sender = tb.top.Sender(tb.env, tb)
	tb.receiver = tb.top.Receiver(tb.env, tb.state)
}

func (tb *table) must(err error) {
	if err != nil {
		tb.t.Fatal(err)
	}
}

func (tb *table) Send(key, row []byte) {
	tb.must(tb.receiver.Receive(append([]byte{0, 0}, key...), row))
}

func (tb *table) write(r *record.Record) {
	tb.emitted++
	key := string(r.RawKey)
	packed := string(r.Pack(nil))
	if held, live := tb.packed[key]; r.Change.Retract && held != packed || !r.Change.Retract && live {
		tb.t.Fatalf("%s: %+v of %.80q, while it has %.80q", key, r.Change, packed, held)
	}
	delete(tb.packed, key)
	delete(tb.ids, key)
	if !r.Change.Retract {
		tb.packed[key] = packed
		tb.ids[key] = fmt.Sprint(r.Columns[tb.fields[0].Column].Int())
	}
}

func (tb *table) give(w row, retract bool) {
	r := record.New(tb.env.Fields, &record.Meta{Arena: &record.Arena{}, Offset: int64(w.id), Change: record.Change{Retract: retract}})
	for i, n := range []int{w.id, w.group, w.value} {
		r.Set(tb.fields[i], record.OfInt(int64(n)))
	}
	r.Set(tb.fields[3], record.OfText(strings.Repeat("x", w.padding)))
	tb.sender.Record(r)
}

func (tb *table) endBatch() {
	tb.sender.Flush()
	tb.must(tb.receiver.Flush())
	tb.restart()
}

// endEpoch returns the number of calls that it took. There is a restart after each.
func (tb *table) endEpoch() (calls int) {
	tb.sender.Flush()
	for done := false; !done; calls++ {
		var err error
		done, err = tb.receiver.(step.EpochEnder).EndEpoch()
		tb.must(err)
		tb.endBatch()
	}
	return calls
}

func (tb *table) want(rows []row, n int) {
	tb.t.Helper()
	want := map[string]string{}
	counts := map[int]int{}
	for _, w := range slices.SortedFunc(slices.Values(rows), func(a, b row) int { return cmp.Or(b.value-a.value, a.id-b.id) }) {
		counts[w.group]++
		if counts[w.group] <= n {
			want[fmt.Sprintf("[%d,%d]", w.group, counts[w.group])] = fmt.Sprint(w.id)
		}
	}
	if !maps.Equal(tb.ids, want) {
		tb.t.Fatalf("got %v\nwant %v", tb.ids, want)
	}
}

func TestCurrentAgainstSorting(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 2))
		n := 1 + random.IntN(5)
		mode := []step.Mode{step.Retractions, step.Retractions, step.AppendOnly}[seed%3]
		tb := newTable(t, n, mode)
		var rows []row
		for i := 0; i < 300 || mode == step.Retractions && len(rows) > 0; i++ {
			switch at := random.IntN(len(rows) + 1); {
			case mode == step.Retractions && at < len(rows) && (i >= 300 || random.IntN(5) < 2):
				tb.give(rows[at], true)
				rows = slices.Delete(rows, at, at+1)
			case at < len(rows) && random.IntN(4) == 0:
				rows = append(rows, rows[at])
				tb.give(rows[at], false)
			case i < 300:
				rows = append(rows, row{id: i, group: random.IntN(3), value: random.IntN(8)})
				tb.give(rows[len(rows)-1], false)
			}
			switch random.IntN(8) {
			case 0:
				tb.endBatch()
			case 1:
				tb.endEpoch()
				tb.want(rows, n)
			}
		}
		tb.endEpoch()
		tb.want(rows, n)
		if most := min(len(rows), 3*(n+1)); len(tb.state.entries) > most {
			t.Errorf("seed %d: %d entries for %d rows", seed, len(tb.state.entries), len(rows))
		}
	}
}

func TestCurrentDoesNothingForRowsBehindTheBest(t *testing.T) {
	tb := newTable(t, 2, step.Retractions)
	for id := range 10 {
		tb.give(row{id: id, value: id}, false)
	}
	tb.endEpoch()
	tb.state.scans = 0
	tb.emitted = 0
	tb.give(row{id: 3, value: 3}, true)
	tb.give(row{id: 3, value: 5}, false)
	tb.give(row{id: 9, value: 9}, true)
	tb.give(row{id: 9, value: 9}, false)
	done, err := tb.receiver.(step.EpochEnder).EndEpoch()
	if !done || err != nil || tb.state.scans > 0 || tb.emitted > 0 {
		t.Errorf("done %v, error %v, %d scans, %d records", done, err, tb.state.scans, tb.emitted)
	}
}

func TestAUniqueRowBehindTheBestReadsOnlyItsGroup(t *testing.T) {
	tb := newTable(t, 2, step.Retractions)
	tb.top = tb.top.(step.Adaptive).WithModes(step.Modes{In: step.Retractions, InUnique: true}).(step.Queryable)
	tb.restart()
	for id := range 10 {
		tb.give(row{id: id, value: id}, false)
	}
	tb.state.gets = 0
	tb.give(row{id: 3, value: 3}, true)
	tb.give(row{id: 3, value: 5}, false)
	if tb.state.gets != 2 {
		t.Errorf("%d reads", tb.state.gets)
	}
	for id := 6; id < 10; id++ {
		tb.give(row{id: id, value: id}, true)
	}
	tb.endEpoch()
	tb.want([]row{{id: 3, value: 5}, {id: 5, value: 5}}, 2)
}

func TestCurrentEmitsLargeRowsInSeveralCalls(t *testing.T) {
	const n = 4
	tb := newTable(t, n, step.Retractions)
	var rows []row
	for id := range 2 * n {
		rows = append(rows, row{id: id, value: id, padding: bytesPerCall / 2})
		tb.give(rows[id], false)
	}
	for _, left := range []int{2 * n, n, 0} {
		for _, w := range rows[left:] {
			tb.give(w, true)
		}
		rows = rows[:left]
		if calls := tb.endEpoch(); calls < 2 {
			t.Errorf("with %d rows left, it took one call", left)
		}
		tb.want(rows, n)
	}
}

func TestCurrentAnswersQueries(t *testing.T) {
	tb := newTable(t, 2, step.Retractions)
	for id := range 3 {
		tb.give(row{id: id, value: id}, false)
	}
	tb.endEpoch()
	tb.give(row{id: 2, value: 2}, true) // its epoch is not over
	answer, err := step.Ask(tb.top, tb.env, tb.state, record.AppendKey([]byte{0, 0}, record.OfInt(0), nil))
	want := `[{"id":2,"group":0,"value":2,"padding":"","rank":1} {"id":1,"group":0,"value":1,"padding":"","rank":2}]`
	if got := fmt.Sprintf("%s", answer.Rows); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestCurrentReplaysWhatItHasEmitted(t *testing.T) {
	tb := newTable(t, 3, step.Retractions)
	for id := range 8 {
		tb.give(row{id: id, group: id % 2, value: id, padding: bytesPerCall / 2}, false)
	}
	tb.endEpoch()
	emitted := tb.packed
	tb.packed = map[string]string{}
	for key, value := range tb.state.entries {
		for from := []byte{}; from != nil; {
			var err error
			from, err = tb.receiver.(*currentReceiver).Replay([]byte(key), value, from)
			tb.must(err)
		}
	}
	if len(emitted) != 6 || !maps.Equal(tb.packed, emitted) {
		t.Errorf("%d rows are replayed, which are not the %d that were emitted", len(tb.packed), len(emitted))
	}
}

func FuzzCurrentDamage(f *testing.F) {
	filled := newTable(f, 2, step.Retractions)
	for id := range 4 {
		filled.give(row{id: id, value: id}, false)
	}
	filled.endEpoch()
	keys := slices.Sorted(maps.Keys(filled.state.entries)) // the head comes first
	for i, key := range keys {
		f.Add([]byte{0, 1, 0, 0}, filled.state.entries[key], uint(i))
	}
	f.Fuzz(func(t *testing.T, sent, value []byte, which uint) {
		tb := newTable(t, 2, step.Retractions)
		tb.state.entries = maps.Clone(filled.state.entries)
		tb.state.Put([]byte(keys[which%uint(len(keys))]), value)
		tb.env.Outputs[0] = func(*record.Record) { tb.emitted++ }
		if err := tb.receiver.Receive([]byte(keys[0]), sent); tb.emitted > 0 || err == nil && len(sent) < 3 {
			t.Errorf("the row %q gives %v, and %d records within its epoch", sent, err, tb.emitted)
		}
		_, _ = tb.receiver.(step.EpochEnder).EndEpoch() // it may fail, but not panic
	})
}
