package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/weirstream/weir/integration/internal/orders"
	"github.com/weirstream/weir/internal/harness"
)

// finishTimeout bounds the runs to the end together with the reading of their output.
const finishTimeout = 10 * time.Minute

// verify ends the run, and has the job check its output.
func verify(r *run) error {
	if err := awaitReshard(r); err != nil {
		return err
	}
	if err := r.awaitProgress(); err != nil {
		return err
	}
	sent, err := r.load.finish()
	if err != nil {
		return err
	}
	running := r.running()
	for _, in := range running {
		if err := r.terminate(in); err != nil {
			return err
		}
	}
	if err := awaitBrokers(r); err != nil {
		return err
	}
	r.say("finishing, with %d records of input", sent)
	ctx, cancel := context.WithTimeoutCause(r.ctx, finishTimeout, errors.New("stalled before the end of the input"))
	defer cancel()
	if err := runToEnd(ctx, r, running[0].weir); err != nil {
		return err
	}
	return r.job.verify(ctx, r)
}

func runUndisturbed(ctx context.Context, r *run, messages []orders.Message) (orders.Outcome, error) {
	const calm = "undisturbed"
	if err := orders.CreateSources(ctx, r.cluster, calm); err != nil {
		return nil, err
	}
	f, err := newFeed(r, calm+"-orders")
	if err != nil {
		return nil, err
	}
	defer f.client.Close()
	f.write(recordsOf(messages))
	if err := f.flush(); err != nil {
		return nil, err
	}
	w := harness.Weir{Binary: r.weir, Topology: r.topology, Brokers: r.cluster.Brokers, Run: calm, Dir: filepath.Join(r.dir, calm)}
	if err := runToEnd(ctx, r, w); err != nil {
		return nil, err
	}
	return orders.Read(ctx, r.cluster, calm)
}

func runToEnd(ctx context.Context, r *run, w harness.Weir) error {
	p, err := w.Start("--until-end", "--close-windows")
	if err != nil {
		return err
	}
	r.processes = append(r.processes, p)
	status, err := p.Wait(ctx)
	if err == nil && status != 0 {
		err = fmt.Errorf("the last run of %s exited with status %d:\n%s", w.Run, status, p.Tail())
	}
	return err
}
