// Package limits runs weir on input that is far beyond its memory budget, and checks every result.
package limits

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/internal/harness"
)

type options struct {
	*suite.Env
	cases   []string
	rows    int
	memory  int64 // MiB
	timeout time.Duration
}

func caseNames() (names []string) {
	for _, s := range scenarios(0) {
		names = append(names, s.name)
	}
	return names
}

// Command returns the benchmark as a subcommand of bench/run.
func Command() suite.Command {
	return suite.Command{
		Name:      "limits",
		Summary:   "windows, joins and matches far beyond --memory",
		Benchmark: &options{},
	}
}

func (o *options) AddFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.cases, "cases", caseNames(), "which to run")
	flags.IntVar(&o.rows, "rows", 1_000_000, "windows or rows in each case")
	flags.Int64Var(&o.memory, "memory", 256, "weir's --memory, in MiB")
	flags.DurationVar(&o.timeout, "timeout", 3*time.Minute, "give up on a case after this long")
}

func (o *options) Validate(*pflag.FlagSet) error {
	if o.rows < perWindow || o.rows%perWindow != 0 || o.rows > day {
		return fmt.Errorf("--rows must be a multiple of %d, and at most %d", perWindow, day)
	}
	return suite.CheckChoice("cases", o.cases, caseNames())
}

func (o *options) Run(ctx context.Context, env *suite.Env) error {
	o.Env = env
	if err := o.BuildWeir(ctx); err != nil {
		return err
	}
	fmt.Println("| Case | Results | Seconds | CPU seconds | Peak RSS, MiB | `--memory`, MiB | Peak state, MiB | Paused | Failed transactions |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|---|--:|")
	var broken []error
	for _, s := range scenarios(o.rows) {
		if !slices.Contains(o.cases, s.name) {
			continue
		}
		t := trial{options: *o, scenario: s, run: harness.UniqueName("limits")}
		f, err := t.measure(ctx)
		if err != nil {
			return fmt.Errorf("running %s: %w", s.name, err)
		}
		fmt.Printf("| %s | %d | %.1f | %.1f | %d | %d | %d | %t | %d |\n",
			s.name, s.results, f.wall.Seconds(), f.cpu.Seconds(), f.rss>>20, o.memory, f.state>>20, f.paused, f.failed)
		if f.rss > o.memory<<20 {
			broken = append(broken, fmt.Errorf("%s took more than --memory", s.name))
		}
		if f.failed > 0 {
			broken = append(broken, fmt.Errorf("%s had failed transactions", s.name))
		}
	}
	return errors.Join(broken...)
}
