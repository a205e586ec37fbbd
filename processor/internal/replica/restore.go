package replica

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/compaction"
	"github.com/weirstream/weir/processor/internal/kafka/fetch"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

// reportInterval is how often a long restore is logged.
const reportInterval = 5 * time.Second

// restore is one stretch of replaying.
type restore struct {
	*Replica
	readers         chan *wire.Reader
	began, reported time.Time
	tick            *time.Ticker
	turn            turn
	// from is the offsets that the stores held when it began, and firstEnd those that the changelogs were first heard to have.
	from, firstEnd int64
	entries        int64
}

func (r *Replica) newRestore(readers chan *wire.Reader) (*restore, error) {
	if err := r.open(); err != nil {
		return nil, err
	}
	now := time.Now()
	held, _ := r.behind()
	r.saved = now
	return &restore{Replica: r, readers: readers, began: now, reported: now, from: held, tick: time.NewTicker(flushInterval)}, nil
}

func (re *restore) close() {
	re.endTurn()
	re.tick.Stop()
}

func (re *restore) following() bool { return re.readers == re.manager.following }

// Follow applies the changelogs as they grow, until ctx ends.
func (r *Replica) Follow(ctx context.Context) error {
	re, err := r.newRestore(r.manager.following)
	if err != nil {
		return err
	}
	defer re.close()
	r.update(func(status *Status) {
		if status.running { // it has just been handed over, with all that there is
			status.running = false
			status.caughtUp = time.Now()
		}
	})
	return re.run(ctx, func() bool { return false })
}

// Load applies the changelogs up to the offsets that the task's last owner committed. Where one is not known, it takes
// the changelog's end, and so waits for any transaction that is open there. If a changelog has lost records, the error
// wraps topics.ErrStateLost, even where the local copy is whole: the next restore would be wrong.
func (r *Replica) Load(ctx context.Context, committed Commit) error {
	if len(r.stores) == 0 {
		return nil
	}
	re, err := r.newRestore(r.manager.loading)
	if err != nil {
		return err
	}
	defer re.close()
	r.closeStreams() // what they have fetched would hold up the fetches of findTarget
	targets := make([]int64, len(r.stores))
	for i, s := range r.stores {
		targets[i], err = re.findTarget(ctx, s, committed)
		if err != nil {
			return err
		}
	}
	err = re.run(ctx, func() bool {
		for i, s := range r.stores {
			if s.at.Offset < targets[i] {
				return false
			}
		}
		return true
	})
	if err != nil {
		return err
	}
	r.closeStreams()
	if err := re.openShards(ctx); err != nil {
		return err
	}
	size := r.Measure()
	r.update(func(status *Status) { *status = Status{Bytes: size, Replayed: re.entries, running: true} })
	level := slog.LevelInfo
	if re.entries == 0 {
		level = slog.LevelDebug
	}
	r.manager.Log.Log(ctx, level, "task restored", "task", r.name, "entries", re.entries, "rebuilt", re.from == 0 && re.entries > 0,
		"took", time.Since(re.began).Round(time.Millisecond).String())
	return nil
}

// findTarget verifies a changelog, and returns the offset up to which it must be applied.
func (re *restore) findTarget(ctx context.Context, s *store, committed Commit) (int64, error) {
	end, err := s.Verify(ctx, re.manager.Cluster, re.manager.Fetcher, re.partition, committed)
	if err != nil {
		return 0, err
	}
	s.last = nil
	if last, known := committed.Last[s.key()]; known {
		s.last = &last
	}
	target, known := committed.Offsets[s.key()]
	if !known {
		target = end
	}
	s.end = max(s.end, target)
	switch {
	case s.at.Offset <= end:
		return target, nil
	case known: // the log has all that was committed, so what it has lost was aborted
		return target, re.startOver(s, "its changelog has been truncated")
	default:
		return 0, s.lostTail(re.partition, s.at.Offset)
	}
}

func (re *restore) run(ctx context.Context, finished func() bool) error {
	defer re.endTurn()
	for !finished() {
		if err := re.beginTurn(ctx); err != nil {
			return err
		}
		more, err := re.step(ctx)
		for more && err == nil && !finished() {
			err = re.yield(ctx)
			if err == nil {
				more, err = re.step(ctx)
			}
		}
		re.endTurn()
		if err != nil || finished() {
			return err
		}
		select {
		case <-re.wake:
		case <-re.tick.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// step applies what has been fetched, and reports whether there may be more at once.
func (re *restore) step(ctx context.Context) (more bool, err error) {
	asked := time.Now()
	for _, s := range re.stores {
		if s.stream == nil {
			s.stream = re.manager.Fetcher.Open(s.Topic.Topic, re.partition, s.at.Offset, re.wake)
		}
		batches, status := s.stream.Peek()
		taken := 0
		for ; taken < len(batches) && !s.restore.Full() && ctx.Err() == nil; taken++ {
			if !s.mayApply(batches[taken], time.Now()) {
				return true, re.startOver(s, "compaction has passed it, so it may have missed deletions")
			}
			if err := re.apply(s, batches[taken]); err != nil {
				return false, err
			}
		}
		s.stream.Pop(taken)
		s.end = max(s.end, status.Stable)
		if status.Err != nil && taken == len(batches) {
			return true, re.recover(s, status.Err)
		}
		atEnd := s.at.Offset >= status.Stable && !status.Asked.IsZero()
		if atEnd {
			s.pass.CaughtUp()
		}
		if s.restore.Full() || atEnd && re.flushDue(s) {
			if err := re.flush(ctx, s); err != nil {
				return false, err
			}
			more = true
		}
		more = more || taken > 0 && !atEnd
		if !atEnd || s.restore.OverBudget() {
			asked = time.Time{}
		} else if status.Asked.Before(asked) {
			asked = status.Asked
		}
	}
	re.report(asked)
	return more, ctx.Err()
}

// flushDue reports whether a store that has caught up should be written to disk. It waits longer where that costs Pebble
// more, so that the flushes of running tasks go first.
func (re *restore) flushDue(s *store) bool {
	waited := time.Since(s.restored)
	switch {
	case !re.following() || s.at.Offset == s.restore.Flushed().Offset || waited < flushInterval:
		return false
	case waited >= largeFlushInterval:
		return true
	}
	return (s.restore.OverBudget() || !s.restore.BeyondCache()) && !re.manager.DB.Behind()
}

func (re *restore) flush(ctx context.Context, s *store) error {
	began := time.Now()
	err := s.restore.Flush(s.at, func() error {
		if time.Since(began) > flushInterval/10 {
			re.closeStreams() // what they hold would keep others from fetching
		}
		re.report(time.Time{})
		return re.yield(ctx)
	})
	s.restored = time.Now()
	return err
}

// openShards turns the restores into the shards that the task runs on.
func (re *restore) openShards(ctx context.Context) (err error) {
	if err := re.beginTurn(ctx); err != nil {
		return err
	}
	for _, s := range re.stores {
		if !s.restore.Fits() {
			if err := re.flush(ctx, s); err != nil {
				return err
			}
		}
		s.shard, err = s.restore.Open()
		if err != nil {
			return err
		}
		s.restore.Close()
		s.restore = nil
	}
	return nil
}

// mayApply reports whether the shard can take the changelog's next batch without having missed a tombstone.
func (s *store) mayApply(b wire.Batch, now time.Time) bool {
	if s.at.Offset == 0 {
		s.pass = compaction.FirstPass(now)
	}
	return s.pass.Read(b.HasGapFrom(s.at.Offset), now)
}

func (re *restore) apply(s *store, b wire.Batch) error {
	err := re.turn.reader.Read(b, s.at.Offset, math.MaxInt64, func(m *record.Message) error {
		re.entries++
		if err := s.restore.Apply(m.Key, m.Value); err != nil {
			return fmt.Errorf("offset %d: %w; only weir may write to that topic", m.Offset, err)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("restoring from %s, partition %d: %w", s.Topic.Name, re.partition, err)
	}
	s.at.Offset = b.Next
	return nil
}

// recover deals with a stream that has ended. Whether a truncated log has lost state is for the task's owner to judge,
// since only a commit says what the log must hold.
func (re *restore) recover(s *store, err error) error {
	if wasTruncated(err) {
		return re.startOver(s, "its changelog has been truncated")
	}
	if gap, ok := errors.AsType[*fetch.OutOfRange](err); ok {
		return s.lostHead(re.partition, gap.Start)
	}
	return fmt.Errorf("restoring from %s, partition %d: %w", s.Topic.Name, re.partition, err)
}

func (re *restore) startOver(s *store, why string) error {
	re.from = 0
	return re.wipe(s, why)
}

// report updates the status. caughtUp is when the replica was found to hold all, and zero if it does not.
func (re *restore) report(caughtUp time.Time) {
	now := time.Now()
	held, lacking := re.behind()
	if re.firstEnd == 0 && held > re.from {
		re.firstEnd = held + lacking
	}
	was := re.Status()
	size := re.Measure()
	status := Status{Bytes: size, Lacks: re.lacks(size), Done: held - re.from, Total: held - re.from + lacking, caughtUp: was.caughtUp}
	if status.Done > 0 {
		status.Left = time.Duration(float64(now.Sub(re.began)) * float64(lacking) / float64(status.Done))
	}
	if !caughtUp.IsZero() {
		status.caughtUp = caughtUp
		re.reported = now
	}
	re.update(func(s *Status) { *s = status })
	if status.Ready() && !was.Ready() {
		re.manager.Ready()
	}
	if now.Sub(re.reported) >= reportInterval && status.Total > 0 {
		re.reported = now
		re.manager.Log.Info("restoring", "task", re.name, "percent", 100*status.Done/status.Total, "left", status.Left.Round(time.Second).String())
	}
}
