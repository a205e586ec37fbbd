package race

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/internal/harness"
)

// The engines that only this benchmark has.
const (
	flink = "flink"
	floor = "floor"
)

// An engine races with the best of its setups.
type engine struct {
	name  string
	build func(context.Context, options) ([]setup, error)
	runs  func(query) bool
	// setups is what build returned.
	setups []setup
}

var allEngines = []engine{
	{name: suite.Weir, build: buildWeir, runs: func(query) bool { return true }},
	{name: suite.Streams, build: buildStreams, runs: func(q query) bool { return q.source != avroBids }},
	{name: flink, build: buildFlink, runs: only("q2", "q5", "q11")},
	{name: floor, build: buildFloor, runs: only("q0")},
}

func only(names ...string) func(query) bool {
	return func(q query) bool { return slices.Contains(names, q.name) }
}

func engineNames() (names []string) {
	for _, e := range allEngines {
		names = append(names, e.name)
	}
	return names
}

// A setup starts one process, which does all the work and runs until SIGTERM.
type setup struct {
	label string
	start func(job) (*harness.Process, error)
}

// job is what an engine is told. It reads the committed records of NAME-bids and its like, commits its offsets as group
// NAME, and writes NAME-results.
type job struct {
	name, query, brokers, dir string
	source                    source
	// partitions is that of every topic of events, and of the results.
	partitions int
	// grace is the most event time by which one partition can be read ahead of another. Within a partition, time never
	// falls; an engine with a watermark for each allows 5 s.
	grace time.Duration
	// registry is the address of the schema registry, if the query needs one.
	registry string
}

// buildEngines returns the chosen engines that run any of the chosen queries.
func buildEngines(ctx context.Context, opts options) (engines []engine, err error) {
	for _, e := range allEngines {
		if !slices.Contains(opts.engines, e.name) || !slices.ContainsFunc(opts.queries, e.runs) {
			continue
		}
		e.setups, err = e.build(ctx, opts)
		if err != nil {
			return nil, err
		}
		engines = append(engines, e)
	}
	return engines, nil
}

func buildWeir(ctx context.Context, opts options) ([]setup, error) {
	if err := opts.BuildWeir(ctx); err != nil {
		return nil, err
	}
	start := func(j job) (*harness.Process, error) {
		var flags []string
		if j.registry != "" {
			flags = append(flags, "--registry", j.registry)
		}
		if opts.profile {
			flags = append(flags, "--cpu-profile", filepath.Join(suite.OutDir, j.query+".pprof"))
		}
		topology := filepath.Join("bench", "queries", j.query+".yaml")
		return opts.Weir(topology, j.name, j.dir, flags...).Start()
	}
	return []setup{{start: start}}, nil
}

func buildStreams(ctx context.Context, opts options) ([]setup, error) {
	if err := suite.BuildStreams(ctx); err != nil {
		return nil, err
	}
	var setups []setup
	for _, commit := range opts.commits {
		start := func(j job) (*harness.Process, error) {
			args := []string{
				j.query, strconv.Itoa(j.partitions), strconv.FormatInt(j.grace.Milliseconds(), 10),
				"application.id=" + j.name, "bootstrap.servers=" + j.brokers, "state.dir=" + filepath.Join(j.dir, "state"),
				fmt.Sprint("commit.interval.ms=", commit.Milliseconds()),
			}
			if j.source.isTables() {
				// A commit flushes the record caches through the join, which can outlast the default of 10 s.
				args = append(args, "rocksdb.config.setter=weir.bench.RocksTuning", "transaction.timeout.ms=60000")
			}
			return suite.StartStreams(j.dir, "Main", args...)
		}
		setups = append(setups, setup{label: fmt.Sprint("commit ", commit), start: start})
	}
	return setups, nil
}

func buildFloor(ctx context.Context, _ options) ([]setup, error) {
	binary, err := suite.BuildGo(ctx, "bench/floor")
	start := func(j job) (*harness.Process, error) {
		return harness.Start(exec.Command(binary, j.brokers, j.name), j.dir)
	}
	return []setup{{start: start}}, err
}
