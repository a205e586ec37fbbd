// Package scale measures how weir and Kafka Streams hand tasks over, fail over and restore under load, and how weir reshards.
package scale

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/weirstream/weir/bench/internal/suite"
)

const (
	restorePart  = "restore"
	handoffPart  = "handoff"
	countersPart = "counters"
	reshardPart  = "reshard"

	// workDir takes every instance's log.
	workDir = suite.OutDir + "/scale"

	// With its key, count and time, a payload makes an entry of about entryBytes.
	payloadBytes        = 1000
	entryBytes          = 1024
	leastKeys, mostKeys = 1000, 50_000_000
)

var allParts = []string{restorePart, handoffPart, countersPart, reshardPart}

var reshardJobs = []string{"running", "windows", "open-window"}

// A workload is the state that a trial builds.
type workload struct {
	name          string
	keys, payload int
}

type options struct {
	*suite.Env
	engines, parts          []string
	workloads               []workload
	streamsSettings         []string
	reshardJobs             []string
	sizes                   []string
	counters                int
	memory                  byteSize
	rate, reshardInstances  int
	commit, groupTimeout    time.Duration
	steady                  time.Duration
	balanceTimeout, timeout time.Duration
}

// Command returns the benchmark as a subcommand of bench/run.
func Command() suite.Command {
	return suite.Command{
		Name:      "scale",
		Summary:   "handoff, failover, restore and resharding, against Kafka Streams",
		Benchmark: &options{},
	}
}

func (o *options) AddFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&o.engines, "engines", suite.Engines, "who takes part")
	flags.StringSliceVar(&o.sizes, "state", []string{"10MB", "1GB"}, "sizes of state, in entries of 1 KiB")
	flags.Var(&o.memory, "memory", "weir's --memory, which no instance's peak RSS may exceed (default a tenth of the state, and at least 128MiB)")
	flags.StringSliceVar(&o.parts, "parts", allParts, "restore, handoff and reshard run at each size; counters restores small entries")
	flags.StringSliceVar(&o.reshardJobs, "reshard-jobs", reshardJobs, "the jobs of the reshard part")
	flags.IntVar(&o.reshardInstances, "reshard-instances", 2, "instances in the reshard part")
	flags.IntVar(&o.counters, "counters", 2_000_000, "entries in the counters part")
	flags.IntVar(&o.rate, "rate", 2000, "records a second of the steady load")
	flags.DurationVar(&o.commit, "commit-interval", 50*time.Millisecond, "of both engines")
	flags.DurationVar(&o.groupTimeout, "group-timeout", 6*time.Second, "of both engines")
	flags.DurationVar(&o.steady, "steady", 5*time.Second, "length of each phase in which nothing happens")
	flags.DurationVar(&o.balanceTimeout, "balance-timeout", 150*time.Second, "report a group as unbalanced after this long, and go on")
	flags.DurationVar(&o.timeout, "timeout", 5*time.Minute, "fail a trial if a preload, restore or check takes this long")
	flags.StringArrayVar(&o.streamsSettings, "streams-setting", nil, "a further NAME=VALUE for Kafka Streams (repeats)")
}

func (o *options) Validate(*pflag.FlagSet) (err error) {
	if o.rate < 100 || o.reshardInstances < 1 || min(o.commit, o.groupTimeout, o.steady, o.balanceTimeout, o.timeout) < time.Millisecond {
		return errors.New("--rate must be at least 100, --reshard-instances 1, and every duration at least 1ms")
	}
	err = errors.Join(suite.CheckChoice("engines", o.engines, suite.Engines), suite.CheckChoice("parts", o.parts, allParts),
		suite.CheckChoice("reshard-jobs", o.reshardJobs, reshardJobs))
	if err != nil {
		return err
	}
	o.workloads, err = o.listWorkloads()
	return err
}

func (o *options) has(part string) bool { return slices.Contains(o.parts, part) }

func (o *options) wants(e engine, w workload) bool {
	if e.reshards {
		return o.has(reshardPart) && w.payload > 0 && slices.Contains(o.reshardJobs, strings.TrimPrefix(e.name, "weir-"))
	}
	return w.payload == 0 || o.has(restorePart) || o.has(handoffPart)
}

func (o *options) listWorkloads() (all []workload, _ error) {
	if o.has(restorePart) || o.has(handoffPart) || o.has(reshardPart) {
		for _, size := range o.sizes {
			bytes, err := humanize.ParseBytes(size)
			if err != nil || bytes/entryBytes < leastKeys || bytes/entryBytes > mostKeys {
				return nil, fmt.Errorf("--state has %q: give sizes from 1MiB to 50GB", size)
			}
			all = append(all, workload{size, int(bytes / entryBytes), payloadBytes})
		}
	}
	if o.has(countersPart) {
		if o.counters < leastKeys || o.counters > mostKeys {
			return nil, fmt.Errorf("--counters must be from %d to %d", leastKeys, mostKeys)
		}
		all = append(all, workload{name: countersPart, keys: o.counters})
	}
	return all, nil
}

func (o *options) Run(ctx context.Context, env *suite.Env) error {
	o.Env = env
	if err := os.MkdirAll(workDir, 0o755); err != nil {
		return err
	}
	engines, err := buildEngines(ctx, o)
	if err != nil {
		return err
	}
	// A failed trial gives no figures, but does not cost the others theirs.
	var failures []error
	rep := report{CommitInterval: span(o.commit), GroupTimeout: span(o.groupTimeout), Rate: o.rate, Shards: shards}
	for _, w := range o.workloads {
		for _, e := range engines {
			if ctx.Err() != nil {
				break
			}
			if !o.wants(e, w) {
				continue
			}
			t := &trial{options: *o, workload: w, engine: e}
			if err := t.run(ctx); err != nil {
				t.logf("failed")
				failures = append(failures, fmt.Errorf("%s, %s (logs are in %s): %w", e.name, w.name, workDir, err))
				continue
			}
			rep.Trials = append(rep.Trials, t.result)
			failures = append(failures, t.result.checkMemory())
		}
	}
	return errors.Join(append(failures, rep.writeTables(os.Stdout), rep.writeJSON(filepath.Join(suite.OutDir, "scale.json")))...)
}
