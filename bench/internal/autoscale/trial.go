package autoscale

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/ledger"
	"github.com/weirstream/weir/bench/internal/load"
	"github.com/weirstream/weir/internal/harness"
)

// patience bounds the start, and the wait for the last results.
const patience = 30 * time.Second

type trial struct {
	cluster *harness.Cluster
	name    string
	fleet   fleet

	rate, sent atomic.Int64
	began      time.Time
	counts     []int // every count of instances, in order
	faults     []error
}

func (t *trial) input() string  { return t.name + "-calls" }
func (t *trial) output() string { return t.name + "-counts" }

func (t *trial) run(ctx context.Context) error {
	if err := t.fleet.resize(1); err != nil {
		return err
	}
	starting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := harness.Until(starting, "the first answer", func() (bool, error) { return len(t.fleet.ask(starting)) > 0, nil }); err != nil {
		return fmt.Errorf("%w\n%s", err, t.fleet.running[0].Tail())
	}
	sender, err := load.NewSender(t.cluster, kgo.DefaultProduceTopic(t.input()), kgo.ProducerLinger(0))
	if err != nil {
		return err
	}
	defer sender.Close()
	feeding, stop := context.WithCancel(ctx)
	var feeder sync.WaitGroup
	var feedErr error
	feeder.Go(func() { feedErr = t.feed(ctx, feeding.Done(), sender) })
	t.began = time.Now()
	t.counts = []int{1}
	fmt.Println("second  records/s  instances    lag")
	for _, p := range phases {
		if err == nil {
			err = t.follow(ctx, p)
		}
	}
	stop()
	feeder.Wait()
	err = errors.Join(err, feedErr)
	if err != nil {
		return err
	}
	return t.conclude(ctx)
}

// feed keeps to the rate by the clock, and to the partitions in turn.
func (t *trial) feed(ctx context.Context, stop <-chan struct{}, sender *load.Sender) error {
	var owed float64
	var previous time.Duration
	due := func(elapsed time.Duration) (count int, last bool) {
		select {
		case <-stop:
			return 0, true
		default:
			owed += (elapsed - previous).Seconds() * float64(t.rate.Load())
			previous = elapsed
			return int(owed), false
		}
	}
	return sender.Pace(ctx, 50*time.Millisecond, due, func(int) {
		n := t.sent.Add(1)
		sender.Send(ctx, &kgo.Record{Partition: int32(n % partitions), Value: fmt.Appendf(nil, `{"k":%d}`, n%keys)})
	})
}

// follow asks another instance each second, as a Service would have it, and obeys at once. It adds no damping of its own.
func (t *trial) follow(ctx context.Context, p phase) error {
	t.rate.Store(int64(p.rate))
	tick := time.NewTicker(time.Second)
	began := time.Now()
	defer tick.Stop()
	var lag, peak int64
	var settled time.Duration
	for n := 0; time.Since(began) < p.length; n++ {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-tick.C:
		}
		var err error
		lag, err = t.lag(ctx)
		if err != nil {
			return err
		}
		peak = max(peak, lag)
		// A change takes a second to reach all instances, so an answer counts once they agree.
		answers := slices.Compact(t.fleet.ask(ctx))
		changed := len(answers) == 1 && answers[0] != len(t.fleet.running)
		if changed {
			if err := t.fleet.resize(answers[0]); err != nil {
				return err
			}
			t.counts = append(t.counts, answers[0])
			settled = time.Since(began)
		}
		if changed || n%5 == 0 {
			fmt.Printf("%6.0f  %9d  %9d  %5d\n", time.Since(t.began).Seconds(), p.rate, len(t.fleet.running), lag)
		}
	}
	idle, err := t.fleet.idle(ctx)
	count := len(t.fleet.running)
	fmt.Printf("%d records/s: %d instances after %.0f s, %d without work; lag at most %d, and %d at the end\n", p.rate, count, settled.Seconds(), idle, peak, lag)
	t.require(p.least <= count && count <= p.most, "%d records/s ended with %d instances, not %d to %d", p.rate, count, p.least, p.most)
	t.require(idle == 0, "%d records/s ended with %d instances that had no work", p.rate, idle)
	t.require(lag <= 2*int64(p.rate), "%d records/s ended with a lag of %d, more than two seconds of input", p.rate, lag)
	return err
}

func (t *trial) require(holds bool, fault string, args ...any) {
	if !holds {
		t.faults = append(t.faults, fmt.Errorf(fault, args...))
	}
}

func (t *trial) lag(ctx context.Context) (lag int64, err error) {
	ends, err := t.cluster.Ends(ctx, t.input())
	if err != nil {
		return 0, err
	}
	committed, err := t.cluster.Admin.FetchOffsets(ctx, t.name)
	ends.Each(func(end kadm.Offset) {
		at, _ := committed.Lookup(end.Topic, end.Partition)
		lag += max(end.At-max(at.At, 0), 0)
	})
	return lag, err
}

// conclude waits until the results count every record, which also shows that the shuffle has no lag.
func (t *trial) conclude(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	counts := ledger.New(keys)
	reader, err := t.cluster.NewReader(t.output(), func(r *kgo.Record) {
		var result struct {
			K int
			N int64
		}
		t.require(json.Unmarshal(r.Value, &result) == nil, "the result %s is unreadable", r.Value)
		_, err := counts.Raise(result.K, result.N)
		t.require(err == nil, "the result %s is wrong: %v", r.Value, err)
	})
	if err != nil {
		return err
	}
	defer reader.Close()
	readErr := reader.Until(ctx, func() bool { return counts.Total() >= t.sent.Load() })
	counted := counts.Total()
	lag, err := t.lag(context.WithoutCancel(ctx))
	turns := reversals(t.counts)
	fmt.Printf("instances %v, reversals %d, final lag %d, counted %d of %d records\n", t.counts, turns, lag, counted, t.sent.Load())
	t.require(turns <= 1, "the count changed direction %d times, and the load once", turns)
	t.require(lag == 0 && counted == t.sent.Load(), "the lag is %d, and %d of %d records are counted", lag, counted, t.sent.Load())
	return errors.Join(append(t.faults, readErr, err)...)
}

func reversals(counts []int) (n int) {
	for i := 2; i < len(counts); i++ {
		if (counts[i] > counts[i-1]) != (counts[i-1] > counts[i-2]) {
			n++
		}
	}
	return n
}
