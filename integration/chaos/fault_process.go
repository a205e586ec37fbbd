package main

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/weirstream/weir/integration/chaos/internal/proxy"
)

// takeOverTime is how long a paused instance is kept waiting, once it is out of the group, for others to redo its work.
const takeOverTime = 2 * time.Second

// crash kills a victim at any moment.
func crash(r *run) (*instance, error) {
	in, err := r.victim()
	if err != nil {
		return nil, err
	}
	r.sleep(0, 300*time.Millisecond)
	return in, in.kill()
}

func killAtRandom(r *run) (string, error) {
	in, err := crash(r)
	if err != nil {
		return "", err
	}
	return r.revive(in, in.name+" killed")
}

func killAt(point proxy.Point) injection {
	return func(r *run) (string, error) {
		in, trap, err := r.catch(point)
		if err != nil {
			return "", err
		}
		return killHeld(r, in, trap, in.name+" killed")
	}
}

func killHeld(r *run, in *instance, trap *proxy.Trap, did string) (string, error) {
	err := in.kill()
	if trap.Drop(); err != nil {
		return "", err
	}
	return r.revive(in, did)
}

func restartInOrder(r *run) (string, error) {
	in := pick(r, r.running())
	if err := r.terminate(in); err != nil {
		return "", err
	}
	return in.name + " stopped and started", r.start(in)
}

func join(r *run) (string, error) {
	in, err := r.spare(len(r.instances))
	if err != nil {
		return "", err
	}
	if err := r.start(in); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s joined, making %d", in.name, len(r.running())), r.awaitAdmission(in)
}

func depart(r *run) (string, error) {
	if len(r.running()) == 2 {
		if _, err := join(r); err != nil {
			return "", err
		}
	}
	in := pick(r, r.running())
	return fmt.Sprintf("%s left %d behind", in.name, len(r.running())-1), r.terminate(in)
}

func pauseAtRandom(r *run) (string, error) {
	in, err := r.victim()
	if err != nil {
		return "", err
	}
	r.sleep(0, 300*time.Millisecond)
	return pause(r, in)
}

// pauseAt delivers the held request only when its sender wakes, which is after its tasks have gone to others.
func pauseAt(point proxy.Point) injection {
	return func(r *run) (string, error) {
		in, trap, err := r.catch(point)
		if err != nil {
			return "", err
		}
		defer trap.Pass()
		return pause(r, in)
	}
}

func pause(r *run, in *instance) (string, error) {
	if err := in.process.Signal(syscall.SIGSTOP); err != nil {
		return "", err
	}
	if err := r.awaitEviction(in); err != nil {
		return "", err
	}
	// Others may be waiting for the sleeper's transaction, and its timeout must not do the work of fencing.
	ctx, cancel := context.WithTimeout(r.ctx, takeOverTime)
	defer cancel()
	did := in.name + " woke after others had committed"
	if r.cluster.AwaitCommitted(ctx, name, r.load.ends()) != nil {
		did = in.name + " woke out of the group, before others had caught up"
	}
	return did, in.process.Signal(syscall.SIGCONT)
}
