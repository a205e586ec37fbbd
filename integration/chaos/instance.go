package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/weirstream/weir/integration/chaos/internal/proxy"
	"github.com/weirstream/weir/internal/harness"
)

// instance is a place in the group: a state directory and a proxy, which outlast its processes.
type instance struct {
	name    string
	weir    harness.Weir
	proxy   *proxy.Proxy
	process *harness.Process // nil while it is down
	// excuse lets the process end without failing the run.
	excuse  context.CancelFunc
	mounted bool
}

// grant is what weir logs of its tasks.
type grant struct{ Running, Warming int }

func (in *instance) grants() ([]grant, error) {
	return harness.Logged[grant](in.process, "tasks assigned")
}

func (r *run) start(in *instance) error {
	p, err := in.weir.Start()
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
	if err := r.awaitSeat(in); err != nil {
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

func (r *run) awaitSeat(in *instance) error {
	return r.until("instance "+in.name+" to join the group", func(context.Context) (bool, error) {
		grants, err := in.grants()
		return len(grants) > 0, err
	})
}

func (r *run) running() []*instance {
	return slices.DeleteFunc(slices.Clone(r.instances), func(in *instance) bool { return in.process == nil })
}

// victim picks a running instance, and returns once it is in the group.
func (r *run) victim() (*instance, error) {
	in := pick(r, r.running())
	return in, r.awaitSeat(in)
}

// spare returns an instance that is down. It stops one in good order if there would otherwise be more than limit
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
