package scale

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/weirstream/weir/internal/harness"
)

// An instance is one process of the engine.
type instance struct {
	*harness.Process
	name, disk string
	// dismiss says that its end is intended. Until then, its end fails the trial.
	dismiss func()
	// peakRSS gives its result once the process has ended.
	peakRSS <-chan int64
}

// start starts an instance on the named disk, which is empty when first used.
func (t *trial) start(ctx context.Context, name, disk string, bulk bool) (*instance, error) {
	j := job{run: t.group, instance: name, brokers: t.Cluster.Brokers, dir: filepath.Join(t.dir, disk), memory: t.weirMemory(), bulk: bulk, topology: t.engine.topology}
	if err := os.MkdirAll(j.dir, 0o755); err != nil {
		return nil, err
	}
	p, err := t.engine.start(j)
	if err != nil {
		return nil, err
	}
	running, release := p.WhileRunning(ctx)
	unwatch := context.AfterFunc(running, func() { t.fail(context.Cause(running)) })
	in := &instance{Process: p, name: name, disk: disk, peakRSS: watchRSS(p), dismiss: func() {
		unwatch()
		release()
	}}
	t.instances = append(t.instances, in)
	return in, nil
}

// retire ends the last instance of a stage.
func (t *trial) retire(ctx context.Context, in *instance) error {
	in.dismiss()
	_, err := in.Terminate(ctx)
	return err
}

func (t *trial) diskBytes(disk string) (total int64, _ error) {
	err := filepath.WalkDir(filepath.Join(t.dir, disk, "state"), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}

// lastBehind returns when one of the instances last said that a copy of state had yet to catch up.
func lastBehind(instances []*instance) (last time.Time, _ error) {
	for _, in := range instances {
		lines, err := harness.Logged[struct{ Time time.Time }](in.Process, "restoring")
		if err != nil {
			return last, err
		}
		if n := len(lines); n > 0 && lines[n-1].Time.After(last) {
			last = lines[n-1].Time
		}
	}
	return last, nil
}

// replayTime is from the start of the instance's first restore to the end of its last, by its log.
func (in *instance) replayTime() (time.Duration, error) {
	lines, err := harness.Logged[struct {
		Time time.Time
		Took string
	}](in.Process, "task restored")
	if err != nil {
		return 0, err
	}
	if len(lines) < shards {
		return 0, fmt.Errorf("the log tells of %d restored tasks, and there are %d", len(lines), shards)
	}
	var longest time.Duration
	for _, line := range lines {
		took, err := time.ParseDuration(line.Took)
		if err != nil {
			return 0, fmt.Errorf("reading how long a restore took: %w", err)
		}
		longest = max(longest, lines[len(lines)-1].Time.Sub(line.Time)+took)
	}
	return longest, nil
}

// cleanUp ends the instances, and keeps only their logs and their peak RSS.
func (t *trial) cleanUp(ctx context.Context) error {
	var errs []error
	for _, in := range t.instances {
		in.dismiss()
		in.Kill()
		t.result.PeakRSS = append(t.result.PeakRSS, peak{in.name, <-in.peakRSS})
		text, err := in.Log()
		name := fmt.Sprintf("%s-%s-%s.log", t.engine.name, t.workload.name, in.name)
		errs = append(errs, err, os.WriteFile(filepath.Join(workDir, name), text, 0o644))
	}
	return errors.Join(append(errs, t.CleanUp(ctx, t.group), os.RemoveAll(t.dir))...)
}
