package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/integration/chaos/internal/proxy"
	"github.com/weirstream/weir/integration/internal/orders"
	"github.com/weirstream/weir/internal/harness"
)

const (
	// name is that of the group under test, and starts the names of its topics.
	name   = "chaos"
	source = name + "-orders"

	groupTimeout = 3 * time.Second
	// stallTimeout is several times the longest wait that is by design, which is a transaction's timeout.
	stallTimeout = 90 * time.Second
	// maxTries bounds the tries of one fault: past that, what it aims at no longer happens.
	maxTries = 6
)

// run is for one goroutine. Those that it starts report only through fail.
type run struct {
	options
	// ctx ends at the first failure, which is its cause.
	ctx      context.Context
	fail     context.CancelCauseFunc
	dir      string
	topology string
	began    time.Time

	cluster   *harness.Cluster
	restarts  errgroup.Group // of brokers
	load      *load
	instances []*instance
	processes []*harness.Process // all that ever ran
	reshard   resharding

	random  *rand.Rand // of the current fault
	history strings.Builder
	counts  map[string]int
	misses  int
	fullBy  string // what stood for a full disk
}

func newRun(ctx context.Context, o options, dir string) *run {
	r := &run{options: o, dir: dir, began: time.Now(), counts: map[string]int{}, reshard: resharding{to: leastShards}}
	r.ctx, r.fail = context.WithCancelCause(ctx)
	return r
}

func (r *run) perform() error {
	if err := r.setUp(); err != nil {
		return err
	}
	for n, k := range r.kinds {
		if err := r.inject(n+1, k); err != nil {
			return fmt.Errorf("fault %d, %s: %w", n+1, k.name, cmp.Or(context.Cause(r.ctx), err))
		}
	}
	return verify(r)
}

func (r *run) setUp() (err error) {
	if r.weir == "" {
		r.weir, err = orders.BuildWeir(r.ctx, r.dir)
	} else {
		_, err = os.Stat(r.weir)
	}
	if err != nil {
		return err
	}
	// The optimising compilers of three JVMs would take the cores from the instances for minutes.
	if err := os.Setenv("KAFKA_JAVA_OPTS", cmp.Or(os.Getenv("KAFKA_JAVA_OPTS"), "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1")); err != nil {
		return err
	}
	if r.cluster, err = harness.StartCluster(r.ctx, filepath.Join(r.dir, "kafka"), r.nodes); err != nil {
		return err
	}
	ctx, cancel := r.patience()
	defer cancel()
	r.topology, err = r.job.setUp(ctx, r)
	if err != nil {
		return err
	}
	if r.load, err = startLoad(r); err != nil {
		return err
	}
	for _, id := range []string{"a", "b", "c", "d"} {
		p, err := proxy.New(r.cluster.Brokers)
		if err != nil {
			return err
		}
		r.instances = append(r.instances, &instance{name: id, proxy: p, weir: harness.Weir{
			Binary: r.weir, Topology: r.topology, Brokers: p.Brokers, Run: name, Dir: filepath.Join(r.dir, id),
			Flags: []string{"--group-timeout", groupTimeout.String(), "--batch-interval", "500ms", "--memory", "64MiB"},
		}})
	}
	for _, in := range r.instances[:3] {
		if err := r.start(in); err != nil {
			return err
		}
	}
	if err := r.awaitProgress(); err != nil {
		return err
	}
	r.say("the group is working")
	// Short segments have the cleaner at work during the faults, as it is in a long life.
	settings := []kadm.AlterConfig{{Name: "segment.ms", Value: kadm.StringPtr("60000")}}
	topics, err := r.cluster.Admin.ListTopics(r.ctx)
	if err != nil {
		return err
	}
	changelogs := slices.DeleteFunc(topics.Names(), func(topic string) bool { return !strings.HasSuffix(topic, ".changelog") })
	_, err = r.cluster.Admin.AlterTopicConfigs(r.ctx, settings, changelogs...)
	return err
}

// inject makes one fault take effect. Its choices depend on the seed and n, and not on how earlier faults went.
func (r *run) inject(n int, k kind) error {
	r.random = rand.New(rand.NewPCG(r.seed, uint64(2+n)))
	overlap := r.random.IntN(3) == 0
	for range maxTries {
		began := time.Now()
		did, err := k.inject(r)
		if err != nil && !errors.Is(err, errMissed) {
			return err
		}
		if err == nil {
			r.counts[k.name]++
		} else {
			r.misses++
			did = err.Error()
		}
		r.say("%3d %-20s %s (%.1fs)", n, k.name, did, time.Since(began).Seconds())
		if err == nil && overlap {
			return nil
		}
		if stall := r.awaitProgress(); stall != nil || err == nil {
			return stall
		}
	}
	return fmt.Errorf("it had no effect in %d tries", maxTries)
}

// say prints a line of the history, with the time of day by which to find it in the logs.
func (r *run) say(format string, args ...any) {
	line := time.Now().Format("15:04:05.000 ") + fmt.Sprintf(format, args...) + "\n"
	r.history.WriteString(line)
	fmt.Print(line)
}

func (r *run) close() (err error) {
	r.fail(errors.New("the run is over"))
	for _, p := range r.processes {
		p.Kill()
	}
	for _, in := range r.instances {
		in.proxy.Close()
		err = errors.Join(err, in.unmount())
	}
	if r.load != nil {
		r.load.close()
	}
	if r.cluster != nil {
		err = errors.Join(err, r.restarts.Wait(), r.cluster.Close())
	}
	return err
}

func (r *run) summarise() {
	fmt.Println()
	total := 0
	for _, k := range allKinds {
		if n := r.counts[k.name]; n > 0 {
			total += n
			fmt.Printf("%5d %s\n", n, k.name)
		}
	}
	fmt.Printf("%5d faults took effect in %v, and %d more tries had none\n", total, time.Since(r.began).Round(time.Second), r.misses)
	for _, message := range []string{
		"a transaction failed; going on from the last commit",
		"the group went on without this instance for a while; going on from the last commit",
		"aborting the transaction of an instance that is gone",
		"deleting the local copy of state, to restore it from the changelogs",
	} {
		n := 0
		for _, p := range r.processes {
			entries, _ := harness.Logged[struct{}](p, message) // a log that cannot be read has failed the run already
			n += len(entries)
		}
		fmt.Printf("%5d times weir logged %q\n", n, message)
	}
	if r.fullBy != "" {
		fmt.Println("      the full disk was", r.fullBy)
	}
}
