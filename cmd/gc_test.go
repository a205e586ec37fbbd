package cmd

import "testing"

func TestOnlyASmallHeapIsCollectedLessOften(t *testing.T) {
	for live, want := range map[uint64]int{0: 600, 4 << 20: 600, 8 << 20: 300, 13 << 20: 100, 1 << 30: 100} {
		if got := gcPercent(live); got != want {
			t.Errorf("with %d bytes live, GOGC is %d, want %d", live, got, want)
		}
	}
}
