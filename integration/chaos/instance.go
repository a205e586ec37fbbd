package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/weirstream/weir/integration/chaos/internal/proxy"
	"github.com/weirstream/weir/internal/harness"
	"github.com/weirstream/weir/internal/live"
)

// instance is a place in the group: a state directory and a proxy, which outlast its processes.
type instance struct {
	name    string
	weir    harness.Weir
	proxy   *proxy.Proxy
	process *harness.Process // nil while it is down
	address string           // of the process's HTTP routes
	// excuse lets the process end without failing the run.
	excuse  context.CancelFunc
	mounted bool
}

// joined reports whether the process has had an assignment. Like warming, it keeps off /v1/status, which would have the
// instance send requests that a trap could catch.
func (in *instance) joined(ctx context.Context) bool {
	var scale live.Scale
	body, answered := harness.Get(ctx, in.address, "/v1/scale", "")
	return answered && json.Unmarshal(body, &scale) == nil && scale.Instances > 0
}

var warmingTasks = regexp.MustCompile(`(?m)^weir_tasks\{.*role="warming".*\} (\d+)$`)

// warming returns how many tasks the process is to take over once it has caught up.
func (in *instance) warming(ctx context.Context) (int, error) {
	metrics, _ := harness.Get(ctx, in.address, "/metrics", "")
	found := warmingTasks.FindSubmatch(metrics)
	if found == nil {
		return 0, fmt.Errorf("instance %s has no metric of its warming tasks", in.name)
	}
	return strconv.Atoi(string(found[1]))
}

func (r *run) start(in *instance) (err error) {
	in.address, err = harness.FreeAddress()
	if err != nil {
		return err
	}
	p, err := in.weir.Start("--http", in.address)
	if err != nil {
		return err
	}
	watch, excuse := context.WithCancel(r.ctx)
	in.process, in.excuse, r.processes = p, excuse, append(r.processes, p)
	go func() {
		if status, _ := p.Wait(watch); watch.Err() == nil {
			r.fail(fmt.Errorf("instance %s exited by itself, with status %d:\n%s", in.name, status, p.Tail()))
		}
	}()
	return nil
}

func (in *instance) kill() error {
	in.excuse()
	if !in.process.Kill() {
		return fmt.Errorf("instance %s exited by itself:\n%s", in.name, in.process.Tail())
	}
	in.process = nil
	return nil
}

func (in *instance) wipe() error { return os.RemoveAll(in.weir.StateDir()) }

func (r *run) terminate(in *instance) error {
	// A process that has only just begun would not catch the signal.
	if err := r.awaitAdmission(in); err != nil {
		return err
	}
	ctx, cancel := r.patience()
	defer cancel()
	in.excuse()
	status, err := in.process.Terminate(ctx)
	if err == nil && status != 0 {
		err = fmt.Errorf("instance %s exited with status %d after SIGTERM:\n%s", in.name, status, in.process.Tail())
	}
	in.process = nil
	return err
}

func (r *run) awaitAdmission(in *instance) error {
	return r.until("instance "+in.name+" to join the group", func(ctx context.Context) (bool, error) { return in.joined(ctx), nil })
}

func (r *run) running() []*instance {
	return slices.DeleteFunc(slices.Clone(r.instances), func(in *instance) bool { return in.process == nil })
}

// victim picks a running instance, and returns once it is in the group.
func (r *run) victim() (*instance, error) {
	in := pick(r, r.running())
	return in, r.awaitAdmission(in)
}

// spare returns an instance that is down. It stops one gracefully if there would otherwise be more than limit
// running once that has started.
func (r *run) spare(limit int) (*instance, error) {
	if running := r.running(); len(running) >= limit {
		in := pick(r, running)
		return in, r.terminate(in)
	}
	return r.instances[slices.IndexFunc(r.instances, func(in *instance) bool { return in.process == nil })], nil
}

// revive starts a killed instance: mostly at once, and sometimes only when the others have taken over its tasks.
func (r *run) revive(in *instance, did string) (string, error) {
	if r.random.IntN(4) == 0 {
		if err := r.awaitProgress(); err != nil {
			return "", fmt.Errorf("%s, and left down: %w", did, err)
		}
		did += ", back after the failover"
	}
	return did, r.start(in)
}

func pick[T any](r *run, from []T) T { return from[r.random.IntN(len(from))] }
