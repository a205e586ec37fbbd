package latency

import (
	"context"
	"fmt"
	"log"
	"time"
)

// steady runs weir alone on the jobs of the part peer, and shows what its latency costs under a light and a heavier load.
func (b *bench) steady(ctx context.Context) error {
	var rows []string
	for _, j := range []job{{"stateless", echoes}, {"count", tallies}} {
		for _, rate := range []float64{lightRate, float64(b.steadyRate)} {
			log.Printf("%s: %.0f records a second", j.name, rate)
			l := newSchedule(j, phase{rate: rate, length: b.phase / 3, warmUp: true}, phase{rate: rate, length: b.phase})
			o, err := b.drive(ctx, l, weir())
			if err != nil {
				return err
			}
			latency := o.latency(l.timed()[0].first, len(l.due))
			cpu := float64(o.cpu) / float64(time.Microsecond) / float64(len(l.due))
			rows = append(rows, fmt.Sprintf("| %s | %.0f | %.0f | %.0f | %.1f |", j.name, rate, latency.p50, latency.p99, cpu))
		}
	}
	printTable("| Job | Records a second | p50, ms | p99 | CPU for each record, µs |\n|---|--:|--:|--:|--:|", rows)
	return nil
}
