// Package race measures the throughput of weir and its peers on Nexmark queries, and on changing tables.
package race

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/weirstream/weir/bench/internal/suite"
)

type options struct {
	*suite.Env
	queries          []query
	engines          []string
	records, rows    int
	warmUps, runs    int
	partitions, keys int
	seed             uint64
	timeout          time.Duration
	commits          []time.Duration
	profile, growth  bool
	// auctions is for the input, and set only by --growth.
	auctions int
}

// Command returns the benchmark as a subcommand of bench/run.
func Command() suite.Command {
	return suite.Command{
		Name:    "race",
		Summary: "throughput on Nexmark queries and changing tables, against Kafka Streams and Flink",
		Arguments: fmt.Sprintf("Names of queries may follow the flags.\nBy default: %v\nOn request: %v\nOn changing tables: %v",
			nexmarkQueries, otherQueries, tableQueries),
		Benchmark: &options{},
	}
}

func (o *options) AddFlags(flags *pflag.FlagSet) {
	flags.IntVar(&o.records, "records", 0, "input records in each run; by default each query has its own number")
	flags.IntVar(&o.rows, "rows", 1_000_000, "orders in the changing tables, which the first warm-up inserts")
	flags.IntVar(&o.warmUps, "warm-ups", 3, "runs before the timed ones")
	flags.IntVar(&o.runs, "runs", 3, "timed runs of each query by each engine")
	flags.IntVar(&o.partitions, "partitions", 4, "partitions of each topic")
	flags.IntVar(&o.keys, "keys", 1, "a factor on the open auctions and the active people")
	flags.BoolVar(&o.growth, "growth", false, "run weir alone, and then with ten times the records, keys, partitions and state in turn")
	flags.StringSliceVar(&o.engines, "engines", engineNames(), "who takes part")
	flags.Uint64Var(&o.seed, "seed", 1, "seed of the input")
	flags.DurationSliceVar(&o.commits, "commit-intervals", []time.Duration{100 * time.Millisecond, time.Second}, "Kafka Streams tries each, and races with its best")
	flags.BoolVar(&o.profile, "cpu-profile", false, "profile weir on each query, warm-up included, into bench/out/QUERY.pprof")
	flags.DurationVar(&o.timeout, "timeout", 3*time.Minute, "give up on a run after this long")
}

func (o *options) Validate(flags *pflag.FlagSet) (err error) {
	if o.records < 0 || min(o.rows, o.runs, o.warmUps, o.partitions, o.keys) < 1 {
		return errors.New("--records, --rows, --warm-ups, --runs, --partitions and --keys must be at least 1")
	}
	if o.growth {
		o.engines = []string{suite.Weir}
		if !flags.Changed("warm-ups") {
			o.warmUps = growthWarmUps
		}
	}
	if err := suite.CheckChoice("engines", o.engines, engineNames()); err != nil {
		return err
	}
	o.queries, err = findQueries(flags.Args())
	return err
}

func (o *options) Run(ctx context.Context, env *suite.Env) error {
	o.Env = env
	engines, err := buildEngines(ctx, *o)
	if err != nil {
		return err
	}
	r := race{options: *o, inputFiles: map[input]*inputFile{}}
	if o.growth {
		return r.grow(ctx, engines, os.Stdout)
	}
	results, failures := r.runAll(ctx, engines)
	return errors.Join(failures, report(results))
}
