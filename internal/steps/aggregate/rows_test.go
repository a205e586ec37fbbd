package aggregate_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
)

// liveRow is a row of the input.
type liveRow struct {
	time, offset int64
	value        string
}

func (j *table) send(r liveRow, retract bool) {
	j.change.Retract = retract
	j.offset = r.offset
	j.Add(r.time, r.value)
}

// update makes one change, of which either half may be empty.
func (j *table) update(old, next liveRow) {
	j.change.Number++
	if old.value != "" {
		j.send(old, true)
	}
	if next.value != "" {
		j.send(next, false)
	}
}

// batchAnswer gives rows, as events, to an aggregate that has no state.
func batchAnswer(events *table, rows map[int]liveRow) []string {
	events.Scan(nil, nil, func(key, _ []byte) bool {
		events.Delete(key)
		return true
	})
	clear(events.rows)
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		events.send(rows[id], false)
	}
	events.EndBatch(record.NoTime)
	return events.standing()
}

func TestResultsAreThoseOfABatchOverTheLiveRows(t *testing.T) {
	numbers := strings.Fields(`null 1 2 2 -7 4 4.0 0.1 0.25 1.500 1e-30 9223372036854775807 100000000000000000000000000000000000000000`)
	for _, c := range []struct {
		fields string
		values []string
	}{
		{"n: count(), m: count(v), i: count_if(v > 1), d: count_distinct(v), l: collect(v)", numbers},
		{"s: sum(v), a: avg(v), t: sum(v / 8)", numbers},
		{"s: sum(decimal(v)), a: avg(decimal(v))", numbers},
		{"low: min(v), high: max(v), f: first(v), l: last(v), a: 'min_by($offset, v)', b: 'max_by($offset, v)'", numbers},
		{"low: min(v), high: max(v), b: 'max_by(k, v)'", strings.Fields(`"" "a" "a" "ab" "a\u0000" "é" "b" "c" null 1 true`)},
		{"f: first(v), l: last(v), c: collect(v), d: count_distinct(v), s: count_if(v)", strings.Fields(`true false null true [1] 7`)},
		{"f: first(v), l: last(v), c: collect(v), d: count_distinct(v)", strings.Fields(`{"a":1.50} [1] 7 "7" 7.0 null`)},
	} {
		options := "by: k, fields: {" + c.fields + "}"
		j := startTable(t, options, step.Retractions)
		events := startTable(t, options, step.AppendOnly)
		for seed := range uint64(2) {
			changeRandomly(j, events, c.values, rand.New(rand.NewPCG(seed, 6)))
		}
	}
}

func changeRandomly(j, events *table, values []string, random *rand.Rand) {
	groups := []string{`"a"`, `"a"`, `7`, `"7"`, `null`}
	live := map[int]liveRow{}
	held := "" // as of the last epoch
	for offset := range int64(400) {
		id := random.IntN(14)
		old := live[id]
		delete(live, id)
		if random.IntN(3) > 0 {
			value := fmt.Sprintf(`{"k":%s,"v":%s}`, groups[random.IntN(len(groups))], values[random.IntN(len(values))])
			live[id] = liveRow{random.Int64N(20), offset, value}
		}
		j.update(old, live[id])
		switch random.IntN(8) {
		case 0:
			j.crash()
			if j.Held("a") != held {
				j.Fatalf("inside an epoch, a query has gone from %s to %s", held, j.Held("a"))
			}
		case 1, 2:
			j.EndBatch(record.NoTime)
			if want := batchAnswer(events, live); !slices.Equal(j.standing(), want) {
				j.Fatalf("over %v:\n got %s\nwant %s", live, j.standing(), want)
			}
			held = events.Held("a")
			j.WantHeld("a", held)
			j.wantReplay()
			j.Restart(nil)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(live)) {
		j.update(live[id], liveRow{})
	}
	j.EndBatch(record.NoTime)
	if len(j.rows) > 0 {
		j.Errorf("without input, these stand: %s", j.standing())
	}
	j.WantNothingKept()
}

func TestASumHasTheTypeAndScaleOfItsLiveRows(t *testing.T) {
	j := startTable(t, "fields: {s: sum(v), d: sum(decimal(v))}", step.Retractions)
	j.Want(0, `+{"s":null,"d":null}`)
	whole, fraction := liveRow{value: `{"v":2}`}, liveRow{value: `{"v":0.250}`}
	j.update(liveRow{}, whole)
	j.update(liveRow{}, fraction)
	j.Want(0, `-{"s":null,"d":null} +{"s":2.25,"d":2.250}`)
	j.update(fraction, liveRow{})
	j.Want(0, `-{"s":2.25,"d":2.250} +{"s":2,"d":2}`)
}

func TestWithoutByThereIsAlwaysOneRow(t *testing.T) {
	const empty = `{"n":0,"m":null,"l":[]}`
	j := startTable(t, "fields: {n: count(), m: max(v), l: collect(v)}", step.Retractions)
	j.Want(0, "+"+empty)
	j.Restart(nil)
	j.Want(0, "")
	row := liveRow{value: `{"v":1}`}
	j.update(liveRow{}, row)
	j.Want(0, "-"+empty+` +{"n":1,"m":1,"l":[1]}`)
	j.update(row, liveRow{})
	j.Want(0, `-{"n":1,"m":1,"l":[1]} +`+empty)
}

func TestAnUnchangedResultIsNotEmitted(t *testing.T) {
	j := startTable(t, "by: k, fields: {m: max(v)}", step.Retractions)
	high, low := liveRow{1, 0, `{"k":1,"v":9}`}, liveRow{2, 1, `{"k":1,"v":3}`}
	j.update(liveRow{}, high)
	j.Want(0, `+{"k":1,"m":9}`)
	j.update(liveRow{}, low)
	j.Want(0, "")
	j.update(high, liveRow{})
	j.Want(0, `-{"k":1,"m":9} +{"k":1,"m":3}`)
}

func TestOnlyTheLossOfAnExtremeTakesAScan(t *testing.T) {
	j := startTable(t, "by: k, fields: {m: max(v), d: count_distinct(v), s: sum(decimal(v))}", step.Retractions)
	row := func(v int) liveRow { return liveRow{value: fmt.Sprintf(`{"k":1,"v":%d}`, v)} }
	j.Scans = 0
	for _, c := range []struct {
		old, next liveRow
		scans     int
	}{{liveRow{}, row(5), 0}, {row(5), row(4), 0}, {liveRow{}, row(2), 0}, {row(2), row(1), 0}, {row(4), row(6), 0}, {row(6), liveRow{}, 1}} {
		j.update(c.old, c.next)
		j.EndBatch(0)
		if j.Scans != c.scans {
			t.Errorf("from %s to %s: %d scans so far", c.old.value, c.next.value, j.Scans)
		}
	}
}

// splitter ends an epoch after each row, as a shard without epochs may.
type splitter struct {
	step.Receiver
	rows int
}

func (s *splitter) Receive(key, row []byte) error {
	s.rows++
	if err := s.Receiver.Receive(key, row); err != nil {
		return err
	}
	_, err := s.Receiver.(step.EpochEnder).EndEpoch()
	return err
}

func TestALargeChangeShowsAsOne(t *testing.T) {
	const values = 10_000
	j := startTable(t, "by: k, fields: {n: count(), d: count_distinct(v), m: min(v)}", step.Retractions)
	parts := &splitter{Receiver: j.Receiver}
	j.Receiver = parts
	sendAll := func(from int, retract bool) {
		for v := range values {
			j.send(liveRow{value: fmt.Sprintf(`{"k":1,"v":%d}`, from+v)}, retract)
		}
	}
	const first, second = `{"k":1,"n":10000,"d":10000,"m":0}`, `{"k":1,"n":10000,"d":10000,"m":5000}`
	j.change.Number = 1
	sendAll(0, false)
	j.change.Number = 2
	sendAll(0, true)
	sendAll(values/2, false)
	j.change.Number = 3
	sendAll(values/2, true)
	j.Want(0, "+"+first+" -"+first+" +"+second+" -"+second)
	if parts.rows < 10 || j.MostWork > mostWork {
		t.Errorf("%d rows, and one call did %d", parts.rows, j.MostWork)
	}
	j.WantNothingKept()
}

func TestALongValueCannotBeCompared(t *testing.T) {
	j := startTable(t, "by: k, fields: {m: max(v)}", step.Retractions)
	j.update(liveRow{}, liveRow{value: `{"k":1,"v":"` + strings.Repeat("x", step.MaxKeyBytes) + `"}`})
	if got := j.EndBatch(0); !strings.HasPrefix(got, "too_large: max: the value to compare has") {
		t.Errorf("got %s", got)
	}
	j.WantNothingKept()
}

func TestWhatHasNoMeaningOverRowsIsRefused(t *testing.T) {
	for options, want := range map[string]string{
		"window: {tumbling: 1h}": "remove `window` and put the period in `by`",
		"ttl: 1h":                "remove `ttl`",
		"from_now: [m]":          "remove `from_now`",
	} {
		steps := "{id: a, aggregate: {by: k, fields: {n: count()}}}, {id: b, aggregate: {" + options + ", fields: {m: max(n)}}}"
		steptest.WantOneError(t, steptest.File(steps), want)
	}
}

func FuzzDeltasAndTheirEntries(f *testing.F) {
	const options = "by: k, fields: {n: count(), s: sum(decimal(v)), m: max(v), d: count_distinct(v), l: collect(v)}"
	j := startTable(f, options, step.Retractions)
	j.update(liveRow{}, liveRow{value: `{"k":1,"v":1.5}`})
	j.EndBatch(0)
	key := slices.Clone(j.Key)
	f.Add(j.Row, slices.Clone(j.Get(key)))
	f.Fuzz(func(t *testing.T, delta, entry []byte) {
		j := startTable(t, options, step.Retractions)
		j.Format = func(*record.Record) string { return "" }
		j.Put(key, entry)
		if j.Receiver.Receive(key, delta) == nil {
			_, _ = j.Receiver.(step.EpochEnder).EndEpoch() // damage may be an error, and never a panic
		}
	})
}
