package latency

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/bench/internal/load"
	"github.com/weirstream/weir/internal/harness"
)

const (
	idleTime = 10 * time.Second
	// settleTime is how long after its last transaction an instance counts as idle. It is well above the job's idle_after.
	settleTime = 3 * time.Second
)

func (t *trial) idle(ctx context.Context) error {
	s, err := t.newSender()
	if err != nil {
		return err
	}
	defer s.Close()
	l := newSchedule(job{name: "idle"}, startUp)
	if err := errors.Join(l.play(ctx, s, l.phases[0], t.inputs()[:1], time.Now().Add(-startUp.length)), s.Flush(ctx)); err != nil {
		return err
	}
	process, err := weir("--log-level", "debug")(t, l.name)
	if err != nil {
		return err
	}
	defer process.Kill()
	ctx, cancel := process.WhileRunning(ctx)
	defer cancel()
	if err := t.awaitInput(ctx); err != nil {
		return err
	}
	var before []batch
	err = harness.Until(ctx, "weir to log its batches and then start no more", func() (_ bool, err error) {
		before, err = batchesOf(process)
		return len(before) > 0 && time.Since(before[len(before)-1].Time) > settleTime, err
	})
	if err != nil {
		return err
	}
	from, fromErr := process.CPU()
	pauseErr := load.Sleep(ctx, idleTime)
	to, toErr := process.CPU()
	after, err := batchesOf(process)
	if err := errors.Join(fromErr, pauseErr, toErr, err); err != nil {
		return err
	}
	printTable("| Idle for | Transactions | Share of a core |\n|--:|--:|--:|", []string{
		fmt.Sprintf("| %.0f s | %d | %.1f%% |", idleTime.Seconds(), len(after)-len(before), 100*(to-from).Seconds()/idleTime.Seconds()),
	})
	return nil
}

// awaitInput returns once the engine has committed all the events that were sent.
func (t *trial) awaitInput(ctx context.Context) error {
	ends, err := t.Cluster.Ends(ctx, t.inputs()[0])
	if err != nil {
		return err
	}
	return t.Cluster.AwaitCommitted(ctx, t.run, ends)
}
