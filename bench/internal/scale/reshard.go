package scale

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/harness"
)

// shardCounts starts with that of the topology files.
var shardCounts = []int{4, 16, 6}

type reshardResult struct {
	From int  `json:"from"`
	To   int  `json:"to"`
	Took span `json:"took_ms"`
	// Least is the share of the live bytes that must move for shards to be even. Moved is the live bytes whose shard
	// has changed, by the changelog, and Sent what the tasks say that they put in pieces.
	Least int64 `json:"least_bytes"`
	Moved int64 `json:"moved_bytes"`
	Sent  int64 `json:"sent_bytes"`
	// The longest silence of one shard's keys that stay, before and during the reshard.
	SteadyGap  span `json:"steady_gap_ms"`
	StayingGap span `json:"staying_gap_ms"`
	// The longest time from sending a record to its result.
	SteadyDelay  span `json:"steady_delay_ms"`
	StayingDelay span `json:"staying_delay_ms"`
	MovingDelay  span `json:"moving_delay_ms"`
}

// reshard takes a group through the shard counts, each under a steady load.
func (t *trial) reshard(ctx context.Context) error {
	s := &scaling{trial: t}
	for n := range t.reshardInstances {
		disk := fmt.Sprint("instance-", n)
		if err := s.add(ctx, disk, []string{t.disk, disk}[min(n, 1)]); err != nil {
			return err
		}
	}
	for i, to := range shardCounts[1:] {
		if err := s.reshardOnce(ctx, shardCounts[i], to); err != nil {
			return fmt.Errorf("to %d shards: %w", to, err)
		}
	}
	for _, in := range s.live[1:] {
		in.dismiss()
		in.Kill()
	}
	return t.retire(ctx, s.live[0])
}

func (s *scaling) reshardOnce(ctx context.Context, from, to int) error {
	ctx, cancel := s.withDeadline(ctx)
	defer cancel()
	if err := harness.Until(ctx, "the group to settle", func() (bool, error) { return s.settled(ctx) }); err != nil {
		return err
	}
	before := s.shardOf
	s.arrivals.startTimelines(before)
	defer s.arrivals.startTimelines(nil)
	stop := make(chan struct{})
	stopped := make(chan error, 1)
	go func() { stopped <- s.feed.sendSteadily(ctx, s.rate, stop) }()
	rest := func() int64 {
		select {
		case <-time.After(s.steady):
		case <-ctx.Done():
		}
		return time.Now().UnixMilli()
	}
	steady := window{from: rest()}
	steady.to = rest()
	s.logf("resharding from %d to %d", from, to)
	_, err := s.command(ctx, "reshard", "--shards", fmt.Sprint(to))
	r := reshardResult{From: from, To: to, Took: span(time.Since(time.UnixMilli(steady.to)))}
	during := window{steady.to, rest()}
	close(stop)
	if err != nil {
		return errors.Join(err, <-stopped)
	}
	if err := errors.Join(<-stopped, s.drain(ctx)); err != nil {
		return err
	}
	lines := s.arrivals.timelines()
	r.Sent, err = s.sentBytes(ctx, from, to)
	if err != nil {
		return err
	}
	if err := s.inspectChangelog(ctx); err != nil {
		return err
	}
	for key, size := range s.sizes {
		if before[key] != s.shardOf[key] {
			r.Moved += int64(size)
		}
	}
	r.Least = s.result.LiveBytes * int64(max(from, to)-min(from, to)) / int64(max(from, to))
	r.measure(lines[:from], func(a arrival) bool { return before[a.key] != s.shardOf[a.key] }, steady, during)
	s.result.Reshards = append(s.result.Reshards, r)
	s.logf("%+v", r)
	return nil
}

func (r *reshardResult) measure(lines []timeline, moves func(arrival) bool, steady, during window) {
	for _, line := range lines {
		moving := slices.DeleteFunc(slices.Clone(line), func(a arrival) bool { return !moves(a) })
		r.MovingDelay = max(r.MovingDelay, span(moving.longestDelay(during)))
		if staying := slices.DeleteFunc(slices.Clone(line), moves); len(staying) > 0 {
			r.SteadyGap = max(r.SteadyGap, span(staying.longestGap(steady)))
			r.StayingGap = max(r.StayingGap, span(staying.longestGap(during)))
			r.SteadyDelay = max(r.SteadyDelay, span(staying.longestDelay(steady)))
			r.StayingDelay = max(r.StayingDelay, span(staying.longestDelay(during)))
		}
	}
}

func (t *trial) command(ctx context.Context, verb string, flags ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, t.WeirBinary, append([]string{verb, t.engine.topology, "--brokers", t.Cluster.Brokers}, flags...)...)
	command.Env = append(os.Environ(), "RUN="+t.group)
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("weir %s: %w\n%s", verb, err, exit.Stderr)
	}
	return out, err
}

// settled reports whether every instance is in the group, and no copy of state is behind.
func (s *scaling) settled(ctx context.Context) (bool, error) {
	time.Sleep(time.Second) // each question is a process
	var status struct {
		Instances []struct{ Warming int }
		Tasks     []struct {
			Owner  string
			Copies []struct{ Ready bool }
		}
	}
	out, err := s.command(ctx, "status", "--json")
	if err == nil {
		err = json.Unmarshal(out, &status)
	}
	settled := len(status.Instances) == len(s.live)
	for _, in := range status.Instances {
		settled = settled && in.Warming == 0
	}
	for _, task := range status.Tasks {
		settled = settled && task.Owner != "" && !slices.ContainsFunc(task.Copies, func(c struct{ Ready bool }) bool { return !c.Ready })
	}
	return settled, err
}

// sentBytes sums what the shards that gave slots away have committed of the last reshard.
func (t *trial) sentBytes(ctx context.Context, from, to int) (sent int64, _ error) {
	offsets, err := t.Cluster.Admin.FetchOffsets(ctx, t.group)
	if err != nil {
		return 0, err
	}
	for shard := range from {
		if to < from && shard < to {
			continue
		}
		var mark struct{ Moving struct{ Bytes int64 } }
		committed, _ := offsets.Lookup(t.group+t.engine.shuffle, int32(shard))
		if err := json.Unmarshal([]byte(committed.Metadata), &mark); err != nil {
			return 0, fmt.Errorf("reading the offset of shard %d: %w", shard, err)
		}
		sent += mark.Moving.Bytes
	}
	return sent, nil
}
