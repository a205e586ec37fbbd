package latency

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/weirstream/weir/bench/internal/suite"
)

func (b *bench) peer(ctx context.Context) error {
	if err := suite.BuildStreams(ctx); err != nil {
		return err
	}
	var rows []string
	for _, j := range []job{{"stateless", echoes}, {"count", tallies}} {
		// A burst has the JIT compile the path of a record, and the calm after it lets the compiler finish.
		l := newSchedule(j,
			phase{rate: float64(b.warmUp), length: time.Second, warmUp: true},
			phase{rate: lightRate, length: b.phase * 2 / 3, warmUp: true},
			phase{rate: lightRate, length: b.phase * 4 / 3})
		var latencies [2]spread
		for i, start := range []engine{weir(), streams} {
			log.Printf("%s: %s", j.name, suite.Engines[i])
			o, err := b.drive(ctx, l, start)
			if err != nil {
				return fmt.Errorf("%s: %w", suite.Engines[i], err)
			}
			latencies[i] = o.latency(l.timed()[0].first, len(l.due))
		}
		ours := latencies[0]
		theirs := latencies[1]
		rows = append(rows, fmt.Sprintf("| %s | %.0f | %.0f | %.0f | %.0f | %.2f |", j.name, ours.p50, ours.p99, theirs.p50, theirs.p99, ours.p99/theirs.p99))
	}
	printTable("| Job | weir p50, ms | p99 | Kafka Streams p50, ms | p99 | Ratio of p99 |\n|---|--:|--:|--:|--:|--:|", rows)
	return nil
}
