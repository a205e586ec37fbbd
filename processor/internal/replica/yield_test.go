package replica

import (
	"testing"
	"time"
)

func TestAStandbyRestsOnlyBesideWorkAndWhileItGains(t *testing.T) {
	const work = 10 * time.Millisecond
	for _, c := range []struct {
		busy            float64
		applied, gained int64
		want            time.Duration
	}{
		{0, 1000, 0, 0},
		{0.5, 1000, 0, 15 * time.Millisecond},
		{1, 1000, 500, 30 * time.Millisecond},
		{1, 1000, 501, 0},
	} {
		if got := restAfter(work, c.busy, c.applied, c.gained); got != c.want {
			t.Errorf("%+v: it rests for %v", c, got)
		}
	}
}
