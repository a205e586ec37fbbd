package latency

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/internal/harness"
)

// trial is one measurement, with topics and a folder of its own.
type trial struct {
	*bench
	run, dir string
}

// try creates a trial's topics, and deletes them after it.
func (b *bench) try(ctx context.Context, measure func(context.Context, *trial) error) (err error) {
	t := &trial{bench: b, run: harness.UniqueName("latency")}
	t.dir = filepath.Join(b.Scratch, t.run)
	defer func() { err = errors.Join(err, b.CleanUp(ctx, t.run), os.RemoveAll(t.dir)) }()
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	if err := errors.Join(os.Mkdir(t.dir, 0o755), b.Cluster.CreateTopics(ctx, partitions, append(t.inputs(), t.groups(), t.results())...)); err != nil {
		return err
	}
	return measure(ctx, t)
}

func (t *trial) inputs() []string { return []string{t.run + "-events", t.run + "-replies"} }
func (t *trial) groups() string   { return t.run + "-groups" }
func (t *trial) results() string  { return t.run + "-results" }

// An engine starts the job of a name.
type engine func(t *trial, job string) (*harness.Process, error)

func weir(flags ...string) engine {
	return func(t *trial, job string) (*harness.Process, error) {
		return t.Weir(filepath.Join("bench/internal/latency/jobs", job+".yaml"), t.run, t.dir, flags...).Start()
	}
}

func streams(t *trial, job string) (*harness.Process, error) {
	return suite.StartStreams(t.dir, "Latency", job, t.run, t.Cluster.Brokers, filepath.Join(t.dir, "state"))
}

// batch is what weir's debug log says of a transaction.
type batch struct {
	Time     time.Time
	Interval float64 `json:"interval_ms"`
}

func batchesOf(p *harness.Process) ([]batch, error) {
	return harness.Logged[batch](p, "batch committed")
}

// outcome is a load whose every record had its right result, once. Times count from origin, as the schedule's do.
type outcome struct {
	*schedule
	origin  time.Time
	seen    []time.Duration
	batches []batch
	cpu     time.Duration // of the engine, from its start
}

// drive puts a load through a new process of an engine.
func (b *bench) drive(ctx context.Context, l *schedule, start engine) (o outcome, err error) {
	err = b.try(ctx, func(ctx context.Context, t *trial) error {
		process, err := start(t, l.name)
		if err != nil {
			return err
		}
		defer process.Kill()
		ctx, cancel := process.WhileRunning(ctx)
		defer cancel()
		o, err = t.follow(ctx, l)
		if err != nil {
			return fmt.Errorf("running %s: %w", l.name, err)
		}
		o.cpu, err = process.CPU()
		if err != nil {
			return err
		}
		o.batches, err = batchesOf(process)
		return err
	})
	return o, err
}

// follow reads results while the load is sent, and then whatever else the engine commits for that input.
func (t *trial) follow(ctx context.Context, l *schedule) (outcome, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	arrived := newArrivals(l)
	began := time.Now()
	reader, err := t.Cluster.NewReader(t.results(), func(r *kgo.Record) {
		if err := arrived.note(r.Value, time.Since(began)); err != nil {
			fail(err)
		}
	})
	if err != nil {
		return outcome{}, err
	}
	defer reader.Close()
	read := make(chan error, 1)
	go func() {
		err := reader.Until(ctx, func() bool { return arrived.ledger.Total() == int64(len(l.due)) })
		read <- err
		if err != nil {
			fail(err)
		}
	}()
	origin, err := t.feed(ctx, arrived)
	if err != nil {
		fail(err)
	}
	if err := <-read; err != nil {
		return outcome{}, fmt.Errorf("%d of %d records have a result: %w", arrived.ledger.Total(), len(l.due), err)
	}
	if err := errors.Join(reader.ToEnd(ctx), context.Cause(ctx)); err != nil {
		return outcome{}, err
	}
	for i := range arrived.seen {
		arrived.seen[i] -= origin.Sub(began)
	}
	return outcome{schedule: l, origin: origin, seen: arrived.seen}, nil
}

// feed sends the whole load, and returns the origin of the phases after the warm-up.
func (t *trial) feed(ctx context.Context, arrived *arrivals) (origin time.Time, err error) {
	s, err := t.newSender(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(len(arrived.due)))
	if err != nil {
		return origin, err
	}
	defer s.Close()
	if arrived.kind == versions {
		if err := t.sendGroups(ctx, s); err != nil {
			return origin, err
		}
	}
	origin = time.Now()
	for _, p := range arrived.phases {
		if err := arrived.play(ctx, s, p, t.inputs()[:arrived.inputs()], origin); err != nil {
			return origin, err
		}
		if p.warmUp {
			err := harness.Until(ctx, "the results of the warm-up", func() (bool, error) { return arrived.ledger.Total() >= int64(p.end), s.Err(ctx) })
			if err != nil {
				return origin, err
			}
			origin = time.Now().Add(-p.begins - p.length)
		}
	}
	return origin, s.Flush(ctx)
}
