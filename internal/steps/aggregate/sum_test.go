package aggregate_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

func TestSumsAreExactInEveryWindow(t *testing.T) {
	values := strings.Fields("0.1 0.2 1e15 0.07 -1e15 3 19.99 2.5e-1")
	random := rand.New(rand.NewPCG(1, 1))
	for _, window := range []string{"", "window: {tumbling: 1s},", "window: {hopping: 4s, every: 1s},",
		"window: {session: 3ms},", "window: {sliding: 1s},", "window: {count: 8},"} {
		for range 5 {
			j := start(t, window+"fields: {total: sum(v), mean: avg(v)}")
			for _, i := range random.Perm(len(values)) {
				if random.IntN(2) == 0 {
					j.EndBatch(record.NoTime)
				}
				j.Add(int64(i), `{"v":`+values[i]+"}")
			}
			if got := j.Close(); !strings.HasSuffix(got, `"total":23.61,"mean":2.95125}`) {
				t.Fatalf("%s got %s", window, got)
			}
		}
	}
}

// Version 1 of an accumulator kept the sums of the integers, the floats and the decimals apart.
func TestSumsOfVersion1CarryOn(t *testing.T) {
	for _, c := range []struct{ name, accumulator, want string }{
		{"3 and 0.5", "0b 04 06 3fe0000000000000", "7.1"},
		{"0.1 and 0.2, rounded", "09 04 3fd3333333333334", "0.7"},
		{"one float of 17 digits", "09 02 3fd3333333333334", "0.70000000000000008"},
		{"1, 0.5 and the decimal 0.25", "5b 06 02 3fe0000000000000 0404302e3235 00", "3.6"},
		{"floats that overflowed", "09 04 7ff0000000000000", "eval: s: overflow"},
	} {
		j := start(t, "by: k, window: {tumbling: 1s}, fields: {s: sum(v)}")
		j.Add(1001, `{"k":"a"}`)
		j.Want(0, "")
		accumulators := "01 0fd221e868" + c.accumulator
		key := record.AppendTime(append(j.Key, 'w'), 1)
		j.SetTimer(2000, key)
		j.Put(key, fromHex(t, "01 00 d80f 06 00"+accumulators))
		if err := j.Receiver.Receive(j.Key, fromHex(t, "02 00 d20f 06 00"+accumulators)); err != nil {
			t.Fatal(err)
		}
		j.Add(1002, `{"k":"a","v":0.1}`)
		got := j.Close()
		if !strings.HasSuffix(got, fmt.Sprintf(`"s":%s}`, c.want)) && !strings.HasPrefix(got, c.want) {
			t.Errorf("%s, once in state and once in a row, and then 0.1: got %s, want %s", c.name, got, c.want)
		}
	}
}

func fromHex(t *testing.T, digits string) []byte {
	t.Helper()
	b, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}
