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

// finishTimeout bounds a run to the end together with the reading of its output.
const finishTimeout = 10 * time.Minute

// verify ends the run, and holds its output to an undisturbed run's and to the model.
func verify(r *run) error {
	if err := awaitReshard(r); err != nil {
		return err
	}
	if err := r.awaitProgress(); err != nil {
		return err
	}
	messages, err := r.load.finish()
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
	r.say("finishing, with %d records of input", len(messages))
	got, err := runToEnd(r, running[0].weir)
	if err != nil {
		return err
	}
	undisturbed, err := runUndisturbed(r, messages)
	if err != nil {
		return err
	}
	want := orders.Expected(messages)
	if err := undisturbed.Compare(want); err != nil {
		return fmt.Errorf("even the undisturbed run differs from the model:\n%w", err)
	}
	if err := got.Compare(undisturbed); err != nil {
		return fmt.Errorf("the output differs from the undisturbed run's, which equals the model's:\n%w", err)
	}
	r.say("the output equals the undisturbed run's and the model's")
	return nil
}

func runUndisturbed(r *run, messages []orders.Message) (orders.Outcome, error) {
	const calm = "undisturbed"
	ctx, cancel := r.patience()
	defer cancel()
	if err := orders.CreateSources(ctx, r.cluster, calm); err != nil {
		return nil, err
	}
	f, err := newFeed(r, calm+"-orders")
	if err != nil {
		return nil, err
	}
	defer f.client.Close()
	f.write(messages)
	if err := f.flush(); err != nil {
		return nil, err
	}
	return runToEnd(r, harness.Weir{Binary: r.weir, Topology: r.topology, Brokers: r.cluster.Brokers, Run: calm, Dir: filepath.Join(r.dir, calm)})
}

func runToEnd(r *run, w harness.Weir) (orders.Outcome, error) {
	ctx, cancel := context.WithTimeoutCause(r.ctx, finishTimeout, errors.New("stalled before the end of the input"))
	defer cancel()
	p, err := w.Start("--until-end", "--close-windows")
	if err != nil {
		return nil, err
	}
	r.processes = append(r.processes, p)
	status, err := p.Wait(ctx)
	if err != nil {
		return nil, err
	}
	if status != 0 {
		return nil, fmt.Errorf("the last run of %s exited with status %d:\n%s", w.Run, status, p.Tail())
	}
	return orders.Read(ctx, r.cluster, w.Run)
}
