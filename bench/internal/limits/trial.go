package limits

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/ledger"
	"github.com/weirstream/weir/bench/internal/load"
	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/internal/harness"
)

// Messages in weir's log.
const (
	failedMessage = "a transaction failed; going on from the last commit"
	pausedMessage = "pausing partitions that are far ahead in event time, to keep state small"
)

// trial is one run of a scenario, with topics and a group of its own.
type trial struct {
	options
	scenario
	run string
}

type figures struct {
	wall, cpu  time.Duration
	rss, state int64
	paused     bool
	failed     int
}

func (t trial) measure(parent context.Context) (f figures, err error) {
	ctx, cancel := context.WithTimeout(parent, t.timeout)
	defer cancel()
	defer func() { err = errors.Join(err, t.CleanUp(parent, t.run)) }()
	weir := t.Weir(filepath.Join(t.Scratch, t.name+".yaml"), t.run, filepath.Join(t.Scratch, t.name), fmt.Sprintf("--memory=%dMiB", t.memory))
	if err := errors.Join(os.WriteFile(weir.Topology, []byte(t.file()), 0o644), t.writeInput(ctx)); err != nil {
		return f, err
	}
	owed := expect(t.scenario)
	output, err := t.Cluster.NewReader(t.run+".out", func(r *kgo.Record) { owed.add(r.Value) })
	if err != nil {
		return f, err
	}
	defer output.Close()
	f, err = t.serve(ctx, weir, func(ctx context.Context) error { return output.Until(ctx, owed.decided) })
	if err != nil {
		return f, fmt.Errorf("with %d results to come: %w", owed.missing(), err)
	}
	// Whatever the first process had yet to emit would be one result too many.
	if err := finish(ctx, weir); err != nil {
		return f, err
	}
	err = errors.Join(output.ToEnd(ctx), t.Cluster.ReadAll(ctx, t.run+".dead-letters", func(r *kgo.Record) {
		owed.err = fmt.Errorf("there is a dead letter: %s, with the headers %s", r.Value, r.Headers)
	}))
	return f, errors.Join(err, owed.err)
}

// writeInput writes all the input, and at the end of each partition a record that closes every window.
func (t trial) writeInput(ctx context.Context) error {
	if err := t.Cluster.CreateTopics(ctx, t.partitions, t.run+".in", t.run+".out"); err != nil {
		return err
	}
	sender, err := load.NewSender(t.Cluster, kgo.DefaultProduceTopic(t.run+".in"),
		kgo.ProducerBatchMaxBytes(256<<10), kgo.MaxBufferedRecords(100_000))
	if err != nil {
		return err
	}
	defer sender.Close()
	return sender.Burst(ctx, t.records+int(t.partitions), func(i int) {
		r := &kgo.Record{}
		if i < t.records {
			partition, key, at := t.record(i)
			r.Partition = partition
			r.Value = fmt.Appendf(nil, `{"i":%d,"k":%d,"t":%d}`, i, key, at)
		} else {
			r.Partition = int32(i - t.records)
			r.Value = fmt.Appendf(nil, `{"t":%d}`, end)
		}
		if t.table {
			r.Key = fmt.Append(nil, i)
		}
		sender.Send(ctx, r)
	})
}

// serve runs weir as a service until await returns.
func (t trial) serve(ctx context.Context, weir harness.Weir, await func(context.Context) error) (f figures, err error) {
	began := time.Now()
	p, err := weir.Start()
	if err != nil {
		return f, err
	}
	defer p.Kill()
	running, stop := p.WhileRunning(ctx)
	peak := suite.WatchState(running, t.Cluster, t.run)
	err = await(running)
	stop()
	f.wall = time.Since(began)
	f.state = peak()
	if err != nil {
		return f, fmt.Errorf("%w\n%s", err, p.Tail())
	}
	f.cpu, err = p.CPU()
	if err != nil {
		return f, err
	}
	f.rss, err = p.PeakRSS()
	if err != nil {
		return f, err
	}
	if status, err := p.Terminate(ctx); err != nil || status != 0 {
		return f, errors.Join(err, fmt.Errorf("weir stopped with status %d:\n%s", status, p.Tail()))
	}
	failures, err := harness.Logged[struct{}](p, failedMessage)
	if err != nil {
		return f, err
	}
	pauses, err := harness.Logged[struct{}](p, pausedMessage)
	f.failed = len(failures)
	f.paused = len(pauses) > 0
	return f, err
}

func finish(ctx context.Context, weir harness.Weir) error {
	p, err := weir.Start("--until-end", "--close-windows")
	if err != nil {
		return err
	}
	defer p.Kill()
	status, err := p.Wait(ctx)
	if err == nil && status != 0 {
		err = fmt.Errorf("the run until the end stopped with status %d:\n%s", status, p.Tail())
	}
	return err
}

// expected has the results of a scenario, each of which must come once and byte for byte.
type expected struct {
	keys   map[string]int // each result's key in the ledger
	ledger *ledger.Ledger
	err    error
}

func expect(s scenario) *expected {
	e := &expected{keys: make(map[string]int, s.results), ledger: ledger.New(s.results)}
	for n := range s.results {
		e.keys[s.result(n)] = n
	}
	return e
}

func (e *expected) add(result []byte) {
	key, known := e.keys[string(result)]
	if (!known || e.ledger.Once(key) != nil) && e.err == nil {
		e.err = fmt.Errorf("the result %s is wrong, or came twice", result)
	}
}

func (e *expected) missing() int { return len(e.keys) - int(e.ledger.Total()) }

func (e *expected) decided() bool { return e.missing() == 0 || e.err != nil }
