package large

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/load"
	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/internal/harness"
)

// trial is one run of a job, with topics and a group of its own.
type trial struct {
	*options
	job     job
	run     string
	results *results
	written int
}

// figures are of the timed records, but for the peaks of memory and state.
type figures struct {
	cpu        time.Duration
	results    int
	rss, state int64
}

func newTrial(o *options, j job) *trial {
	return &trial{options: o, job: j, run: harness.UniqueName("large"), results: newResults(j)}
}

func (t *trial) measure(parent context.Context, flags []string) (f figures, err error) {
	ctx, cancel := context.WithTimeout(parent, t.timeout)
	defer cancel()
	dir := filepath.Join(t.Scratch, t.run)
	defer func() { err = errors.Join(err, t.CleanUp(parent, t.run), os.RemoveAll(dir)) }()
	weir := t.Weir(dir+".yaml", t.run, dir, flags...)
	err = errors.Join(os.WriteFile(weir.Topology, []byte(t.job.file()), 0o644),
		t.Cluster.CreateTopics(ctx, partitions, t.run+".in", t.run+".other", t.run+".out"))
	if err != nil {
		return f, err
	}
	output, err := t.Cluster.NewReader(t.run+".out", func(r *kgo.Record) { t.results.check(r.Value) })
	if err != nil {
		return f, err
	}
	defer output.Close()
	if err := t.write(ctx, cmp.Or(t.job.filling, t.job.timed)); err != nil {
		return f, err
	}
	p, err := weir.Start()
	if err != nil {
		return f, err
	}
	defer p.Kill()
	running, stop := p.WhileRunning(ctx)
	defer stop()
	peak := suite.WatchState(running, t.Cluster, t.run)
	f, err = t.serve(running, p, output)
	f.state = peak()
	if err != nil {
		return f, fmt.Errorf("with %d results to come: %w\n%s", t.results.missing, err, p.Tail())
	}
	if status, err := p.Terminate(ctx); err != nil || status != 0 {
		return f, errors.Join(err, fmt.Errorf("weir stopped with status %d:\n%s", status, p.Tail()))
	}
	err = output.ToEnd(ctx) // any further result is one too many
	return f, errors.Join(err, t.results.err)
}

// serve waits for all results. The timed records of a job that first fills its state are written once that is done.
func (t *trial) serve(ctx context.Context, p *harness.Process, output *harness.Reader) (f figures, err error) {
	await := func() (time.Duration, error) {
		if err := output.Until(ctx, t.results.decided); err != nil || t.results.err != nil {
			return 0, errors.Join(err, t.results.err)
		}
		return p.CPU()
	}
	var began time.Duration
	if t.job.filling > 0 {
		began, err = await()
		if err != nil {
			return f, err
		}
		t.results.count = 0
		if err := t.write(ctx, t.job.timed); err != nil {
			return f, err
		}
	}
	ended, err := await()
	if err != nil {
		return f, err
	}
	rss, err := p.PeakRSS()
	return figures{cpu: ended - began, results: t.results.count, rss: rss}, err
}

// write sends so many further records, as fast as Kafka takes them.
func (t *trial) write(ctx context.Context, count int) error {
	sender, err := load.NewSender(t.Cluster, kgo.ProducerBatchMaxBytes(256<<10), kgo.MaxBufferedRecords(100_000))
	if err != nil {
		return err
	}
	defer sender.Close()
	return sender.Burst(ctx, count, func(int) {
		r := t.job.record(t.written, t.results)
		r.Topic = t.run + "." + r.Topic
		t.written++
		sender.Send(ctx, r)
	})
}
