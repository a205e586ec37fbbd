package latency

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/load"
)

// pauses are in milliseconds. They take turns, so that a broker that is warming up or disturbed favours none.
var pauses = []time.Duration{0, 2, 5, 10, 15, 20, 50}

func (t *trial) transactions(ctx context.Context) error {
	// Refusals are retried as soon as weir retries them, so that a longer wait is the broker's.
	client, err := t.Cluster.Client(kgo.TransactionalID(t.run), kgo.ProducerLinger(0), kgo.DefaultProduceTopic(t.results()),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 2 * time.Millisecond }))
	if err != nil {
		return err
	}
	defer client.Close()
	writes := make([][]time.Duration, len(pauses))
	wholes := make([][]time.Duration, len(pauses))
	warmUp := t.rounds / 5
	for round := range warmUp + t.rounds {
		for i, ms := range pauses {
			if err := load.Sleep(ctx, ms*time.Millisecond); err != nil {
				return err
			}
			write, whole, err := transact(ctx, client)
			if err != nil {
				return fmt.Errorf("committing a record to %s: %w", t.results(), err)
			}
			if round >= warmUp {
				writes[i] = append(writes[i], write)
				wholes[i] = append(wholes[i], whole)
			}
		}
	}
	committed := 0
	if err := t.Cluster.ReadAll(ctx, t.results(), func(*kgo.Record) { committed++ }); err != nil {
		return err
	}
	if want := (warmUp + t.rounds) * len(pauses); committed != want {
		return fmt.Errorf("%d transactions committed %d records", want, committed)
	}
	var rows []string
	for i, ms := range pauses {
		var sum time.Duration
		for _, d := range wholes[i] {
			sum += d
		}
		whole := spreadOf(wholes[i])
		rows = append(rows, fmt.Sprintf("| %d | %.1f | %.1f | %.1f | %.1f |",
			ms, spreadOf(writes[i]).p50, whole.p50, sum.Seconds()*1000/float64(t.rounds), whole.p99))
	}
	printTable("| Pause, ms | Write p50, ms | Transaction p50, ms | Mean | p99 |\n|--:|--:|--:|--:|--:|", rows)
	return nil
}

// transact commits one record, and returns the time until it was written and until the commit was answered.
func transact(ctx context.Context, client *kgo.Client) (write, whole time.Duration, err error) {
	began := time.Now()
	if err := client.BeginTransaction(); err != nil {
		return 0, 0, err
	}
	if err := client.ProduceSync(ctx, kgo.StringRecord("{}")).FirstErr(); err != nil {
		return 0, 0, err
	}
	write = time.Since(began)
	err = client.EndTransaction(ctx, kgo.TryCommit)
	return write, time.Since(began), err
}
