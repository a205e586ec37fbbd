package join_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
)

const (
	from = 0
	with = 1
)

var bothUpdate = step.Modes{In: step.Retractions, With: step.Retractions, Out: step.Retractions}

// row is one of an input. A k of zero is null, and a v of zero fails the condition.
type row struct {
	id, k, v int
	time     int64
}

func (r row) json() string {
	k := "null"
	if r.k != 0 {
		k = fmt.Sprint(r.k)
	}
	v := `"x"`
	if r.v != 0 {
		v = fmt.Sprint(r.v)
	}
	return fmt.Sprintf(`{"id":%d,"k":%s,"v":%s}`, r.id, k, v)
}

const condition = ", where: v - o.v > 0"

// regularJoin runs a join without `within` as a task does, and keeps the table that its output amounts to.
type regularJoin struct {
	*steptest.Harness
	modes   step.Modes
	graph   *graph.Graph
	keyed   step.Keyed
	senders [2]step.Sender
	// restarts says whether to build the receiver anew before a timer fires.
	restarts func() bool

	live        map[string]int // by packed record
	table       map[string]int // by value
	log         []string
	deadLetters int
	changes     uint64
}

func startRegular(t testing.TB, options string, modes step.Modes) *regularJoin {
	j := &regularJoin{modes: modes, live: map[string]int{}, table: map[string]int{}, restarts: func() bool { return false }}
	j.Harness = steptest.Of(t, j.load(t, options))
	j.newReceiver()
	return j
}

func (j *regularJoin) load(t testing.TB, options string) *topology.Plan {
	plan, err := topology.Parse("job.yaml", steptest.File("{id: both, from: in, join: {with: other, key: k, as: o, "+options+"}}", "other: {}"))
	if err != nil {
		t.Fatal(err)
	}
	j.graph = graph.Sealed(*plan).Open()
	j.keyed = j.graph.Nodes[0].Step.(step.Adaptive).WithModes(j.modes).(step.Keyed)
	env := j.env()
	j.senders[from] = j.keyed.Sender(env, j)
	env.With = true
	j.senders[with] = j.keyed.Sender(env, j)
	return plan
}

func (j *regularJoin) env() step.Env {
	reads := []*record.Field{j.graph.Fields.Find("k")}
	if v := j.graph.Fields.Find("v"); v != nil {
		reads = append(reads, v)
	}
	return step.Env{
		ID: "both", Fields: j.graph.Fields, Reads: reads, Outputs: []step.Emit{j.take},
		Fail: func(*record.Record, step.Reason, error) { j.deadLetters++ },
	}
}

func (j *regularJoin) newReceiver() { j.Receiver = j.keyed.Receiver(j.env(), j.State) }

func count(counts map[string]int, key string, by int) {
	counts[key] += by
	if counts[key] == 0 {
		delete(counts, key)
	}
}

func (j *regularJoin) take(r *record.Record) {
	packed := string(r.Pack(nil))
	value := string(r.AppendJSON(nil))
	count(j.live, packed, int(r.Change.Weight()))
	count(j.table, value, int(r.Change.Weight()))
	if j.live[packed] < 0 {
		j.Fatalf("the retraction of %s equals no insertion", value)
	}
	j.log = append(j.log, fmt.Sprintf("%+d %s@%d%s", r.Change.Weight(), r.RawKey, r.Time, value))
}

// Send lets a probe end before the next row comes.
func (j *regularJoin) Send(key, row []byte) {
	j.Harness.Send(key, row)
	for {
		if j.restarts() {
			j.newReceiver()
		}
		if !j.Fire() {
			return
		}
	}
}

// change retracts one row and inserts another. Either may be nil.
func (j *regularJoin) change(side int, before, after *row) {
	j.changes++
	if before != nil {
		j.send(side, *before, record.Change{Number: j.changes, Retract: true})
	}
	if after != nil {
		j.send(side, *after, record.Change{Number: j.changes, Replaces: before != nil})
	}
}

func (j *regularJoin) send(side int, r row, change record.Change) {
	key := fmt.Sprint(r.id)
	meta := &record.Meta{Key: record.OfText(key), RawKey: []byte(key), Time: r.time, Offset: int64(r.id), Origin: []string{"in", "other"}[side]}
	made := record.New(j.graph.Fields, meta)
	made.Body = record.OfObject(r.json())
	env := j.env()
	in, err := env.NewUnpacker().Unpack(made.Pack(nil))
	if err != nil {
		j.Fatal(err)
	}
	in.Change = change
	j.senders[side].Record(in)
}

func (j *regularJoin) endBatch(watermark int64) {
	j.senders[from].Flush()
	j.senders[with].Flush()
	j.EndBatch(watermark)
}

func (j *regularJoin) wantLog(watermark int64, want ...string) {
	j.Helper()
	j.endBatch(watermark)
	if !slices.Equal(j.log, want) {
		j.Errorf("got\n%s\nwant\n%s", strings.Join(j.log, "\n"), strings.Join(want, "\n"))
	}
	j.log = nil
}

// replayed returns the packed records that the state emits again.
func (j *regularJoin) replayed() map[string]int {
	var entries [][2][]byte
	j.Scan(nil, nil, func(key, value []byte) bool {
		entries = append(entries, [2][]byte{slices.Clone(key), slices.Clone(value)})
		return true
	})
	all := map[string]int{}
	env := j.env()
	env.Outputs = []step.Emit{func(r *record.Record) { all[string(r.Pack(nil))] += int(r.Change.Weight()) }}
	replayer := j.keyed.Receiver(env, j.State).(interface {
		Replay(key, value, from []byte) ([]byte, error)
	})
	for _, entry := range entries {
		var position []byte
		for first := true; first || position != nil; first = false {
			var err error
			position, err = replayer.Replay(entry[0], entry[1], position)
			if err != nil {
				j.Fatal(err)
			}
		}
	}
	return all
}

// batchJoin compares every row with every other.
func batchJoin(rows [2][]row, kind string, matches func(f, w row) bool) map[string]int {
	results := map[string]int{}
	open := func(f row) string { return strings.TrimSuffix(f.json(), "}") }
	for _, f := range rows[from] {
		matched := false
		for _, w := range rows[with] {
			matched = matched || matches(f, w)
			if matches(f, w) && kind != "semi" && kind != "anti" {
				results[open(f)+`,"o":`+w.json()+"}"]++
			}
		}
		switch {
		case !matched && (kind == "left" || kind == "outer"):
			results[open(f)+`,"o":null}`]++
		case matched && kind == "semi", !matched && kind == "anti":
			results[f.json()]++
		}
	}
	for _, w := range rows[with] {
		if kind == "outer" && !slices.ContainsFunc(rows[from], func(f row) bool { return matches(f, w) }) {
			results[`{"o":`+w.json()+"}"]++
		}
	}
	return results
}

func equalKeys(f, w row) bool { return f.k == w.k && f.k != 0 }

func passes(f, w row) bool { return equalKeys(f, w) && f.v > w.v && w.v != 0 }

var kinds = []string{"inner", "left", "outer", "semi", "anti"}

func TestRegularAgainstABatchJoin(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 2))
		kind := kinds[seed%5]
		options := "type: " + kind
		matches := equalKeys
		if seed/5%2 == 1 {
			options += condition
			matches = passes
		}
		j := startRegular(t, options, bothUpdate)
		j.restarts = func() bool { return random.IntN(4) == 0 }
		var rows [2][]row
		draw := func() row { return row{random.IntN(1000), random.IntN(4), random.IntN(6), random.Int64N(3)} }
		if crowded := int(seed / 10); crowded <= with { // so that probes pause
			for range 100 {
				r := draw()
				r.k = 1
				rows[crowded] = append(rows[crowded], r)
				j.change(crowded, nil, &r)
			}
		}
		for n := range 150 {
			side := random.IntN(2)
			var before, after *row
			if len(rows[side]) > 0 && random.IntN(3) > 0 {
				at := random.IntN(len(rows[side]))
				old := rows[side][at]
				before = &old
				rows[side] = slices.Delete(rows[side], at, at+1)
			}
			if before == nil || random.IntN(3) > 0 {
				r := draw()
				if len(rows[side]) > 0 && random.IntN(5) == 0 {
					r = rows[side][random.IntN(len(rows[side]))]
				} else if before != nil && random.IntN(2) == 0 {
					r.k = before.k
				}
				after = &r
				rows[side] = append(rows[side], r)
			}
			j.change(side, before, after)
			if n%25 != 24 {
				continue
			}
			j.endBatch(0)
			if want := batchJoin(rows, kind, matches); !maps.Equal(j.table, want) {
				t.Fatalf("seed %d, %s:\n got %v\nwant %v", seed, options, j.table, want)
			}
		}
		if !maps.Equal(j.replayed(), j.live) {
			t.Errorf("seed %d, %s: the state replays other rows than are live", seed, options)
		}
		for side := range rows {
			for _, r := range rows[side] {
				j.change(side, &r, nil)
			}
		}
		j.endBatch(0)
		j.WantNothingKept()
		if len(j.live) > 0 {
			t.Errorf("seed %d, %s: %d results are left", seed, options, len(j.live))
		}
	}
}

var bothUnique = step.Modes{In: step.Retractions, With: step.Retractions, Out: step.Retractions, WithByKey: true, InUnique: true, WithUnique: true}

func TestRegularOverUniqueRowsAgainstABatchJoin(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 4))
		kind := kinds[seed%5]
		options := "type: " + kind
		matches := equalKeys
		if seed/5%2 == 1 {
			options += condition
			matches = passes
		}
		byKey := seed >= 10
		if byKey {
			options += ", with_key: $key"
		}
		j := startRegular(t, options, bothUnique)
		j.restarts = func() bool { return random.IntN(4) == 0 }
		rows := [2]map[int]*row{{}, {}}
		set := func(side, id int, after *row) {
			j.change(side, rows[side][id], after)
			rows[side][id] = after
		}
		for id := range 100 { // so that probes pause
			set(from, id, &row{id, 1, random.IntN(6), 0})
		}
		for n := range 100 {
			side := random.IntN(2)
			id := 1 + random.IntN(3)
			after := &row{id, random.IntN(3), random.IntN(6), random.Int64N(3)}
			if byKey && side == with {
				after.k = id
			}
			if random.IntN(4) == 0 {
				after = nil
			}
			set(side, id, after)
			if n%10 != 9 {
				continue
			}
			j.endBatch(0)
			if want := batchJoin([2][]row{present(rows[from]), present(rows[with])}, kind, matches); !maps.Equal(j.table, want) {
				t.Fatalf("seed %d, %s:\n got %v\nwant %v", seed, options, j.table, want)
			}
		}
		if !maps.Equal(j.replayed(), j.live) {
			t.Errorf("seed %d, %s: the state replays other rows than are live", seed, options)
		}
		for id := range 100 {
			set(from, id, nil)
			set(with, id, nil)
		}
		j.endBatch(0)
		j.WantNothingKept()
	}
}

func present(byID map[int]*row) (rows []row) {
	for _, r := range byID {
		if r != nil {
			rows = append(rows, *r)
		}
	}
	return rows
}

func TestAChangeOnTheManySideReadsOneEntryAndWritesOne(t *testing.T) {
	j := startRegular(t, "with_key: $key", bothUnique)
	j.change(with, nil, &row{1, 1, 1, 0})
	j.change(from, nil, &row{8, 1, 1, 0})
	versions := []*row{nil, {7, 1, 1, 0}, {7, 1, 2, 1}, nil}
	for i := range len(versions) - 1 {
		j.log = nil
		before := j.Work
		j.change(from, versions[i], versions[i+1])
		j.senders[from].Flush()
		if work := j.Work - before; work != 2 || len(j.log) == 0 {
			t.Errorf("change %d took %d operations, and gave %v", i, work, j.log)
		}
	}
}

func TestRegularOverEventsWithATTL(t *testing.T) {
	const ttl = 120
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 3))
		kind := kinds[seed%5]
		options := fmt.Sprintf("ttl: %dms, type: %s", ttl, kind)
		near := equalKeys
		if seed >= 5 {
			options += condition
			near = passes
		}
		j := startRegular(t, options, step.Modes{})
		j.restarts = func() bool { return random.IntN(4) == 0 }
		var rows [2][]row
		const last = 220
		for id := range last {
			side := random.IntN(2)
			if id < 100 { // so that probes pause
				side = int(seed % 2)
			}
			r := row{id, min(random.IntN(12), 1), random.IntN(6), int64(id + random.IntN(20))}
			rows[side] = append(rows[side], r)
			j.change(side, nil, &r)
			if id%40 == 0 {
				j.endBatch(int64(id))
			}
		}
		j.endBatch(last)
		matches := func(f, w row) bool { return near(f, w) && max(f.time-w.time, w.time-f.time) < ttl }
		if j.keyed.Traits().Updates {
			matches = near
			for side := range rows {
				rows[side] = slices.DeleteFunc(rows[side], func(r row) bool { return r.time+ttl <= last })
			}
		}
		if want := batchJoin(rows, kind, matches); !maps.Equal(j.table, want) {
			t.Fatalf("seed %d, %s: %d results, want %d", seed, options, len(j.table), len(want))
		}
		j.endBatch(2 * last)
		j.WantNothingKept()
	}
}

func TestAForeignKeyJoinNeedsNoScanAndNoUnmatchedRowInBetween(t *testing.T) {
	j := startRegular(t, "type: left", bothUpdate)
	j.change(with, nil, &row{9, 1, 1, 0})
	for id := range 3 {
		j.change(from, nil, &row{id, 1, 1, int64(id)})
	}
	j.change(from, &row{0, 1, 1, 0}, nil)
	j.change(from, &row{1, 1, 1, 1}, &row{1, 2, 1, 3})
	j.endBatch(0)
	j.log = nil
	j.change(with, &row{9, 1, 1, 0}, &row{9, 1, 2, 4})
	j.change(with, &row{9, 1, 2, 4}, nil)
	j.wantLog(0,
		`-1 ["2","9"]@2{"id":2,"k":1,"v":1,"o":{"id":9,"k":1,"v":1}}`,
		`+1 ["2","9"]@2{"id":2,"k":1,"v":1,"o":{"id":9,"k":1,"v":2}}`,
		`-1 ["2","9"]@2{"id":2,"k":1,"v":1,"o":{"id":9,"k":1,"v":2}}`,
		`+1 ["2",null]@2{"id":2,"k":1,"v":1,"o":null}`)
	if j.Scans > 0 || len(j.Row) > 19 {
		t.Errorf("%d scans, and a retraction of %d bytes", j.Scans, len(j.Row))
	}
	j.WantHeld("1", `{"from":{"id":2,"k":1,"v":1},"time":2}`)
}

func TestOneKeyWithManyRowsTakesManyCalls(t *testing.T) {
	const rows = 5000
	for _, kind := range []string{"outer", "anti"} {
		j := startRegular(t, "type: "+kind+condition, bothUpdate)
		for id := range rows {
			j.change(from, nil, &row{id, 1, 2, int64(id)})
		}
		j.log = nil
		j.change(with, nil, &row{0, 1, 1, 0})
		j.change(with, &row{0, 1, 1, 0}, &row{0, 1, 3, 1})
		if len(j.log) < 2*rows || j.MostWork > 150 || j.Work > 10*rows {
			t.Errorf("%s: %d results took %d operations, and %d in one call", kind, len(j.log), j.Work, j.MostWork)
		}
	}
}

func TestAFailedConditionIsOneDeadLetterAndNoMatch(t *testing.T) {
	j := startRegular(t, "type: anti"+condition, bothUpdate)
	j.change(from, nil, &row{1, 1, 2, 0})
	j.change(with, nil, &row{2, 1, 0, 0})
	j.change(with, &row{2, 1, 0, 0}, nil)
	j.wantLog(0, `+1 1@0{"id":1,"k":1,"v":2}`)
	if j.deadLetters != 1 {
		t.Errorf("%d dead letters", j.deadLetters)
	}
}

func TestNullKeysAreSpread(t *testing.T) {
	j := startRegular(t, "type: left", bothUpdate)
	keys := map[string]bool{}
	for id := range 100 {
		j.change(from, nil, &row{id: id})
		keys[string(j.Key)] = true
	}
	if len(keys) < 80 {
		t.Errorf("100 rows have %d keys", len(keys))
	}
}

func TestAnAppendOnlyResultIsNeverBehindTheWatermark(t *testing.T) {
	j := startRegular(t, "type: inner", step.Modes{})
	j.change(from, nil, &row{1, 1, 1, 10})
	j.wantLog(50)
	j.change(with, nil, &row{2, 1, 1, 60})
	j.change(with, nil, &row{3, 1, 1, 20})
	j.wantLog(50, `+1 1@60{"id":1,"k":1,"v":1,"o":{"id":2,"k":1,"v":1}}`, `+1 1@50{"id":1,"k":1,"v":1,"o":{"id":3,"k":1,"v":1}}`)
}

func TestAnEventIsIdentifiedByItsPosition(t *testing.T) {
	j := startRegular(t, "type: anti", step.Modes{Out: step.Retractions})
	j.change(from, nil, &row{7, 1, 1, 0})
	j.wantLog(0, `+1 in:0:7@0{"id":7,"k":1,"v":1}`)
}

func TestAnEditedTTLHoldsForStoredRows(t *testing.T) {
	for _, first := range []string{"", "ttl: 10ms, ", "ttl: 1h, "} {
		j := startRegular(t, first+"type: left", step.Modes{Out: step.Retractions})
		for id := range 150 {
			j.change(from, nil, &row{id, id % 3, 1, 0})
		}
		j.load(t, "ttl: 100ms, type: left")
		j.newReceiver()
		var key []byte
		j.Scan(nil, nil, func(first, _ []byte) bool {
			key = slices.Clone(first)
			return false
		})
		if err := j.Receiver.(step.Rearmer).Rearm(key); err != nil {
			t.Fatal(err)
		}
		j.endBatch(99)
		before := len(j.live)
		j.endBatch(100)
		if before != 150 || len(j.live) > 0 || j.Entries() > 0 {
			t.Errorf("after %q: %d results before the deadline, and %d after it", first, before, len(j.live))
		}
	}
}

func TestUpdatingInputsThatAreRefused(t *testing.T) {
	for options, want := range map[string]string{"ttl: 1h": "`ttl` is for an append-only input", "within: 1h": "leave out `within`"} {
		steptest.WantOneError(t, []byte("{name: job, sources: {t: {table: true}}, sinks: [{topic: out}], "+
			"steps: [{id: both, from: t, join: {with: t, key: k, as: o, "+options+"}}]}"), want)
	}
}

func FuzzRegularDamage(f *testing.F) {
	j := startRegular(f, "ttl: 1s, type: outer"+condition, step.Modes{Out: step.Retractions})
	j.change(from, nil, &row{1, 1, 2, 0})
	j.change(with, nil, &row{1, 1, 1, 0})
	var keys [][]byte
	j.Scan(nil, nil, func(key, value []byte) bool {
		f.Add(j.Row, slices.Clone(key), slices.Clone(value), uint(len(keys)))
		keys = append(keys, slices.Clone(key))
		return true
	})
	env := j.env()
	env.Outputs = []step.Emit{func(*record.Record) {}}
	receiver := j.keyed.Receiver(env, j.State)
	f.Fuzz(func(t *testing.T, row, timer, value []byte, which uint) {
		j.Put(keys[which%uint(len(keys))], value)
		if err := receiver.Receive(j.Key, row); err == nil && len(row) < 17 {
			t.Errorf("the row %q is taken", row)
		}
		if err := receiver.Fire(1000, timer); err == nil && len(timer) < 4 {
			t.Errorf("the timer %q is taken", timer)
		}
	})
}
