package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/harness"
)

var errStall = fmt.Errorf("stalled for %v", stallTimeout)

// patience returns the context for something that must happen.
func (r *run) patience() (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(r.ctx, stallTimeout, errStall)
}

func (r *run) until(what string, done func(context.Context) (bool, error)) error {
	ctx, cancel := r.patience()
	defer cancel()
	return harness.Until(ctx, what, func() (bool, error) { return done(ctx) })
}

// sleep waits for a random time between two bounds, and returns it.
func (r *run) sleep(least, most time.Duration) time.Duration {
	d := r.between(least, most)
	select {
	case <-time.After(d):
	case <-r.ctx.Done():
	}
	return d
}

func (r *run) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(r.random.Int64N(int64(most-least)))).Round(time.Millisecond)
}

// awaitProgress returns once all the input so far is committed, and every task behind a shuffle has committed since.
func (r *run) awaitProgress() error {
	ctx, cancel := r.patience()
	defer cancel()
	if err := r.awaitInput(ctx); err != nil {
		return err
	}
	if _, err := reshardOver(ctx, r); err != nil {
		return err
	}
	var first kadm.OffsetResponses
	var still []string
	err := harness.Until(ctx, "every task to commit", func() (bool, error) {
		now, err := r.cluster.Admin.FetchOffsets(ctx, name)
		if err != nil || now.Error() != nil {
			return false, nil // the coordinator is moving
		}
		if still = nil; first == nil {
			first = now
		}
		first.Each(func(was kadm.OffsetResponse) {
			if is, _ := now.Lookup(was.Topic, was.Partition); mustMove(was.Topic) && was.Partition < r.reshard.working() && is.At <= was.At {
				still = append(still, fmt.Sprintf("%s/%d", was.Topic, was.Partition))
			}
		})
		return len(still) == 0, nil
	})
	if err != nil {
		return fmt.Errorf("%w; these stand still: %v", err, still)
	}
	return nil
}

// mustMove leaves out the source, which is awaited by itself, and the topics of tables, which get no more input.
func mustMove(topic string) bool {
	return topic != source && !strings.Contains(topic, "customers") && !strings.Contains(topic, "catalogue") && !strings.Contains(topic, ".table")
}

// awaitInput takes a new client now and then, since one can go on asking a broker that has died.
func (r *run) awaitInput(ctx context.Context) error {
	for ends := r.load.ends(); ; {
		attempt, cancel := context.WithTimeout(ctx, 3*time.Second)
		err := r.cluster.AwaitCommitted(attempt, name, ends)
		if cancel(); err == nil || ctx.Err() != nil {
			return err
		}
		client, err := r.cluster.Client()
		if err != nil {
			return err
		}
		r.cluster.Admin.Close()
		r.cluster.Admin = kadm.NewClient(client)
	}
}

// awaitEviction returns once the group has formed without the instance.
func (r *run) awaitEviction(in *instance) error {
	return r.until("the group to go on without "+in.name, func(ctx context.Context) (bool, error) {
		groups, err := r.cluster.Admin.DescribeGroups(ctx, name)
		isIt := func(m kadm.DescribedGroupMember) bool { return m.MemberID == in.proxy.Member() }
		return err == nil && groups[name].State == "Stable" && !slices.ContainsFunc(groups[name].Members, isIt), nil
	})
}
