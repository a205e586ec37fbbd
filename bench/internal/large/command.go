// Package large measures what state beyond the cache costs in CPU time, and checks every result.
package large

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/weirstream/weir/bench/internal/suite"
)

type options struct {
	*suite.Env
	cases   []string
	keys    int
	times   []int
	memory  int64 // MiB
	timeout time.Duration
}

func caseNames() (names []string) {
	for _, c := range slices.Concat(windowCases, growthCases) {
		names = append(names, c.name)
	}
	return names
}

// Command returns the benchmark as a subcommand of bench/run.
func Command() suite.Command {
	return suite.Command{Name: "large", Summary: "the CPU time of state that is larger than the cache", Benchmark: &options{}}
}

func (o *options) AddFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.cases, "cases", caseNames(), "which to run")
	flags.IntVar(&o.keys, "keys", 1_000_000, "keys in the windows, and in the base size of the other cases")
	flags.IntSliceVar(&o.times, "times", []int{1, 10}, "the sizes of those other cases, as multiples of the base")
	flags.Int64Var(&o.memory, "memory", 128, "weir's --memory in those other cases, in MiB")
	flags.DurationVar(&o.timeout, "timeout", 10*time.Minute, "give up on a run after this long")
}

func (o *options) Validate(*pflag.FlagSet) error {
	if o.keys < keyUnit || o.keys%keyUnit != 0 {
		return fmt.Errorf("--keys must be a multiple of %d", keyUnit)
	}
	if len(o.times) == 0 || slices.Min(o.times) < 1 {
		return fmt.Errorf("--times is %v: each must be at least 1", o.times)
	}
	return suite.CheckChoice("cases", o.cases, caseNames())
}

func (o *options) Run(ctx context.Context, env *suite.Env) error {
	o.Env = env
	if err := o.BuildWeir(ctx); err != nil {
		return err
	}
	fmt.Println("| Case | Keys | State, MB | Timed records | Results | CPU µs a record | CPU µs a result | Ratio to the first size | Peak RSS, MiB |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, c := range windowCases {
		if err := o.runCase(ctx, c, []int{1}); err != nil {
			return err
		}
	}
	for _, c := range growthCases {
		if err := o.runCase(ctx, c, o.times, fmt.Sprintf("--memory=%dMiB", o.memory)); err != nil {
			return err
		}
	}
	return nil
}

// runCase prints a row for each size, if the case was chosen.
func (o *options) runCase(ctx context.Context, c benchCase, sizes []int, flags ...string) error {
	if !slices.Contains(o.cases, c.name) {
		return nil
	}
	var base time.Duration
	for i, times := range sizes {
		keys := o.keys / c.weight * times
		j := c.job(keys, o.keys/c.weight)
		f, err := newTrial(o, j).measure(ctx, flags)
		if err != nil {
			return fmt.Errorf("running %s with %d keys: %w", c.name, keys, err)
		}
		ratio := ""
		if i == 0 {
			base = f.cpu
		} else {
			ratio = fmt.Sprintf("%.2f", f.cpu.Seconds()/base.Seconds())
		}
		micros := f.cpu.Seconds() * 1e6
		fmt.Printf("| %s | %d | %d | %d | %d | %.2f | %.2f | %s | %d |\n",
			c.name, keys, f.state/1e6, j.timed, f.results, micros/float64(j.timed), micros/float64(f.results), ratio, f.rss>>20)
	}
	return nil
}
