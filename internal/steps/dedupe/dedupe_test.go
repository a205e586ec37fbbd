package dedupe_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
)

const once = "{id: once, dedupe: {by: k, within: 10ms}}"

func TestRepeatsAreMeasuredFromTheRecordMostRecentlyKept(t *testing.T) {
	r := steptest.New(t, once)
	r.Format = func(kept *record.Record) string { return fmt.Sprint(kept.Time) }
	for _, time := range []int64{100, 100, 109, 91, 110, 119, 100, 109, 110} {
		r.Add(time, `{"k":7}`)
	}
	r.Add(111, `{"k":7.0}`)
	r.Add(112, `{"k":"7"}`)
	r.Add(113, `{}`)
	r.Add(114, `{"k":null}`)
	r.AddMessage("in", 200, &record.Message{})
	r.Want(0, "100 110 100 110 113 114")
	if r.Skipped != 1 {
		t.Errorf("%d tombstones were skipped", r.Skipped)
	}
	r.Want(133, "")
	r.WantNothingKept()
}

func TestAKeptRecordIsUnchanged(t *testing.T) {
	r := steptest.New(t, once)
	r.Format = func(k *record.Record) string {
		return fmt.Sprintf("%s %s %s %s %d %d %v", k.AppendJSON(nil), k.RawKey, k.Headers, k.Topic, k.Time, k.Watermark, k.Result)
	}
	r.Carried = 3
	r.AddMessage("in", 5, &record.Message{Key: []byte("a"), Value: []byte(`{"k":1.50}`), Headers: []record.Header{{Name: "h", Value: []byte("v")}}})
	r.Want(0, `{"k":1.50} a [{h v}] in 5 3 false`)
}

func TestAKeyIsKeptUntilEveryRepeatIsLate(t *testing.T) {
	r := steptest.New(t, once)
	r.Add(0, `{"k":1}`)
	r.Add(10, `{"k":1}`)
	if got := r.Close(); got != `{"k":1} {"k":1}` {
		t.Errorf("got %s", got)
	}
	r.Want(28, "")
	r.Restart(nil)
	r.Add(19, `{"k":1}`)
	r.Want(30, "")
	r.WantNothingKept()
}

func TestARecordWithoutAnIDIsNeverARepeat(t *testing.T) {
	r := steptest.New(t, "{id: once, dedupe: {by: [a, b], within: 10ms}}")
	for _, value := range []string{`{}`, `{}`, `{"a":null}`} {
		r.Add(1, value)
	}
	r.Want(0, `{} {} {"a":null}`)
	r.WantNothingKept()

	for _, value := range []string{`{"a":0}`, `{"a":0}`, `{"b":""}`, `{"b":""}`} {
		r.Add(1, value)
	}
	r.Want(0, `{"a":0} {"b":""}`)
}

func TestWithoutByEveryRecordHasOneKey(t *testing.T) {
	r := steptest.New(t, "{id: once, dedupe: {within: 10ms}}")
	r.Add(1, `{"n":1}`)
	r.Add(2, `{"n":2}`)
	r.Add(11, `{"n":3}`)
	r.Want(0, `{"n":1} {"n":3}`)
}

func TestLateness(t *testing.T) {
	r := steptest.New(t, once)
	r.Carried = 20
	r.Add(10, `{"k":1}`)
	r.Add(11, `{"k":2}`)
	if got := r.EndBatch(50); !strings.HasPrefix(got, "late: ") || !strings.HasSuffix(got, `admit it {"k":2}`) {
		t.Errorf("by the record's watermark: %s", got)
	}
	r.Add(40, `{"k":3}`)
	r.Add(41, `{"k":4}`)
	if got := r.EndBatch(50); !strings.HasPrefix(got, "late: ") || !strings.HasSuffix(got, `its partition {"k":4}`) {
		t.Errorf("by the step's watermark: %s", got)
	}

	traits := r.Node.Traits
	if traits.Lag != 0 || traits.Windowed {
		t.Errorf("the step holds back time, or closes: %+v", traits)
	}
	r.EndBatch(100)
	r.Row[0]++ // the same row, as a step's result
	if err := r.Receiver.Receive(r.Key, r.Row); err != nil {
		t.Fatal(err)
	}
	r.Want(100, `{"k":4}`)
}

func TestAnEarlyTimerOfVersion1IsMoved(t *testing.T) {
	r := steptest.New(t, "{id: once, dedupe: {within: 10ms}}")
	key := []byte{0, 0}
	r.Put(key, record.AppendTime([]byte{1}, 15))
	r.SetTimer(21, key)
	r.Want(22, "")
	r.Add(24, `{"n":1}`)
	r.Want(35, "")
	r.WantNothingKept()
}

func TestFileErrors(t *testing.T) {
	for steps, want := range map[string]string{
		"{id: d, dedupe: {by: k}}":      "within",
		"{id: d, dedupe: {within: 0s}}": "within",
		"{dedupe: {within: 1s}}":        "id",
	} {
		if _, err := topology.Parse("job.yaml", steptest.File(steps)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", steps, err)
		}
	}
}

func FuzzDamage(f *testing.F) {
	r := steptest.New(f, once)
	r.Add(1, `{"k":1}`)
	f.Add(r.Row, r.Get(r.Key))
	f.Fuzz(func(t *testing.T, row, entry []byte) {
		r.Out = nil
		r.Put(r.Key, entry)
		if err := r.Receiver.Receive(r.Key, row); err != nil && len(r.Out) > 0 {
			t.Errorf("%v came with %v", err, r.Out)
		}
	})
}
