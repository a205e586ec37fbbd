package runtime

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/statestore"
)

const jobTimeout = 10 * time.Second

// periodicJob is something that the instance does now and then without holding up its tasks.
type periodicJob struct {
	name  string
	every time.Duration
	// timeout is zero for jobTimeout.
	timeout time.Duration
	// plan is called by the loop, and returns nil where there is nothing to do.
	plan func() asyncCall

	next     time.Time
	underWay bool
}

func (in *instance) listJobs() []*periodicJob {
	soon := in.edge.Now().Add(time.Second)
	return []*periodicJob{
		{name: "finding out whether the run has ended", plan: in.checkEnd},
		{name: "reading the shards' watermarks", every: tickInterval, plan: in.floors.findFloors},
		{name: "reading the epochs that tasks wait for", every: tickInterval / 2, plan: in.scheduler.watchEpochs},
		{name: "finding out whether tables are loaded", plan: in.tables.checkTables},
		{name: "checking the topology against a sample", timeout: jobTimeout + in.scheduler.sampleGate.MaxReadTime(), plan: in.scheduler.takeSample},
		{name: "comparing the partitions' watermarks", every: skewInterval, plan: in.aligner.checkSkew},
		{name: "dividing the memory for buffers", plan: in.tasks.limitBuffers},
		{name: "counting the free cores", every: stagingInterval, plan: in.stager.countCores},
		{name: "showing the instance", every: showInterval, plan: in.monitor.show},
		{name: "reading the group's status", plan: in.monitor.inspectGroup},
		{name: "looking for a reshard", every: tickInterval / 2, plan: in.resharding.watchSharding()},
		{name: "recording a step of the reshard", every: tickInterval / 2, plan: in.resharding.advance},
		{name: "finding out what the group needs", every: min(time.Second, in.scalePeriod()/2), plan: in.autoscaler.followScale()},
		{name: "beginning a reshard", plan: in.resharding.autoReshard},
		{name: "writing the meta topic", every: time.Second, plan: in.publisher.publish},
		{name: "syncing the state directory", every: time.Second, next: soon, plan: in.syncDisk},
		{name: "deleting processed rows from the shuffles", every: 5 * time.Second, next: soon, plan: in.topicWatcher.purge},
		{name: "looking for changes to topics", every: 3 * time.Second, next: soon, plan: in.topicWatcher.watchTopics},
		{name: "reading the settings of the sinks", every: 3 * time.Second, next: soon, plan: in.outputs.watchLimits},
		{name: "logging counts", every: time.Minute, next: soon.Add(time.Minute), plan: func() asyncCall {
			in.setup.Warnings.Summarise()
			return nil
		}},
	}
}

// runJobs starts the periodic jobs that are due, and flushes state. A periodic job that fails is simply done again, unless
// the brokers refuse it.
func (in *instance) runJobs() {
	now := in.edge.Now()
	in.stager.planStages(now)
	for _, c := range in.jobs {
		if c.underWay || now.Before(c.next) {
			continue
		}
		c.next = now.Add(c.every)
		call := c.plan()
		c.underWay = call != nil
		if !c.underWay {
			continue
		}
		in.edge.Go(func() {
			ctx, cancel := context.WithTimeout(in.calls.background, cmp.Or(c.timeout, jobTimeout))
			defer cancel()
			then, err := call(ctx)
			in.calls.post(in.calls.background, func() error {
				c.underWay = false
				if err == nil && then != nil {
					return then()
				}
				if cluster.AuthorizationError(err) != nil {
					return err
				}
				if err != nil && !cluster.Retriable(err) {
					c.next = in.edge.Now().Add(time.Minute)
					in.Logger.Warn("failed at "+c.name+"; trying again in a minute", "error", err)
				}
				return nil
			})
		})
	}
	in.tasks.flushState()
}

func (in *instance) syncDisk() asyncCall {
	return func(context.Context) (func() error, error) {
		err := in.db.Sync()
		if _, fatal := errors.AsType[*statestore.WriteError](err); fatal {
			return func() error { return err }, nil
		}
		return nil, err
	}
}
