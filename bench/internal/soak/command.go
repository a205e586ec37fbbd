// Package soak runs two instances of weir under a steady load, and fails unless what they use stays level and the
// results account for every record.
package soak

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/internal/harness"
)

type options struct {
	*suite.Env
	length time.Duration
	rate   int
}

func (o *options) events() int { return o.rate * int(o.length/time.Second) }

// Command returns the benchmark as a subcommand of bench/run.
func Command() suite.Command {
	return suite.Command{
		Name:      "soak",
		Summary:   "whether memory, disk and files stay level over a long run",
		Benchmark: &options{},
	}
}

func (o *options) AddFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&o.length, "for", 20*time.Minute, "how long the load lasts; its first fifth is the warm-up")
	flags.IntVar(&o.rate, "rate", 500, "events a second")
}

func (o *options) Validate(*pflag.FlagSet) error {
	if o.length < 10*time.Second || o.rate < 1 {
		return errors.New("--for must be at least 10s, and --rate at least 1")
	}
	return nil
}

func (o *options) Run(ctx context.Context, env *suite.Env) error {
	o.Env = env
	if err := o.BuildWeir(ctx); err != nil {
		return err
	}
	t := trial{options: *o, run: harness.UniqueName("soak")}
	err := t.soak(ctx)
	return errors.Join(err, t.CleanUp(ctx, t.run), report(os.Stdout, t.samples))
}
