// Package optimiser measures what weir's optimiser gains, by running each job with and without it.
package optimiser

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/weirstream/weir/bench/internal/suite"
)

type options struct {
	*suite.Env
	cases   []string
	runs    int
	scale   float64
	timeout time.Duration
}

func caseNames() (names []string) {
	for _, c := range cases {
		names = append(names, c.name)
	}
	return names
}

// Command returns the benchmark as a subcommand of bench/run.
func Command() suite.Command {
	return suite.Command{
		Name:      "optimiser",
		Summary:   "what the optimiser gains",
		Program:   "bench/internal/optimiser/costly",
		Benchmark: &options{},
	}
}

func (o *options) AddFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.cases, "cases", caseNames(), "which to run")
	flags.IntVar(&o.runs, "runs", 3, "runs of each variant of each case")
	flags.Float64Var(&o.scale, "scale", 1, "multiplies the number of input records")
	flags.DurationVar(&o.timeout, "timeout", 5*time.Minute, "give up on a case after this long")
}

func (o *options) Validate(*pflag.FlagSet) error {
	if o.runs < 1 || !(o.scale >= 0.01 && o.scale <= 100) {
		return errors.New("--runs must be at least 1, and --scale from 0.01 to 100")
	}
	return suite.CheckChoice("cases", o.cases, caseNames())
}

func (o *options) Run(ctx context.Context, env *suite.Env) error {
	o.Env = env
	if err := o.BuildWeir(ctx); err != nil {
		return err
	}
	fmt.Print(tableHead)
	for _, c := range cases {
		if !slices.Contains(o.cases, c.name) {
			continue
		}
		t := trial{options: *o, testCase: c}
		samples, err := t.measure(ctx)
		if err != nil {
			return fmt.Errorf("running %s: %w", c.name, err)
		}
		fmt.Print(c.rows(samples))
	}
	return nil
}
