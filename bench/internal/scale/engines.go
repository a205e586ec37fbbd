package scale

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/internal/harness"
)

// shards is also the partitions of every topic. It divides evenly among one, two and three instances.
const shards = 6

// mostShards is the greatest of shardCounts.
const mostShards = 16

// bulkCommit is the least commit interval of Kafka Streams in the stages that measure no gaps.
const bulkCommit = 500 * time.Millisecond

type engine struct {
	name string
	// shuffle and changelog follow a run's name in those of its internal topics.
	shuffle, changelog string
	start              func(job) (*harness.Process, error)
	// topology is weir's file, and reshards says that it is one of those for the reshard part.
	topology string
	reshards bool
}

// job is what an instance is told. It reads RUN-events as group RUN, writes RUN-results, and keeps state in DIR/state.
type job struct {
	run, instance, brokers, dir, topology string
	memory                                int64
	// bulk says that it will be alone and have a backlog, so that all cores are its own.
	bulk bool
}

func buildEngines(ctx context.Context, opts *options) (engines []engine, err error) {
	for _, name := range opts.engines {
		switch name {
		case suite.Weir:
			err = opts.BuildWeir(ctx)
			engines = append(engines,
				engine{name, ".tally.shuffle", ".tally.changelog", opts.startWeir, "bench/internal/scale/tally.yaml", false},
				engine{"weir-running", ".tally.shuffle", ".tally.changelog", opts.startWeir, "bench/internal/scale/reshard.yaml", true},
				engine{"weir-windows", ".windows.shuffle", ".tally.changelog", opts.startWeir, "bench/internal/scale/reshard-windows.yaml", true},
				engine{"weir-open-window", ".tally.shuffle", ".tally.changelog", opts.startWeir, "bench/internal/scale/reshard-open-window.yaml", true})
		case suite.Streams:
			err = suite.BuildStreams(ctx)
			engines = append(engines, engine{name, "-tally-repartition", "-tally-changelog", opts.startStreams, "", false})
		}
		if err != nil {
			return nil, err
		}
	}
	return engines, nil
}

func (o *options) startWeir(j job) (*harness.Process, error) {
	return o.Weir(j.topology, j.run, j.dir,
		"--batch-interval", o.commit.String(), "--group-timeout", o.groupTimeout.String(),
		"--standbys", "1", "--memory", strconv.FormatInt(j.memory, 10),
	).Start()
}

func (o *options) startStreams(j job) (*harness.Process, error) {
	// Under the light load, a second thread would only double the transactions.
	threads := 1
	commit := o.commit
	if j.bulk {
		// Where a commit takes longer than the interval, it works off a backlog only a few records at a time.
		threads = 2
		commit = max(commit, bulkCommit)
	}
	return suite.StartStreams(j.dir, "Handoff", append([]string{
		"application.id=" + j.run, "client.id=" + j.instance, "bootstrap.servers=" + j.brokers,
		"state.dir=" + filepath.Join(j.dir, "state"),
		fmt.Sprint("num.stream.threads=", threads),
		fmt.Sprint("commit.interval.ms=", commit.Milliseconds()),
		fmt.Sprint("session.timeout.ms=", o.groupTimeout.Milliseconds()),
		// Nothing but this timeout ends the transaction of a dead instance, and readers wait for that.
		fmt.Sprint("producer.transaction.timeout.ms=", o.groupTimeout.Milliseconds()),
		"num.standby.replicas=1",
		// The least that it accepts, and all warm-ups at once.
		"probing.rebalance.interval.ms=60000", fmt.Sprint("max.warmup.replicas=", 2*shards),
		// At their defaults, each of these would add to a pause.
		"heartbeat.interval.ms=100", "poll.ms=10", "retry.backoff.ms=10", "consumer.fetch.max.wait.ms=100",
	}, o.streamsSettings...)...)
}
