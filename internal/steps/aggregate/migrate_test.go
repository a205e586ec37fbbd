package aggregate_test

import (
	"testing"

	"github.com/weirstream/weir/internal/record"
)

// The accumulators of two records, for `n: count()`.
const twoRecords = "01 ff8884c95d 01 04"

func TestTumblingWindowsOfVersion1CarryOn(t *testing.T) {
	j := start(t, "window: {tumbling: 1s}, fields: {n: count()}")
	for number := range int64(2) {
		key := record.AppendTime([]byte{0, 0, 'w'}, number)
		j.Put(key, fromHex(t, "01 00 00 00 00"+twoRecords))
		j.SetTimer(1000*(number+1), key)
	}
	const first = `{"window_start":0,"window_end":1000,"n":2}`
	if got := j.Ask(nil).Rows; len(got) != 2 || string(got[0]) != first {
		t.Errorf("a query gives %s", got)
	}
	j.Add(1500, "{}")
	j.Want(2000, first+` {"window_start":1000,"window_end":2000,"n":3}`)
	j.WantNothingKept()
}

// Window 0 is in the tree, and a pane waits for windows 0 and 1.
func TestHoppingWindowsOfVersion1CarryOn(t *testing.T) {
	j := start(t, "window: {hopping: 2s, every: 1s}, fields: {n: count()}")
	j.Put(record.AppendTime([]byte{0, 0, 'n'}, 1), fromHex(t, "01 00 00 00 ffffffffffffffffff01"+twoRecords))
	j.SetTimer(2000, record.AppendTime([]byte{0, 0, 'w'}, 0))
	pane := append(record.AppendTime([]byte{0, 0, 'p'}, 0), 0, 1)
	j.Put(pane, fromHex(t, "01 00 00 00 fdffffffffffffffff01"+twoRecords))
	j.SetTimer(2000, pane)
	j.Add(1500, "{}")
	j.Want(1000, "")
	const both = `{"window_start":0,"window_end":2000,"n":5} {"window_start":1000,"window_end":3000,"n":3}`
	if got := j.Ask(nil).Rows; len(got) != 2 || string(got[0])+" "+string(got[1]) != both {
		t.Errorf("a query gives %s", got)
	}
	j.Want(3000, both)
	j.WantNothingKept()
}
