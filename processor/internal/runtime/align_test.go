package runtime

import (
	"math"
	"testing"
)

func TestAlignmentLimit(t *testing.T) {
	for name, c := range map[string]struct {
		backlogged []int64
		cores      int
		want       int64
	}{
		"no backlog holds nobody":         {nil, 2, math.MaxInt64},
		"the last always goes on":         {[]int64{9000, -5000, 7000}, 1, -4500},
		"each core has a task":            {[]int64{9000, 1000, 7000}, 2, 7000},
		"those that are close all go on":  {[]int64{1400, 1000, 1200, 9000}, 2, 1500},
		"with cores to spare, none waits": {[]int64{9000, 1000}, 8, 9000},
	} {
		if got := alignmentLimit(c.backlogged, 1000, c.cores); got != c.want {
			t.Errorf("%s: the limit is %d, want %d", name, got, c.want)
		}
	}
}
