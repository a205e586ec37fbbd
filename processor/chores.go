package processor

import (
	"cmp"
	"context"
	"time"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

const choreTimeout = 10 * time.Second

// chore is something that the instance does now and then without holding up its tasks.
type chore struct {
	name  string
	every time.Duration
	// timeout is zero for choreTimeout.
	timeout time.Duration
	// plan is called by the loop, and returns nil where there is nothing to do.
	plan func() errand

	next     time.Time
	underWay bool
}

// errand runs in the background, and must not touch what the loop owns. Unless it fails, the loop then calls then.
type errand func(context.Context) (then func() error, err error)

func (in *instance) listChores() []*chore {
	soon := time.Now().Add(time.Second)
	return []*chore{
		{name: "finding out whether the run has ended", plan: in.checkEnd},
		{name: "reading the shards' watermarks", every: tickInterval, plan: in.findFloors},
		{name: "finding out whether tables are loaded", plan: in.checkTables},
		{name: "checking the topology against a sample", timeout: in.sampleGate.timeout(), plan: func() errand { return in.sampleGate.job(in.layout) }},
		{name: "comparing the partitions' watermarks", every: skewInterval, plan: in.checkSkew},
		{name: "counting the free cores", every: stagingInterval, plan: in.countCores},
		{name: "showing the instance", every: showInterval, plan: in.show},
		{name: "reading the group's status", plan: in.surveyGroup},
		{name: "looking for a reshard", every: tickInterval / 2, plan: in.watchSharding()},
		{name: "recording a step of the reshard", every: tickInterval / 2, plan: in.finishMove},
		{name: "finding out what the group needs", every: min(time.Second, in.scalePeriod()/2), plan: in.followScale()},
		{name: "beginning a reshard", plan: in.autoReshard},
		{name: "writing the meta topic", every: time.Second, plan: in.publish},
		{name: "syncing the state directory", every: time.Second, next: soon, plan: in.syncDisk},
		{name: "deleting processed rows from the shuffles", every: 5 * time.Second, next: soon, plan: in.purge},
		{name: "looking for changes to topics", every: 3 * time.Second, next: soon, plan: in.watchTopics},
		{name: "reading the settings of the sinks", every: 3 * time.Second, next: soon, plan: in.watchLimits},
		{name: "logging counts", every: time.Minute, next: soon.Add(time.Minute), plan: func() errand {
			in.setup.Notices.Summarise()
			return nil
		}},
	}
}

// keepHouse starts the chores that are due, and saves state. A chore that fails is simply done again, unless
// the brokers refuse it.
func (in *instance) keepHouse() error {
	now := time.Now()
	in.planStages(now)
	for _, c := range in.chores {
		if c.underWay || now.Before(c.next) {
			continue
		}
		c.next = now.Add(c.every)
		job := c.plan()
		if c.underWay = job != nil; !c.underWay {
			continue
		}
		in.jobs.Go(func() {
			ctx, cancel := context.WithTimeout(in.background, cmp.Or(c.timeout, choreTimeout))
			defer cancel()
			then, err := job(ctx)
			in.post(in.background, func() error {
				if c.underWay = false; err == nil && then != nil {
					return then()
				}
				if cluster.Refusal(err) != nil {
					return err
				}
				if err != nil && !cluster.Passing(err) {
					c.next = time.Now().Add(time.Minute)
					in.Logger.Warn("failed at "+c.name+"; trying again in a minute", "error", err)
				}
				return nil
			})
		})
	}
	return in.save()
}

func (in *instance) syncDisk() errand {
	return func(context.Context) (func() error, error) { return nil, in.db.Sync() }
}
