// Package autoscale starts and stops weir processes as /v1/scale says, under a load that rises and falls, and fails
// unless they follow it.
package autoscale

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/internal/harness"
)

const (
	workDir    = suite.OutDir + "/autoscale" // takes every instance's log
	partitions = 6
	keys       = 1000
	cooldown   = 30 * time.Second
)

// phase is a steady load, and the counts of instances that are right for it. One instance takes under 25 records a second.
type phase struct {
	length            time.Duration
	rate, least, most int
}

var phases = []phase{
	{15 * time.Second, 8, 1, 1},
	{35 * time.Second, 30, 2, 3},
	{40 * time.Second, 66, 4, 6},
	{70 * time.Second, 30, 2, 3},
	{70 * time.Second, 8, 1, 1},
}

type options struct{}

// Command returns the benchmark as a subcommand of bench/run.
func Command() suite.Command {
	return suite.Command{
		Name:      "autoscale",
		Summary:   "instances that follow /v1/scale under a changing load",
		Program:   "bench/internal/autoscale/waiting",
		Benchmark: &options{},
	}
}

func (options) AddFlags(*pflag.FlagSet)       {}
func (options) Validate(*pflag.FlagSet) error { return nil }

func (options) Run(ctx context.Context, env *suite.Env) (err error) {
	if err := os.RemoveAll(workDir); err != nil {
		return err
	}
	if err := env.BuildWeir(ctx); err != nil {
		return err
	}
	if err := os.Setenv("GOMAXPROCS", "1"); err != nil { // so that an instance has one worker on any machine
		return err
	}
	name := harness.UniqueName("autoscale")
	weir := env.Weir("bench/internal/autoscale/calls.yaml", name, workDir, "--scale-cooldown", cooldown.String(), "--memory", "64MiB")
	t := &trial{cluster: env.Cluster, name: name, fleet: fleet{weir: weir}}
	if err := env.Cluster.CreateTopics(ctx, partitions, t.input(), t.output()); err != nil {
		return err
	}
	defer func() {
		t.fleet.kill()
		err = errors.Join(err, env.CleanUp(ctx, name))
	}()
	return t.run(ctx)
}
