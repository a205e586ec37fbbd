//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/integration/internal/orders"
	"github.com/weirstream/weir/internal/harness"
	"github.com/weirstream/weir/internal/live"
)

const partitions = orders.Partitions

// A job is one deployment of a topology, with a group and topics of its own. Its methods fail the test on any error.
type job struct {
	t *testing.T
	// ctx ends at the test's deadline.
	ctx                 context.Context
	name, topology, dir string
	addresses           sync.Map // of each process that serves HTTP
}

func newJob(t *testing.T, topology string, topics ...string) *job {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
	t.Cleanup(cancel)
	j := &job{t: t, ctx: ctx, name: harness.UniqueName("test"), topology: filepath.Join("testdata", topology), dir: t.TempDir()}
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		if err := cluster.DeleteTopics(ctx, j.name); err != nil {
			t.Error(err)
		}
	})
	for _, topic := range topics {
		j.must(cluster.CreateTopics(ctx, partitions, j.name+topic))
	}
	return j
}

func (j *job) must(err error) {
	j.t.Helper()
	if err != nil {
		j.t.Fatal(err)
	}
}

// instance describes the instance with this name. The same name has the same state directory.
func (j *job) instance(name string) harness.Weir {
	return harness.Weir{
		Binary: binary, Topology: j.topology, Brokers: cluster.Brokers, Run: j.name, Dir: filepath.Join(j.dir, name),
		Flags: []string{"--group-timeout", "3s", "--batch-interval", "50ms"},
	}
}

// start starts an instance that is killed at the end of the test, and shows its log if the test failed.
func (j *job) start(w harness.Weir, flags ...string) *harness.Process {
	j.t.Helper()
	p, err := w.Start(flags...)
	j.must(err)
	started := time.Now()
	j.t.Cleanup(func() {
		p.Kill()
		if j.t.Failed() {
			j.t.Logf("log of %s, started at %s:\n%s", filepath.Base(w.Dir), started.Format(time.TimeOnly), p.Tail())
		}
	})
	return p
}

// awaitStatus waits on the /v1/status of an instance that serves HTTP.
func (j *job) awaitStatus(p *harness.Process, what string, done func(*live.Snapshot) bool) *live.Snapshot {
	j.t.Helper()
	address, _ := j.addresses.Load(p)
	ctx, cancel := p.WhileRunning(j.ctx)
	defer cancel()
	var status *live.Snapshot
	j.must(harness.Until(ctx, what, func() (bool, error) {
		body, answered := harness.Get(ctx, address.(string), "/v1/status", stateToken)
		if !answered {
			return false, nil
		}
		status = new(live.Snapshot)
		err := json.Unmarshal(body, status)
		return err == nil && done(status), err
	}))
	return status
}

// owned counts the tasks that the group has given an instance to run.
func owned(status *live.Snapshot) (tasks int) {
	for _, t := range status.Tasks {
		if t.Role == live.RoleRunning || t.Role == live.RoleRestoring {
			tasks++
		}
	}
	return tasks
}

// kill is kill -9. An instance that had ended by itself fails the test.
func (j *job) kill(p *harness.Process) {
	j.t.Helper()
	if !p.Kill() {
		j.t.Fatal("weir had exited before it was killed")
	}
}

func (j *job) terminate(p *harness.Process) {
	j.t.Helper()
	status, err := p.Terminate(j.ctx)
	j.must(err)
	if status != 0 {
		j.t.Fatalf("exit status %d after SIGTERM, want 0", status)
	}
}

func (j *job) awaitSuccess(p *harness.Process) {
	j.t.Helper()
	status, err := p.Wait(j.ctx)
	j.must(err)
	if status != 0 {
		j.t.Fatalf("exit status %d, want 0", status)
	}
}

// awaitInput waits until all of a source topic is committed, while these instances run.
func (j *job) awaitInput(topic string, running ...*harness.Process) {
	j.t.Helper()
	ctx := j.ctx
	for _, p := range running {
		watched, cancel := p.WhileRunning(ctx)
		defer cancel()
		ctx = watched
	}
	ends, err := cluster.Ends(ctx, j.name+topic)
	j.must(err)
	j.must(cluster.AwaitCommitted(ctx, j.name, ends))
}

// kcat writes lines to a topic with a client that shares nothing with weir. It is safe to call from any goroutine.
func (j *job) kcat(topic string, lines []string, flags ...string) error {
	cmd := exec.CommandContext(j.ctx, "kcat", append([]string{"-P", "-b", cluster.Brokers, "-t", j.name + topic}, flags...)...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	_, err := harness.Output(cmd)
	return err
}

// read returns what a read-committed consumer sees in a topic.
func (j *job) read(topic string) (records []*kgo.Record) {
	j.t.Helper()
	j.must(cluster.ReadAll(j.ctx, j.name+topic, func(r *kgo.Record) { records = append(records, r) }))
	return records
}
