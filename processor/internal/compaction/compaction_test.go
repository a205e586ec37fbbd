package compaction

import (
	"testing"
	"time"
)

func TestOnlyAnUninterruptedFirstPassMayCrossAGap(t *testing.T) {
	now := time.Unix(1000, 0)
	pass := FirstPass(now)
	for range 100 {
		now = now.Add(longestPause)
		if !pass.Read(true, now) {
			t.Fatal("a long first pass was stopped at a gap")
		}
	}

	caughtUp := pass
	caughtUp.CaughtUp()
	if !caughtUp.Read(false, now) || caughtUp.Read(true, now) {
		t.Error("a reader that has caught up must stop at a gap, and only there")
	}

	now = now.Add(longestPause + time.Second)
	if !pass.Read(false, now) || pass.Read(true, now) {
		t.Error("an interrupted first pass must stop at its next gap, and only there")
	}
}
