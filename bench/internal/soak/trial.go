package soak

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/internal/harness"
)

// patience is the time allowed for the start and the end together.
const patience = 2 * time.Minute

// trial is one soak, with topics and a group of its own.
type trial struct {
	options
	run       string
	instances []instance
	samples   []sample
}

func (t *trial) soak(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, t.length+patience)
	defer cancel()
	if err := t.Cluster.CreateTopics(ctx, partitions, t.run+".events", t.run+".shops", t.run+".results"); err != nil {
		return err
	}
	owed := expect(t.events())
	results, err := t.Cluster.NewReader(t.run+".results", owed.result)
	if err != nil {
		return err
	}
	defer results.Close()
	feed, err := t.newFeed(ctx)
	if err != nil {
		return err
	}
	defer feed.sender.Close()

	running := ctx
	for _, name := range []string{"one", "two"} {
		in, err := t.start(filepath.Join(t.Scratch, name))
		if err != nil {
			return err
		}
		defer in.Kill()
		running, _ = in.WhileRunning(running) // ends with ctx
		t.instances = append(t.instances, in)
	}
	if err := harness.Until(running, "both instances to run tasks and keep standbys", func() (bool, error) { return t.sharing(running), nil }); err != nil {
		return err
	}
	log.Printf("sending %d events over %v", t.events(), t.length)
	group, working := errgroup.WithContext(running)
	group.Go(func() error { return feed.play(working, t.events(), t.rate) })
	group.Go(func() error { return t.watch(working) })
	group.Go(func() error { return results.Until(working, func() bool { return owed.full() || owed.err != nil }) })
	if err := group.Wait(); err != nil {
		return errors.Join(err, context.Cause(running), owed.check())
	}

	// Whatever else the instances emit is one result too many.
	if err := errors.Join(t.stop(ctx), results.ToEnd(ctx), t.Cluster.ReadAll(ctx, t.run+".dead-letters", owed.deadLetter)); err != nil {
		return err
	}
	if err := owed.check(); err != nil {
		return err
	}
	log.Printf("the results account for all %d events", t.events())
	return nil
}

func (t *trial) start(dir string) (in instance, err error) {
	in.address, err = harness.FreeAddress()
	if err != nil {
		return in, err
	}
	// The least memory has caches and Pebble's files reach their level early, and few transactions keep the brokers' load small.
	weir := t.Weir("bench/internal/soak/topology.yaml", t.run, dir, "--http", in.address, "--memory=64MiB", "--batch-min=1s")
	in.stateDir = weir.StateDir()
	in.Process, err = weir.Start()
	return in, err
}

func (t *trial) sharing(ctx context.Context) bool {
	for _, in := range t.instances {
		metrics, _ := in.metrics(ctx) // it may not listen yet
		tasks := func(role string) float64 { return metrics[fmt.Sprintf("weir_tasks{role=%q,topology=%q}", role, t.run)] }
		if tasks("running") == 0 || tasks("standby") == 0 || tasks("warming")+tasks("restoring") > 0 {
			return false
		}
	}
	return true
}

// watch takes a sample every second while the load lasts.
func (t *trial) watch(ctx context.Context) error {
	topics, err := t.Cluster.Admin.ListTopics(ctx)
	if err != nil {
		return fmt.Errorf("listing the shuffles: %w", err)
	}
	var shuffles []string
	for _, name := range topics.Names() {
		if strings.HasPrefix(name, t.run+".") && strings.HasSuffix(name, ".shuffle") {
			shuffles = append(shuffles, name)
		}
	}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for end := time.Now().Add(t.length); time.Now().Before(end); <-tick.C {
		var s sample
		s[shuffled], err = t.kept(ctx, shuffles)
		for _, in := range t.instances {
			err = errors.Join(err, in.addTo(ctx, &s))
		}
		if err != nil {
			return fmt.Errorf("taking a sample: %w", err)
		}
		t.samples = append(t.samples, s)
	}
	return nil
}

// kept returns how many offsets the topics hold.
func (t *trial) kept(ctx context.Context, topics []string) (sum float64, err error) {
	starts, err := t.Cluster.Admin.ListStartOffsets(ctx, topics...)
	if err := errors.Join(err, starts.Error()); err != nil {
		return 0, err
	}
	ends, err := t.Cluster.Ends(ctx, topics...)
	ends.Each(func(end kadm.Offset) { sum += float64(end.At - starts[end.Topic][end.Partition].Offset) })
	return sum, err
}

func (t *trial) stop(ctx context.Context) error {
	for _, in := range t.instances {
		cpu, err := in.CPU()
		if err != nil {
			return err
		}
		log.Printf("an instance took %.0f%% of a core", 100*cpu.Seconds()/t.length.Seconds())
		if status, err := in.Terminate(ctx); err != nil || status != 0 {
			return errors.Join(err, fmt.Errorf("weir stopped with status %d:\n%s", status, in.Tail()))
		}
	}
	return nil
}
