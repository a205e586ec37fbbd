package aggregate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
)

// These bytes stand in shuffles and changelogs, so a change to them needs a new version.
func TestGoldenBytes(t *testing.T) {
	j := start(t, "by: k, window: {tumbling: 1s}, fields: {n: count(), s: sum(v), l: last(k), d: count_distinct(v)}")
	j.Add(1001, `{"k":"a","v":3}`)
	j.Add(1004, `{"k":"a","v":0.5}`)
	j.Want(0, "")
	const accumulators = "04  ff8884c95d 01 04  0fd221e868 8101 04 01 00 01 00 46" +
		"db34eb09b7 10 050161 00 1780000000000003ec696e00000000000000000000000001"
	key := record.AppendTime(append(j.Key, 'w'), 1)
	for _, c := range []struct {
		name string
		got  []byte
		want string
	}{
		{"key", key, "0000 050161 77 8000000000000001"},
		{"row", j.Row, "02 00 d20f 06 00" + accumulators + "3b8f75ff56 00  3b8f75ff56 020206 00  3b8f75ff56 09033fe0000000000000 00"},
		{"entry", j.GetTimer(2000, key), "01 01 d80f 06 fdffffffffffffffff01" + accumulators + "3b8f75ff56 01 04"},
	} {
		if got := fmt.Sprintf("%x", c.got); got != strings.ReplaceAll(c.want, " ", "") {
			t.Errorf("the %s has become %s", c.name, got)
		}
	}
	j.PutTimer(2000, key, append([]byte{2}, j.GetTimer(2000, key)[1:]...))
	if err := j.Receiver.Receive(j.Key, j.Row); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a newer entry gives %v", err)
	}
}

// damaged is a state in which every so many reads find the same bytes, whatever the key.
type damaged struct {
	value         []byte
	period, reads int
	entries       map[string][]byte
	timers        []string
	firing        []byte
	watermark     int64
}

func (d *damaged) Get(key []byte) []byte {
	d.reads++
	if d.reads%d.period == 0 {
		return d.value
	}
	return d.entries[string(key)]
}

func (d *damaged) Put(key, value []byte) { d.entries[string(key)] = append([]byte{}, value...) }

func (d *damaged) Delete(key []byte) { delete(d.entries, string(key)) }

func (d *damaged) Scan(prefix, from []byte, visit func(key, value []byte) bool) {
	visit([]byte(string(prefix)+string(from)), d.value)
}

func (d *damaged) SetTimer(deadline int64, key []byte) {
	d.timers = append(d.timers, string(record.AppendTime(nil, deadline))+string(key))
}

func (d *damaged) PutTimer(deadline int64, key, value []byte) {
	d.SetTimer(deadline, key)
	d.Put([]byte(d.timers[len(d.timers)-1]), value)
}

func (d *damaged) GetTimer(deadline int64, key []byte) []byte {
	return d.Get(append(record.AppendTime(nil, deadline), key...))
}

func (d *damaged) TimerValue() []byte { return append([]byte{}, d.Get(d.firing)...) }

func (d *damaged) NextTimer() (int64, []byte, bool) { return 0, nil, false }

func (d *damaged) TakeTimer() []byte { return nil }

func (d *damaged) ClearTimer(int64, []byte) {}

func (d *damaged) Closing() bool { return false }

func (d *damaged) Watermark() int64 { return d.watermark }

// Whatever a row or an entry holds, the receiver neither panics nor hangs.
func FuzzRowsAndEntries(f *testing.F) {
	var builders []func(step.State) step.Receiver
	var key []byte
	for i, options := range []string{"ttl: 1s", "window: {tumbling: 1s}", "window: {hopping: 3s, every: 1s}",
		"window: {hopping: 3s, every: 1s, zone: Europe/Berlin}, emit: updates", "window: {session: 1s}", "window: {sliding: 1s}", "window: {count: 2}"} {
		plan, err := parse(options + `, fields: {s: sum(v), e: avg(decimal(v)), b: 'max_by($value, v)', d: count_distinct(v), c: collect(v)}`)
		if err != nil {
			f.Fatal(err)
		}
		j := steptest.Of(f, plan)
		fields := graph.Sealed(*plan).Open().Fields
		j.Add(1, `{"v":1.5}`)
		j.EndBatch(0)
		j.Scan(nil, nil, func(_, value []byte) bool {
			f.Add(uint8(i), uint8(len(value)%8), j.Row, append([]byte{}, value...))
			return true
		})
		j.EndBatch(1000)
		j.ScanTimers(step.Now, nil, func(_ int64, _, value []byte) bool {
			f.Add(uint8(i), uint8(0), j.Row, append([]byte{}, value...))
			return true
		})
		key, builders = j.Key, append(builders, func(s step.State) step.Receiver {
			return j.Node.Step.(step.Keyed).Receiver(step.Env{
				Fields: fields, Outputs: []step.Emit{func(r *record.Record) { r.AppendJSON(nil) }}, Fail: func(*record.Record, step.Reason, error) {},
			}, s)
		})
	}
	f.Fuzz(func(_ *testing.T, kind, period uint8, row, value []byte) {
		state := &damaged{value: value, period: 2 + int(period), entries: map[string][]byte{}, watermark: record.NoTime}
		r := builders[int(kind)%len(builders)](state)
		err := r.Receive(key, row)
		state.watermark = 1 << 40
		for i := 0; err == nil && i < min(len(state.timers), 20); i++ {
			if timer := []byte(state.timers[i]); r.Flush() == nil {
				state.firing = timer
				err = r.Fire(record.ReadTime(timer), timer[8:])
			}
		}
	})
}
