package statestore

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
)

func TestKeysComeInOrderAcrossBlocksAndTies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Few letters, and lengths on both sides of a rank, so that many ranks tie.
	key := func() []byte {
		k := append([]byte{entryTag, byte(random.IntN(3))}, make([]byte, 12)...)
		for range random.IntN(12) {
			k = append(k, byte(random.IntN(2)*255))
		}
		return k
	}
	tab := &table{complete: true, total: new(atomic.Int64)}
	keys := map[string]bool{}
	for round := range 300 {
		for range random.IntN(40) {
			k := key()
			tab.write(k, make([]byte, round)) // a longer value moves the entry
			keys[string(k)] = true
		}
		from := key()
		var got []string
		tab.ascend(from, from[:1], func(e entry) bool {
			got = append(got, string(e.key()))
			return true
		})
		want := slices.Sorted(maps.Keys(keys))
		at, _ := slices.BinarySearch(want, string(from))
		if !slices.Equal(got, want[at:]) {
			t.Fatalf("round %d, from %x: got %d keys, want %d, or another order", round, from, len(got), len(want)-at)
		}
	}
	if blocks := len(tab.order.sorted.blocks); blocks < 10 {
		t.Errorf("only %d blocks were made", blocks)
	}
}
