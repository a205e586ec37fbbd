package refmodel

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"

	"github.com/weirstream/weir/processor"
)

// signal wakes whoever waits for it, now or next.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (s signal) await(ctx context.Context) {
	select {
	case <-s:
	case <-ctx.Done():
	}
}

// loadResharding loads an instalment while instances that seek no end change the shard count. One time in four they are
// stopped midway, so that the run to the end finds the reshard under way.
func (tr *trial) loadResharding(ctx context.Context, input []*message) error {
	before := len(input) * pick(tr.generator, 1, 2, 3) / 4
	if err := tr.load(ctx, input[:before]); err != nil {
		return err
	}
	for !tr.unfinished && tr.target == tr.shards {
		tr.target = pick(tr.generator, 1, 2, 3, 4, 5, 7)
	}
	abandon := tr.oneIn(4)
	tr.logf("resharding from %d to %d with %d records to come, abandoned %v", tr.shards, tr.target, len(input)-before, abandon)
	live, stop := context.WithCancel(ctx)
	wait := tr.serve(live, stop)
	moving, moved := context.WithCancel(live)
	begun := make(signal, 1)
	var failure error
	var command sync.WaitGroup
	command.Go(func() {
		defer moved()
		failure = tr.reshard(moving, begun)
	})
	begun.await(moving)
	err := tr.trickle(ctx, moving, input[before:])
	if abandon || err != nil {
		moved()
	}
	command.Wait()
	tr.faults.locked(func() { tr.faults.left = 0 })
	stop()
	tr.unfinished = failure != nil
	if !tr.unfinished {
		tr.shards = tr.target
	} else if abandon && errors.Is(failure, context.Canceled) {
		tr.faults.note("run to the end of a reshard that was left")
		failure = nil
	}
	return errors.Join(wait(), failure, err)
}

// serve keeps one or two instances running among faults until ctx ends. One that fails by itself calls stop.
func (tr *trial) serve(ctx context.Context, stop func()) (wait func() error) {
	tr.faults.locked(func() {
		tr.faults.left, tr.faults.odds = pick(tr.generator, 0, 3, 6, 10), pick(tr.generator, 15, 40, 100)
	})
	instances := pick(tr.generator, []string{"a"}, []string{"b"}, []string{"a", "b"})
	failures := make([]error, len(instances))
	var running sync.WaitGroup
	for i, instance := range instances {
		config := tr.config(instance, false)
		config.UntilEnd = false
		tr.runs++
		dice := &generator{Rand: rand.New(rand.NewPCG(tr.seed, 2+tr.runs))}
		running.Go(func() {
			defer stop()
			for ctx.Err() == nil && failures[i] == nil {
				if err := tr.runToEnd(ctx, config, dice); !errors.Is(err, fatal) && !errors.Is(err, context.Canceled) {
					failures[i] = err
				}
			}
		})
	}
	return func() error {
		running.Wait()
		return errors.Join(failures...)
	}
}

// trickle loads a little input after each commit, starting when the group next meets, which it does for every move.
func (tr *trial) trickle(ctx, moving context.Context, input []*message) error {
	for burst := range slices.Chunk(input, 1+len(input)/pick(tr.generator, 1, 2, 3)) {
		tr.faults.joined.await(moving)
		for chunk := range slices.Chunk(burst, 1+len(burst)/6) {
			if err := tr.load(ctx, chunk); err != nil {
				return err
			}
			tr.faults.committing.await(moving)
			if moving.Err() == nil {
				tr.faults.note("input during a reshard")
			}
		}
	}
	return nil
}

// reshard asks until the instances are there to be asked, and notes what has moved.
func (tr *trial) reshard(ctx context.Context, begun signal) error {
	config := processor.DefaultConfig()
	config.Brokers = tr.cluster.ListenAddrs()
	var last processor.Resharding
	for {
		tr.faults.committing.await(ctx)
		err := processor.Reshard(ctx, tr.plan, config, processor.ReshardOptions{Shards: tr.target, Report: func(r processor.Resharding) {
			if last.Moves == nil { // the group has met before now for other reasons
				select {
				case <-tr.faults.joined:
				default:
				}
			}
			last = r
			begun.raise()
		}})
		if err == nil {
			tr.noteMoves(last)
			return nil
		} else if ctx.Err() != nil {
			return fmt.Errorf("the reshard is at %+v: %w", last, ctx.Err())
		} else if !strings.Contains(err.Error(), "no instance") && !strings.Contains(err.Error(), "has not run") {
			return err
		}
	}
}

func (tr *trial) noteMoves(r processor.Resharding) {
	for _, move := range r.Moves {
		if move.Sent == 0 {
			continue
		}
		tr.faults.note(fmt.Sprint("moved to more shards ", r.To > r.From))
		if len(move.Steps) > 1 {
			tr.faults.note("moved a chain")
		}
		for _, s := range tr.job.steps {
			if slices.Contains(move.Steps, s.id) {
				tr.faults.note("moved " + s.label)
			}
		}
	}
}

// movable reports whether the job has a shuffle, which only the engine knows. It must have run.
func (tr *trial) movable(ctx context.Context) bool {
	config := processor.DefaultConfig()
	config.Brokers = tr.cluster.ListenAddrs()
	err := processor.Reshard(ctx, tr.plan, config, processor.ReshardOptions{Shards: tr.target, DryRun: true})
	return err == nil || !strings.Contains(err.Error(), "keeps no state") && !strings.Contains(err.Error(), "no shard would move")
}
