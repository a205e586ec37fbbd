package suite

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/harness"
)

// OutDir takes all that a benchmark builds and reports.
const OutDir = "bench/out"

// Env is what a benchmark runs in.
type Env struct {
	Cluster *harness.Cluster
	// Scratch is a folder that is deleted after the benchmark.
	Scratch string
	// WeirBinary is set by --weir, or else by BuildWeir.
	WeirBinary string

	brokers, checkout, program string
	weirFlags                  []string
}

func (e *Env) run(ctx context.Context, b Benchmark) (err error) {
	if err := os.MkdirAll(OutDir, 0o755); err != nil {
		return err
	}
	e.Scratch, err = os.MkdirTemp("", "weir-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(e.Scratch)
	return e.withCluster(ctx, func(env *Env) error { return b.Run(ctx, env) })
}

// withCluster connects to --brokers, or else starts a broker, for as long as use runs.
func (e *Env) withCluster(ctx context.Context, use func(*Env) error) (err error) {
	if e.brokers != "" {
		e.Cluster, err = harness.Connect(ctx, e.brokers)
	} else {
		log.Print("starting Kafka")
		e.Cluster, err = harness.StartCluster(ctx, filepath.Join(e.Scratch, "kafka"), 1)
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, e.Cluster.Close()) }()
	return use(e)
}

// WithOwnBroker gives use a broker that the benchmark has started, even under --brokers. It is for changes to a broker
// that would affect its other users.
func (e *Env) WithOwnBroker(ctx context.Context, use func(*Env) error) error {
	if e.brokers == "" {
		return use(e)
	}
	own := *e
	own.brokers = ""
	return own.withCluster(ctx, use)
}

// BuildWeir compiles weir, unless --weir names a binary. Plain weir gets the compiler's profile, as in a release.
func (e *Env) BuildWeir(ctx context.Context) (err error) {
	switch {
	case e.WeirBinary != "":
	case e.program != "":
		e.WeirBinary, err = BuildGo(ctx, e.program)
	default:
		e.WeirBinary, err = BuildGo(ctx, "cmd/weir", "-pgo=cmd/weir/release.pgo")
	}
	return err
}

// BuildGo compiles the main package in a folder into OutDir, and returns the binary's path.
func BuildGo(ctx context.Context, folder string, flags ...string) (string, error) {
	log.Print("building ", folder)
	binary := filepath.Join(OutDir, filepath.Base(folder))
	args := slices.Concat([]string{"build", "-o", binary}, flags, []string{"./" + folder})
	_, err := harness.Output(exec.CommandContext(ctx, "go", args...))
	return binary, err
}

// Weir returns how to start an instance, whose ${RUN} is run and whose logs and state go to dir. The flags of
// --weir-flag come after those given here, and so override them.
func (e *Env) Weir(topology, run, dir string, flags ...string) harness.Weir {
	return harness.Weir{
		Binary: e.WeirBinary, Topology: topology, Brokers: e.Cluster.Brokers, Run: run, Dir: dir,
		Flags: slices.Concat(flags, e.weirFlags),
	}
}

// CleanUp deletes the group and the topics of a run. It also works after an interrupt or a timeout, since the topics
// may hold gigabytes.
func (e *Env) CleanUp(ctx context.Context, run string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	_, _ = e.Cluster.Admin.DeleteGroup(ctx, run) // there may be none, or a killed instance may still be a member
	return e.Cluster.DeleteTopics(ctx, run)
}
