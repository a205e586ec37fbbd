package latency

import (
	"context"
	"fmt"
	"log"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/load"
)

// epochs puts the same updates of a table through a plan without epochs, and through one with them.
func (b *bench) epochs(ctx context.Context) error {
	var rows []string
	for _, plan := range []struct{ job, epochs string }{{"table-sum", "no"}, {"table-join-sum", "yes"}} {
		log.Print(plan.job)
		l := newSchedule(job{plan.job, versions},
			phase{rate: lightRate, length: b.phase, warmUp: true},
			phase{rate: lightRate, length: 2 * b.phase})
		o, err := b.drive(ctx, l, weir())
		if err != nil {
			return err
		}
		latency := o.latency(l.timed()[0].first, len(l.due))
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %.0f | %.0f |", plan.job, plan.epochs, latency.p50, latency.p99))
	}
	printTable("| Job | Epochs | p50, ms | p99 |\n|---|---|--:|--:|", rows)
	return nil
}

// sendGroups writes the table that the updated rows join: one row for each value of k. It then stays idle.
func (t *trial) sendGroups(ctx context.Context, s *load.Sender) error {
	return s.Burst(ctx, keys, func(k int) {
		s.Send(ctx, &kgo.Record{
			Topic: t.groups(), Partition: int32(k % partitions),
			Key: strconv.AppendInt(nil, int64(k), 10), Value: fmt.Appendf(nil, `{"id":%d,"k":%[1]d}`, k),
		})
	})
}
