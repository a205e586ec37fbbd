package refmodel

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
)

// patience turns a hang into a failure that shows its seed.
const patience = 2 * time.Minute

// trial is one seed's job, input and history of runs.
type trial struct {
	*generator
	job     *job
	input   []*message
	dir     string
	plan    *topology.Plan
	cluster *kfake.Cluster
	faults  *faults
	log     journal

	// The count of shards, and that of the last reshard, which may have been left unfinished.
	shards, target int
	unfinished     bool

	seed, runs uint64

	reshards bool
	// pauses are numbers of messages after which the results are checked, beside those that the trial draws.
	pauses []int
	// check is called when so many messages have been processed. After the last, windows are closed too.
	check func(ctx context.Context, messages int, last bool, covered tally) error
}

// journal is the trial's own notes among the warnings of its instances.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(p []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(p)
}

func (tr *trial) logf(format string, args ...any) { _, _ = fmt.Fprintf(&tr.log, format+"\n", args...) }

func newTrial(seed uint64, dir string) (*trial, error) {
	g, err := newGenerator(seed, seed%8 == 0)
	if err != nil {
		return nil, err
	}
	j, input := g.jobAndInput()
	tr := newTrialOf(g, seed, j, input, dir)
	tr.reshards = *everyReshards || slices.Contains(reshardingSeeds, seed)
	tr.check = tr.checkLines
	return tr, nil
}

func newTrialOf(g *generator, seed uint64, j *job, input []*message, dir string) *trial {
	tr := &trial{generator: g, job: j, input: input, dir: dir, seed: seed}
	tr.faults = &faults{dice: &generator{Rand: rand.New(rand.NewPCG(seed, 2))}, stops: map[string]func(){}, seen: tally{}}
	tr.faults.joined = make(signal, 1)
	tr.faults.committing = make(signal, 1)
	tr.shards, tr.target = tr.job.shards, tr.job.shards
	return tr
}

// run loads the input in instalments, runs to the end of each, and compares. It returns what the trial has covered.
func (tr *trial) run(ctx context.Context) (_ tally, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	tr.plan, err = topology.Parse("refmodel.yaml", []byte(tr.job.yaml()), operators...)
	if err != nil {
		return nil, err
	}
	if err := tr.startCluster(); err != nil {
		return nil, err
	}
	defer tr.cluster.Close()
	for _, t := range tr.job.tables {
		if err := tr.load(ctx, t.messages); err != nil {
			return nil, err
		}
	}
	cuts := append([]int{0, len(tr.input)}, tr.pauses...)
	for range tr.IntN(4) {
		cuts = append(cuts, min(tr.IntN(len(tr.input)*5/4), len(tr.input)))
	}
	if tr.reshards { // early, so that there is state to move and input to come
		cuts = append(cuts, len(tr.input)/8)
	}
	slices.Sort(cuts)
	covered := tally{}
	for i, cut := range cuts[1:] {
		last := i == len(cuts)-2
		tr.logf("loading up to record %d of %d", cut, len(tr.input))
		load := tr.load
		if tr.reshards && i > 0 && cut-cuts[i] > len(tr.input)/5 && tr.movable(ctx) {
			load = tr.loadResharding
		}
		if err := load(ctx, tr.input[cuts[i]:cut]); err != nil {
			return nil, err
		}
		if err := tr.runInstances(ctx, last); err != nil {
			return nil, err
		}
		if err := tr.check(ctx, cut, last, covered); err != nil {
			return nil, err
		}
	}
	tr.faults.locked(func() { covered.add(tr.faults.seen) })
	return covered, nil
}

func (tr *trial) checkLines(ctx context.Context, messages int, closed bool, covered tally) error {
	want := tr.job.evaluate(tr.input[:messages])
	if want == nil { // part of the input can give more rows than the whole
		return nil
	}
	records, aborted, err := tr.committed(ctx)
	if err != nil {
		return err
	}
	got := tr.job.linesOf(records)
	if !closed {
		covered["closed by a watermark"] += want.features["closed by a watermark"]
		return differences(without(want.settled, got), nil)
	}
	delete(want.features, "closed by a watermark")
	covered.add(want.features)
	covered.add(tally{"aborted records": aborted, "compared records": len(got)})
	return differences(without(want.lines, got), without(got, want.lines))
}

// runInstances runs one or both of two instances. One that sat out a run comes back with state that is out of date.
func (tr *trial) runInstances(ctx context.Context, closeWindows bool) error {
	tr.faults.locked(func() { tr.faults.left, tr.faults.odds = pick(tr.generator, 0, 3, 6, 10), pick(tr.generator, 2, 5, 15) })
	instances := pick(tr.generator, []string{"a"}, []string{"a"}, []string{"a"}, []string{"b"}, []string{"a", "b"})
	failures := make([]error, len(instances))
	var running sync.WaitGroup
	for i, instance := range instances {
		config := tr.config(instance, closeWindows)
		if _, err := os.Stat(config.StateDir); err == nil && tr.oneIn(3) {
			tr.logf("%s loses its state directory", instance)
			tr.faults.note("state lost")
			failures[i] = os.RemoveAll(config.StateDir)
		} else if err == nil {
			tr.faults.note("state kept")
		}
		tr.runs++
		dice := &generator{Rand: rand.New(rand.NewPCG(tr.seed, 2+tr.runs))}
		running.Go(func() { failures[i] = errors.Join(failures[i], tr.runToEnd(ctx, config, dice)) })
	}
	running.Wait()
	return errors.Join(failures...)
}

func (tr *trial) config(instance string, closeWindows bool) processor.Config {
	c := processor.DefaultConfig()
	c.Brokers, c.Instance, c.StateDir = tr.cluster.ListenAddrs(), instance, filepath.Join(tr.dir, instance)
	c.UntilEnd, c.CloseWindows, c.NoOptimize, c.Standbys = true, closeWindows, tr.oneIn(3), tr.IntN(2)
	c.BatchInterval = pick(tr.generator, time.Microsecond, time.Microsecond, 200*time.Microsecond, 3*time.Millisecond, 50*time.Millisecond)
	if tr.bulky || tr.oneIn(2) {
		c.Memory = 1 << 20
	}
	tr.logf("%s runs: interval %v, memory %d, no-optimize %v, standbys %d", instance, c.BatchInterval, c.Memory, c.NoOptimize, c.Standbys)
	tr.faults.note(fmt.Sprint("no-optimize ", c.NoOptimize))
	return c
}

// runToEnd restarts an instance for as long as it is a fault that ends it, each time with other stages.
func (tr *trial) runToEnd(ctx context.Context, config processor.Config, dice *generator) error {
	for {
		tr.drawStages(&config, dice)
		life, stop := context.WithCancel(ctx)
		tr.faults.locked(func() { tr.faults.stops[instancePrefix+config.Instance] = stop })
		err := processor.Run(life, tr.plan, config)
		injected := ctx.Err() == nil && (life.Err() != nil || errors.Is(err, fatal))
		stop()
		if err == nil || !injected {
			return err
		}
		tr.logf("%s restarts after: %v", config.Instance, err)
		tr.faults.note("restart")
	}
}
