package scale

import (
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestArrivals(t *testing.T) {
	l := newArrivals(workload{keys: 2, payload: 8})
	l.startTimelines([]uint8{0, 4})
	if err := l.add([]byte(`{"id":"key-00000001","n":3,"sent":70,"size":8}`), time.UnixMilli(90)); err != nil {
		t.Fatal(err)
	}
	for name, result := range map[string]string{
		"given twice":  `{"id":"key-00000001","n":3,"sent":70,"size":8}`,
		"lost count":   `{"id":"key-00000001","n":1,"sent":80,"size":8}`,
		"lost payload": `{"id":"key-00000001","n":4,"sent":80,"size":0}`,
		"unknown key":  `{"id":"key-00000002","n":1,"sent":80,"size":8}`,
		"tombstone":    ``,
	} {
		if l.add([]byte(result), time.UnixMilli(99)) == nil {
			t.Errorf("%s: accepted", name)
		}
	}
	if got := l.timelines()[4]; !slices.Equal(got, timeline{{at: 90, sent: 70, key: 1}}) {
		t.Errorf("shard 4 has %v", got)
	}
	if err := l.ledger.Check([]int64{0, 3}); err != nil {
		t.Error(err)
	}
	if l.ledger.Check([]int64{1, 2}) == nil {
		t.Error("wrong counts with the right sum were accepted")
	}
}

func FuzzNumberAfter(f *testing.F) {
	f.Add(uint32(120), []byte("7"))
	f.Fuzz(func(t *testing.T, n uint32, rest []byte) {
		digits := strconv.FormatUint(uint64(n), 10)
		if got := numberAfter(append([]byte("x="+digits), rest...), "=", len(digits)); got != int64(n) {
			t.Errorf("got %d, want %d", got, n)
		}
	})
}
