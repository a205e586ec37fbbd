package race

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/bench/internal/digest"
	"github.com/weirstream/weir/internal/harness"
)

// flushTime is how long a stateful engine's CPU time goes on counting after its last result. weir saves state about
// once a second, and a short run must not escape that cost.
const flushTime = 1500 * time.Millisecond

// A contender is one process of one engine, with topics and state of its own, through all the runs of a query.
type contender struct {
	*comparison
	entry
	job      job
	registry *srfake.Registry
	feed     *feed
	process  *harness.Process

	results   *harness.Reader
	appended  digest.Digest
	updated   digest.Latest
	malformed error
}

func (c *contender) String() string { return strings.TrimSpace(c.engine + " " + c.setup) }

// open makes the contender's topics and starts its engine. The contender needs closing even if that fails.
func (c *contender) open(ctx context.Context, s setup) (err error) {
	c.job = job{
		name: harness.UniqueName("bench"), query: c.query.name, brokers: c.Cluster.Brokers,
		partitions: c.input.partitions, grace: c.input.span(), source: c.query.source,
	}
	if c.query.source == avroBids {
		c.registry = startRegistry(c.job.name)
		c.job.registry = c.registry.URL()
	}
	c.job.dir, err = os.MkdirTemp(c.Scratch, "contender-")
	if err != nil {
		return err
	}
	c.feed, err = newFeed(ctx, c.Cluster, c.job, c.query)
	if err != nil {
		return err
	}
	topic := c.job.name + "-results"
	if err := c.Cluster.CreateTopics(ctx, int32(c.job.partitions), topic); err != nil {
		return err
	}
	c.process, err = s.start(c.job)
	return err
}

// follow starts to read the results, unless that has been done. A reader fetches from the moment it is made.
func (c *contender) follow() (err error) {
	if c.results != nil {
		return nil
	}
	c.results, err = c.Cluster.NewReader(c.job.name+"-results", func(r *kgo.Record) {
		switch {
		case c.malformed != nil:
		case c.query.output == updated:
			c.malformed = c.updated.PutJSON(r.Key, r.Value)
		default:
			c.malformed = c.appended.AddJSON(r.Value)
		}
	})
	return err
}

func (c *contender) got() digest.Digest {
	if c.query.output == updated {
		return c.updated.Digest()
	}
	return c.appended
}

// measure loads a run's input, and times the engine from its release to the last of its results.
func (c *contender) measure(ctx context.Context, run int) (sample, error) {
	ctx, cancel := c.limited(ctx)
	defer cancel()
	ctx, stop := c.process.WhileRunning(ctx)
	defer stop()
	ends, err := c.feed.load(ctx, c.inputFile, run)
	if err != nil {
		return sample{}, errors.Join(err, context.Cause(ctx))
	}
	before, err := c.process.CPU()
	if err != nil {
		return sample{}, err
	}
	start := time.Now()
	if err := c.feed.release(ctx); err != nil {
		return sample{}, err
	}
	if c.query.output != perRecord {
		if err := c.await(ctx, c.wants[run]); err != nil {
			return sample{}, err
		}
	}
	if err := c.Cluster.AwaitCommitted(ctx, c.job.name, ends); err != nil {
		return sample{}, err
	}
	wall := time.Since(start)
	if c.query.stateful && run >= c.warmUps {
		time.Sleep(flushTime)
	}
	after, cpuErr := c.process.CPU()
	rss, rssErr := c.process.PeakRSS()
	return sample{records: c.input.recordsIn(run), cpu: after - before, wall: wall, peakRSS: rss}, errors.Join(cpuErr, rssErr)
}

// await reads results until they are the wanted ones, or can no longer become so.
func (c *contender) await(ctx context.Context, want digest.Digest) error {
	if err := c.follow(); err != nil {
		return err
	}
	err := c.results.Until(ctx, func() bool {
		return c.got() == want || c.malformed != nil || c.query.output == appended && c.got().Rows >= want.Rows
	})
	return errors.Join(err, c.check(want))
}

func (c *contender) check(want digest.Digest) error {
	if c.malformed == nil && c.got() != want {
		return fmt.Errorf("the output is %v, but the input implies %v\n%s", c.got(), want, c.process.Tail())
	}
	return c.malformed
}

// finish stops the engine and checks all of its output. A clean stop writes the profile, and brings out any result
// that the engine was still holding.
func (c *contender) finish(ctx context.Context) error {
	ctx, cancel := c.limited(ctx)
	defer cancel()
	if _, err := c.process.Terminate(ctx); err != nil {
		return err
	}
	if err := c.follow(); err != nil {
		return err
	}
	if err := c.results.ToEnd(ctx); err != nil {
		return err
	}
	return c.check(c.wants[len(c.wants)-1])
}

func (c *contender) close(ctx context.Context) {
	if c.process != nil {
		c.process.Kill()
	}
	if c.results != nil {
		c.results.Close()
	}
	if c.feed != nil {
		c.feed.client.Close()
	}
	if c.registry != nil {
		c.registry.Close()
	}
	if err := errors.Join(c.CleanUp(ctx, c.job.name), os.RemoveAll(c.job.dir)); err != nil {
		log.Printf("cleaning up after %v: %v", c, err)
	}
}
