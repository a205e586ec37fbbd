// Command chaos injects faults into weir instances under load on three real Kafka brokers, and then compares what they
// committed with a model. Of weir it may import only internal/harness, internal/shop and the packages under
// integration. docs/internals/testing.md is its manual.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

type options struct {
	seed    uint64
	job     job
	weir    string
	nodes   int
	noMount bool
	kinds   []kind // in the order of injection
}

func main() {
	o, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(2)
	}
	// Nothing that can be caught may end the process before it has cleaned up, a closed pipe included.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err = execute(ctx, o)
	stop()
	if err != nil {
		fmt.Println("FAIL:", err)
		os.Exit(1)
	}
	fmt.Println("PASS")
}

func parseFlags() (o options, err error) {
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the input and of the faults")
	flag.StringVar(&o.weir, "weir", "", "the `binary` to test, which must have the operator of integration/internal/orders/weir; built if left out")
	flag.BoolVar(&o.noMount, "no-mount", false, "stand in for a full disk with a file size limit, even where mounting is allowed")
	flag.IntVar(&o.nodes, "nodes", 3, "brokers: 3, or 1 for a busy machine, which leaves out broker-kill")
	faults := flag.Int("faults", 200, "how many faults must take effect")
	short := flag.Bool("short", false, "inject each kind but reshard-unrecorded once, whatever --faults says")
	only := flag.String("only", "", "inject only these `kinds`, with commas: "+names(allKinds))
	jobName := flag.String("job", "events", "the topology: events, or tables for updating streams")
	flag.Parse()
	if flag.NArg() > 0 {
		return o, fmt.Errorf("%q is not a flag; see --help", flag.Arg(0))
	}
	newJob, known := jobs[*jobName]
	if !known {
		return o, fmt.Errorf("--job: %q is neither events nor tables", *jobName)
	}
	o.job = newJob(o.seed)
	kinds, err := selectKinds(*only)
	if err != nil {
		return o, err
	}
	kinds = slices.DeleteFunc(slices.Clone(kinds), func(k kind) bool {
		return k.broker && o.nodes == 1 || k.slow && *short && *only == "" || k.large && *jobName == "tables"
	})
	if o.nodes != 1 && o.nodes != 3 || len(kinds) == 0 {
		return o, errors.New("--nodes must be 3 or 1; broker-kill needs 3, and kill-in-ingest needs --job events")
	}
	if *short {
		*faults = len(kinds)
	}
	if *faults < 1 {
		return o, errors.New("--faults must be at least 1")
	}
	o.kinds = schedule(o.seed, kinds, *faults)
	return o, nil
}

// execute keeps the run's folder only if the run fails.
func execute(ctx context.Context, o options) error {
	dir, err := os.MkdirTemp("", "weir-chaos-")
	if err != nil {
		return err
	}
	fmt.Printf("seed %d, %d faults, in %s\n", o.seed, len(o.kinds), dir)
	r := newRun(ctx, o, dir)
	err = r.perform()
	err = errors.Join(err, r.close())
	r.summarise()
	if err != nil {
		return fmt.Errorf("%w\n\nseed %d, after these faults:\n%s\nthe logs of instances and brokers are kept in %s",
			err, o.seed, r.history.String(), dir)
	}
	return os.RemoveAll(dir)
}
