package shuffle

import (
	"errors"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// These bytes stand in topics, so a change to them needs a new version.
const (
	format   Format = 0x4142434445464748
	block           = "\x01rABCDEFGH\x00" + "\x03\x00\x07k\x04data\x00" + "\x02\x3f\xff\x00\x05trace"
	progress        = "\x01pABCDEFGH" + "\x02in\x03\xd0\x0f\x01\x09\x00\x06\x10" + "\x01s\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00\x00\x00\x00"
)

func read(message []byte) (rows []Row, reports []WatermarkMessage, err error) {
	err = Reader{Format: format}.Read(message, func(r Row) error {
		rows = append(rows, r)
		return nil
	}, func(r WatermarkMessage) { reports = append(reports, r) })
	return rows, reports, err
}

func write(rows []Row, reports []WatermarkMessage) (message []byte) {
	for _, r := range rows {
		message = format.AppendRow(message, Whole, r)
	}
	for _, r := range reports {
		message = format.AppendWatermark(message, r)
	}
	return message
}

func TestGoldenBytes(t *testing.T) {
	for golden, want := range map[string]struct {
		rows    []Row
		reports []WatermarkMessage
	}{
		block:    {rows: []Row{{[]byte("\x00\x07k"), []byte("data"), []byte{}}, {[]byte("\x3f\xff"), []byte{}, []byte("trace")}}},
		progress: {reports: []WatermarkMessage{{"in", 3, watermark.Progress{Watermark: 1000, Idle: true, Ended: 9, Epoch: 3, Shards: 16}}, {"s", 0, watermark.None}}},
	} {
		if got := write(want.rows, want.reports); string(got) != golden {
			t.Errorf("wrote %q, want %q", got, golden)
		}
		if rows, reports, err := read([]byte(golden)); err != nil || !reflect.DeepEqual(rows, want.rows) || !reflect.DeepEqual(reports, want.reports) {
			t.Errorf("%q reads as %v %v: %v", golden, rows, reports, err)
		}
	}
	if got := FormatOf(&graph.Node{Kind: "aggregate", Traits: step.Traits{Definition: "by [k]"}}); got != 0x55a17d578f3bab64 {
		t.Errorf("the format of a step has become %#x", got)
	}
}

func TestStrayRecordsAreRefused(t *testing.T) {
	for message, want := range map[string]string{
		"":                                  "not a record that weir writes",
		`{"some": "json"}`:                  "not a record that weir writes",
		"\x02" + block[1:]:                  "version 2",
		strings.Replace(block, "A", "a", 1): "as it is now defined",
		block[:len(block)-1]:                "cut short",
		progress[:len(progress)-1]:          "cut short",
		block[:11] + "\x01k\x00\x00":        "cut short", // a key without a slot
		progress[:10] + "\x01s\xff\xff\xff\x7f\x00\x00\x00": "cut short", // an absurd partition
	} {
		if _, _, err := read([]byte(message)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", message, err, want)
		}
	}
}

func TestReadStopsAtAnError(t *testing.T) {
	calls := 0
	if err := (Reader{Format: format}).Read([]byte(block), func(Row) error { calls++; return io.EOF }, nil); calls != 1 || !errors.Is(err, io.EOF) {
		t.Errorf("%d calls, and %v", calls, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(block))
	f.Add([]byte(progress))
	f.Fuzz(func(t *testing.T, message []byte) {
		rows, reports, _ := read(message) // what comes before any damage must be sound too
		if rowsAgain, reportsAgain, _ := read(write(rows, reports)); !reflect.DeepEqual(rows, rowsAgain) || !reflect.DeepEqual(reports, reportsAgain) {
			t.Fatalf("%v %v became %v %v", rows, reports, rowsAgain, reportsAgain)
		}
	})
}

// Stored state is found by these numbers.
func TestPinnedPlaces(t *testing.T) {
	for key, want := range map[string]uint16{"": 0x2999, "a": 0x2e5b, "abc": 0x0999} { // the low 14 bits of XXH64
		if got := Slot([]byte(key)); got != want {
			t.Errorf("the slot of %q is %#x, want %#x", key, got, want)
		}
	}
	for _, c := range [][3]int32{{4, 0, 0}, {4, 3, 3}, {4, 16383, 3}, {7, 1, 6}, {100, 42, 43}, {1024, 256, 520}, {1024, 16383, 622}} {
		if got := Distribute(c[0]).Shard(uint16(c[1])); got != c[2] {
			t.Errorf("of %d shards, slot %d is on %d, want %d", c[0], c[1], got, c[2])
		}
	}
}

func TestSlotsSpreadEvenlyAndMoveLeast(t *testing.T) {
	for _, shards := range []int32{1, 2, 3, 4, 7, 16, 100, 1023} {
		before := Distribute(shards)
		after := Distribute(shards + 1)
		held := make([]float64, shards+1)
		for slot := range uint16(Slots) {
			now := after.Shard(slot)
			held[now]++
			if now != shards && now != before.Shard(slot) {
				t.Fatalf("a shard added to %d moves slot %d between two old ones", shards, slot)
			}
		}
		fair := Slots / float64(shards+1)
		for shard, n := range held {
			if n == 0 || math.Abs(n-fair) > 4.5*math.Sqrt(fair) {
				t.Errorf("shard %d of %d has %v slots, and its share is %.0f", shard, shards+1, n, fair)
			}
		}
	}
}
