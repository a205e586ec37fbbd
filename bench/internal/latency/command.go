// Package latency measures end-to-end latency, and how weir's batch interval follows the load.
package latency

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/weirstream/weir/bench/internal/suite"
)

// partNames has the parts in the order in which they run. The first also warms up the broker for the rest.
var partNames = []string{"profile", "peer", "steady", "epochs", "transactions", "idle", "memory"}

type options struct {
	*suite.Env
	parts                     []string
	plot                      string
	phase, timeout            time.Duration
	probeRate, warmUp, rounds int
	steadyRate                int
	backlogMiB, memoryMiB     int
}

// Command returns the benchmark as a subcommand of bench/run.
func Command() suite.Command {
	return suite.Command{
		Name:      "latency",
		Summary:   "latency, and how the batch interval follows the load",
		Benchmark: &options{},
	}
}

func (o *options) AddFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.parts, "parts", partNames, "which to run; memory starts its own broker, even under --brokers")
	flags.DurationVar(&o.phase, "phase", 6*time.Second, "length of a phase of the profile; the times of peer, steady and epochs follow it")
	flags.IntVar(&o.probeRate, "probe-rate", 100_000, "records a second that are offered to find the capacity")
	flags.StringVar(&o.plot, "plot", "docs/batching.svg", "where the profile's plot goes, from the top of the checkout")
	flags.IntVar(&o.warmUp, "warm-up", 200_000, "records that warm up the JIT, in the part peer")
	flags.IntVar(&o.steadyRate, "steady-rate", 50_000, "records a second in the heavier load of the part steady")
	flags.IntVar(&o.rounds, "rounds", 50, "timed transactions after each length of pause")
	flags.IntVar(&o.backlogMiB, "backlog", 320, "input of the part memory, in MiB")
	flags.IntVar(&o.memoryMiB, "memory", 64, "weir's --memory there, in MiB")
	flags.DurationVar(&o.timeout, "timeout", 3*time.Minute, "give up on a trial after this long")
}

func (o *options) Validate(*pflag.FlagSet) error {
	switch {
	case o.phase < time.Second || o.phase > time.Minute:
		return errors.New("--phase must be from 1s to 1m")
	case min(o.probeRate, o.warmUp, o.steadyRate, o.rounds, o.backlogMiB, o.memoryMiB) < 1:
		return errors.New("--probe-rate, --warm-up, --steady-rate, --rounds, --backlog and --memory must be at least 1")
	}
	return suite.CheckChoice("parts", o.parts, partNames)
}

func (o *options) Run(ctx context.Context, env *suite.Env) error {
	o.Env = env
	if err := o.BuildWeir(ctx); err != nil {
		return err
	}
	return (&bench{*o}).runParts(ctx)
}

// bench has a method for each part.
type bench struct{ options }

func (b *bench) runParts(ctx context.Context) error {
	single := func(measure func(*trial, context.Context) error) func(context.Context) error {
		return func(ctx context.Context) error {
			return b.try(ctx, func(ctx context.Context, t *trial) error { return measure(t, ctx) })
		}
	}
	parts := map[string]func(context.Context) error{
		"profile": b.profile, "peer": b.peer, "steady": b.steady, "epochs": b.epochs,
		"transactions": single((*trial).transactions), "idle": single((*trial).idle), "memory": b.memory,
	}
	for _, name := range partNames {
		if slices.Contains(b.parts, name) {
			log.Print("part: ", name)
			if err := parts[name](ctx); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

// printTable prints Markdown, under the head that the table has in the manual.
func printTable(head string, rows []string) { fmt.Printf("%s\n%s\n\n", head, strings.Join(rows, "\n")) }
