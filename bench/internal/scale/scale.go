package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/weirstream/weir/internal/harness"
)

const (
	describeInterval = 100 * time.Millisecond
	// quiet is longer than either engine lets pass between two log lines about a copy that is behind.
	quiet = 6 * time.Second
)

// A phase is one change to the group, or none, and all that follows from it.
type phase struct {
	name   string
	window window
	// balance is how long after a change the group reached the balance that lasted, if it did.
	balance *span
	// late says that the phase ended at its deadline.
	late bool
	// moved marks the shards that had another owner at any time, and orphaned those whose owner was killed.
	moved, orphaned [shards]bool
}

// A scaling takes a group through its phases.
type scaling struct {
	*trial
	live      []*instance
	placement placement
	members   []string
	phases    []phase
}

// scale runs the phases under a steady load.
func (t *trial) scale(ctx context.Context) error {
	s := &scaling{trial: t}
	if err := s.add(ctx, "first", t.disk); err != nil {
		return err
	}
	t.arrivals.startTimelines(t.shardOf)
	defer t.arrivals.startTimelines(nil)
	stop := make(chan struct{})
	stopped := make(chan error, 1)
	go func() { stopped <- t.feed.sendSteadily(ctx, t.rate, stop) }()
	err := s.runPhases(ctx)
	if err != nil {
		t.fail(err)
	}
	close(stop)
	ctx, cancel := t.withDeadline(ctx)
	defer cancel()
	defer context.AfterFunc(ctx, func() { t.fail(context.Cause(ctx)) })() // which also ends a flush that hangs
	if flushErr := <-stopped; err != nil || flushErr != nil {
		return cmp.Or(err, flushErr)
	}
	if err := t.drain(ctx); err != nil {
		return err
	}
	for _, p := range s.phases {
		t.result.Phases = append(t.result.Phases, p.measure(t.arrivals.timelines()))
	}
	t.disk = s.live[0].disk
	return t.retire(ctx, s.live[0])
}

func (s *scaling) runPhases(ctx context.Context) error {
	warmUp, err := s.settle(ctx, "warm-up", time.Now())
	if err != nil {
		return err
	}
	if warmUp.late {
		return errors.New("one instance did not catch up with the load: lower --rate, or raise --commit-interval")
	}
	for _, next := range []func(context.Context) (phase, error){s.rest, s.grow, s.rest, s.shrink, s.crash} {
		p, err := next(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		s.phases = append(s.phases, p)
	}
	return nil
}

func (s *scaling) add(ctx context.Context, name, disk string) error {
	in, err := s.start(ctx, name, disk, false)
	if err == nil {
		s.live = append(s.live, in)
	}
	return err
}

// remove takes an instance off the list, for the caller to end.
func (s *scaling) remove(i int) *instance {
	in := s.live[i]
	s.live = slices.Delete(s.live, i, i+1)
	in.dismiss()
	return in
}

func (s *scaling) rest(ctx context.Context) (phase, error) {
	began := time.Now()
	p := phase{name: fmt.Sprint("steady, ", len(s.live))}
	err := s.watch(ctx, &p, func() (bool, error) { return time.Since(began) >= s.steady, nil })
	p.window = window{began.UnixMilli(), time.Now().UnixMilli()}
	return p, err
}

func (s *scaling) grow(ctx context.Context) (phase, error) {
	const name = "1 to 3"
	began := time.Now()
	if err := errors.Join(s.add(ctx, "second", "second"), s.add(ctx, "third", "third")); err != nil {
		return phase{name: name}, err
	}
	return s.settle(ctx, name, began)
}

func (s *scaling) shrink(ctx context.Context) (phase, error) {
	const name = "3 to 2"
	in := s.remove(2)
	began := time.Now()
	if err := in.Signal(syscall.SIGTERM); err != nil {
		return phase{name: name}, err
	}
	p, err := s.settle(ctx, name, began)
	if err != nil {
		return p, err
	}
	ctx, cancel := s.withDeadline(ctx)
	defer cancel()
	_, err = in.Wait(ctx)
	return p, err
}

// crash kills the oldest instance, which is the group's leader and runs tasks even if the group never balanced.
func (s *scaling) crash(ctx context.Context) (phase, error) {
	const name = "kill -9"
	in := s.remove(0)
	before := s.placement
	began := time.Now()
	in.Kill()
	p, err := s.settle(ctx, name, began)
	// A survivor that lost its membership too has a new id, and all tasks then count as the dead one's.
	for shard, owner := range before {
		p.orphaned[shard] = !slices.Contains(s.members, owner)
	}
	return p, err
}

// settle follows a change until the group has been balanced for a quiet while, in which no copy of state was behind,
// and results are fresh. Missing the deadline is a finding, and no error.
func (s *scaling) settle(ctx context.Context, name string, began time.Time) (phase, error) {
	p := phase{name: name}
	var balanced time.Time
	var held placement
	err := s.watch(ctx, &p, func() (bool, error) {
		now := time.Now()
		if len(s.members) != len(s.live) || !s.placement.balanced(len(s.live)) {
			balanced = time.Time{}
			p.balance = nil
		} else if balanced.IsZero() || held != s.placement {
			balanced = now
			held = s.placement
			p.balance = new(span(now.Sub(began)))
		}
		if p.balance != nil && now.Sub(balanced) >= quiet && s.arrivals.answered(now.Add(-time.Second-2*s.commit)) {
			behind, err := lastBehind(s.live)
			if err != nil || now.Sub(behind) >= quiet {
				return true, err
			}
		}
		p.late = now.Sub(began) >= s.balanceTimeout
		return p.late, nil
	})
	p.window = window{began.UnixMilli(), time.Now().UnixMilli()}
	if p.late {
		s.logf("%s: not settled in time, with %d members (balanced: %t)", name, len(s.members), p.balance != nil)
	} else if err == nil {
		s.logf("%s: balanced after %v", name, p.balance)
	}
	return p, err
}

// watch keeps the placement up to date, and marks the shards that move, until done says yes.
func (s *scaling) watch(ctx context.Context, p *phase, done func() (bool, error)) error {
	before := s.placement
	var asked time.Time
	return harness.Until(ctx, "the end of the phase", func() (bool, error) {
		if time.Since(asked) < describeInterval {
			return false, nil
		}
		asked = time.Now()
		ctx, cancel := s.withDeadline(ctx)
		defer cancel()
		now, members, err := s.describe(ctx)
		if err != nil {
			return false, err
		}
		if members != nil {
			s.placement = now
			s.members = members
			for shard := range shards {
				p.moved[shard] = p.moved[shard] || now[shard] != before[shard]
			}
		}
		return done()
	})
}
