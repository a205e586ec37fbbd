package processor_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"flag"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	inmemory "github.com/weirstream/weir/internal/fake"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/live"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
)

// patience bounds every wait, and judges no speed. The largest scenario takes 12 s of CPU under the race detector,
// and shares the cores with other tests.
const patience = 2 * time.Minute

// TestMain fails the package if any scenario, even one that ends in a refusal, leaves a goroutine behind.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "12") // scenarios mostly wait, so the number of cores is too low a default
	goleak.VerifyTestMain(m)
}

// job is a topology's name and cluster, which outlive its instances. Its source topic is NAME.in, and its sink NAME.out.
type job struct {
	*testing.T
	name   string
	client *kgo.Client
	admin  *kadm.Client
	plan   *topology.Plan
	config processor.Config // of the next instance
	log    logBook          // of all instances
}

// newJob uses the brokers listed in WEIR_TEST_BROKERS, and without those a cluster of its own in memory.
func newJob(t *testing.T, partitions int32, file string) *job {
	brokers := os.Getenv("WEIR_TEST_BROKERS")
	if brokers == "" {
		j, _ := newFakeJob(t, partitions, file)
		return j
	}
	t.Parallel()
	j := connect(t, strings.Split(brokers, ","), file)
	t.Cleanup(j.deleteAll)
	j.create("in", partitions, nil)
	return j
}

// newFakeJob is for a scenario that watches or answers requests itself.
func newFakeJob(t *testing.T, partitions int32, file string) (*job, *kfake.Cluster) {
	t.Parallel()
	fake, err := inmemory.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	j := connect(t, fake.ListenAddrs(), file)
	j.create("in", partitions, nil)
	return j, fake
}

func connect(t *testing.T, brokers []string, file string) *job {
	j := &job{T: t, name: "scenario-" + strings.ToLower(rand.Text()[:10]), config: processor.DefaultConfig()}
	j.config.Brokers = brokers
	j.config.BatchInterval = 20 * time.Millisecond
	j.config.Memory = 32 << 20
	j.config.GroupTimeout = 30 * time.Second // a busy machine must not pass for a crash
	j.config.Logger = slog.New(slog.NewTextHandler(&j.log, nil))
	j.moveElsewhere()
	j.client = j.newClient()
	j.admin = kadm.NewClient(j.client)
	t.Cleanup(func() {
		j.client.Close()
		if t.Failed() {
			t.Log("the instances logged:\n" + j.log.String())
		}
	})
	j.edit(file)
	return j
}

// edit sets the file of the next instance.
func (j *job) edit(file string) {
	j.Helper()
	var err error
	j.plan, err = topology.Parse("job.yaml", []byte(strings.ReplaceAll("name: NAME\n"+file, "NAME", j.name)))
	j.must(err)
	j.allowSmallTimes()
}

// allowSmallTimes lets a scenario count its event times from zero, as weir dev does.
func (j *job) allowSmallTimes() {
	j.plan = new(topology.Plan(graph.Seal(graph.Sealed(*j.plan).Open().WithSmallTimes())))
}

// moveElsewhere gives the next instance an empty state directory.
func (j *job) moveElsewhere() { j.config.StateDir = j.TempDir() }

func (j *job) must(err error) {
	j.Helper()
	if err != nil {
		j.Fatal(err)
	}
}

// await polls until done holds.
func (j *job) await(what string, done func() bool) {
	j.Helper()
	poll := time.NewTicker(25 * time.Millisecond)
	deadline := time.Now().Add(patience)
	defer poll.Stop()
	for ; !done(); <-poll.C {
		if time.Now().After(deadline) {
			j.Fatalf("gave up waiting for %s", what)
		}
	}
}

// instance is one call of Run.
type instance struct {
	job    *job
	board  *live.Board
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func (j *job) launch(config processor.Config) *instance {
	board := &live.Board{}
	ctx, cancel := context.WithCancel(live.With(context.Background(), board))
	in := &instance{job: j, board: board, cancel: cancel, done: make(chan struct{})}
	plan := j.plan
	go func() {
		defer close(in.done)
		in.err = processor.Run(ctx, plan, config)
		if in.err != nil {
			config.Logger.Error("Run returned", "error", in.err)
		}
	}()
	j.Cleanup(func() {
		cancel()
		_ = in.wait()
	})
	return in
}

// start runs an instance as a service.
func (j *job) start() *instance { return j.launch(j.config) }

// startToEnd runs an instance that returns at the end of the input.
func (j *job) startToEnd() *instance {
	config := j.config
	config.UntilEnd = true
	return j.launch(config)
}

// drain processes all the input that there is.
func (j *job) drain() {
	j.Helper()
	j.must(j.startToEnd().wait())
}

// finish also closes every window.
func (j *job) finish() {
	j.Helper()
	config := j.config
	config.UntilEnd = true
	config.CloseWindows = true
	j.must(j.launch(config).wait())
}

func (in *instance) wait() error {
	in.job.Helper()
	select {
	case <-in.done:
	case <-time.After(patience):
		in.job.Fatal("Run does not return")
	}
	return in.err
}

// seeEachOther reports whether each of the instances has an assignment that counts them all, and no other.
func seeEachOther(instances ...*instance) bool {
	return !slices.ContainsFunc(instances, func(in *instance) bool {
		scale := in.board.Snapshot().Scale
		return scale == nil || scale.Instances != len(instances)
	})
}

// stop does what SIGTERM does.
func (in *instance) stop() {
	in.job.Helper()
	in.cancel()
	in.job.must(in.wait())
}

// wantFailure waits for Run to return an error that has all the phrases.
func (in *instance) wantFailure(phrases ...string) {
	j := in.job
	j.Helper()
	err := in.wait()
	for _, phrase := range phrases {
		phrase = strings.ReplaceAll(phrase, "NAME", j.name)
		if err == nil || !strings.Contains(err.Error(), phrase) {
			j.Fatalf("Run returned %v, want an error with %q", err, phrase)
		}
	}
}

type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// logged is for assertions. A test waits on state, never on the log.
func (j *job) logged(phrase string) int { return strings.Count(j.log.String(), phrase) }

func (j *job) wantLoggedAtAll(phrase string) {
	j.Helper()
	if j.logged(phrase) == 0 {
		j.Errorf("the log lacks %q", phrase)
	}
}

func (j *job) wantLogged(phrase string, times int) {
	j.Helper()
	if j.logged(phrase) != times {
		j.Errorf("the log has %q %d times, want %d", phrase, j.logged(phrase), times)
	}
}
