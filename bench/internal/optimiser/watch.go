package optimiser

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/harness"
)

const sizeInterval = 250 * time.Millisecond

// watch measures a run from the start of its process to the end.
func watch(ctx context.Context, cluster *harness.Cluster, weir harness.Weir) (s sample, err error) {
	before, err := childrenCPU()
	if err != nil {
		return s, err
	}
	start := time.Now()
	process, err := weir.Start("--until-end", "--close-windows")
	if err != nil {
		return s, err
	}
	defer process.Kill()
	ended := make(chan struct{})
	watched := make(chan error)
	logs := shuffleLogs{}
	go func() { watched <- logs.follow(ctx, cluster, weir.Run, ended) }()
	status, err := process.Wait(ctx)
	s.wall = time.Since(start)
	close(ended)
	if err == nil && status != 0 {
		err = fmt.Errorf("weir exited with status %d:\n%s", status, process.Tail())
	}
	after, cpuErr := childrenCPU()
	err = errors.Join(err, cpuErr, <-watched)
	for _, size := range logs {
		s.shuffled += size
	}
	s.cpu = after - before
	return s, err
}

// childrenCPU is the user and system time of all child processes that have ended.
func childrenCPU() (time.Duration, error) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err
}

// shuffleLogs has the size on the brokers' disks of each replica of a run's shuffles.
//
// Deleting rows only moves a log's start. Its files stay until the broker's next round of retention, and if that
// falls into a run, the log is seen to shrink and the run fails.
type shuffleLogs map[string]int64

func (l shuffleLogs) follow(ctx context.Context, cluster *harness.Cluster, run string, ended <-chan struct{}) error {
	for {
		select {
		case <-ended:
			return l.measure(ctx, cluster, run)
		case <-time.After(sizeInterval):
			if err := l.measure(ctx, cluster, run); err != nil {
				return err
			}
		}
	}
}

func (l shuffleLogs) measure(ctx context.Context, cluster *harness.Cluster, run string) error {
	all, err := cluster.Admin.DescribeAllLogDirs(ctx, nil)
	for _, dirs := range all {
		dirs.EachPartition(func(p kadm.DescribedLogDirPartition) {
			if !strings.HasPrefix(p.Topic, run+".") || !strings.HasSuffix(p.Topic, ".shuffle") {
				return
			}
			name := fmt.Sprintf("%s, partition %d, on broker %d", p.Topic, p.Partition, p.Broker)
			if p.Size < l[name] {
				err = fmt.Errorf("files of %s were deleted during the run; run the case again", name)
			}
			l[name] = p.Size
		})
	}
	if err != nil {
		return fmt.Errorf("measuring the shuffles: %w", err)
	}
	return nil
}
