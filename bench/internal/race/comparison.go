package race

import (
	"context"
	"errors"
	"fmt"
	"log"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/bench/internal/digest"
	"github.com/weirstream/weir/bench/internal/suite"
)

// stillWarming is the gain over the timed runs that suggests that a JIT had not finished.
const stillWarming = 1.25

// A comparison measures all engines on one query.
type comparison struct {
	*race
	query     query
	input     input
	inputFile *inputFile
	// wants holds the digest of all results so far, at the end of each run.
	wants []digest.Digest
}

// measureAll warms up each engine, and then lets them take turns at the timed runs, so that a drift in the machine's
// speed falls on all alike.
func (h *comparison) measureAll(ctx context.Context, engines []engine) (result, error) {
	res := result{query: h.query.name}
	var contenders []*contender
	for _, e := range engines {
		c, err := h.bestSetup(ctx, e)
		if err != nil {
			return res, err
		}
		defer c.close(ctx)
		contenders = append(contenders, c)
	}
	for run := range h.runs {
		for _, c := range contenders {
			got, err := c.measure(ctx, h.warmUps+run)
			if err == nil && got.cpu == 0 {
				err = errors.New("too little CPU time to measure: raise --records")
			}
			if err != nil {
				return res, fmt.Errorf("%v, run %d: %w", c, run+1, err)
			}
			log.Printf("%v, %v, run %d: %v", h.query, c, run+1, got)
			c.samples = append(c.samples, got)
		}
	}
	if err := finishAll(ctx, contenders); err != nil {
		return res, err
	}
	for _, c := range contenders {
		if gain := c.samples[h.runs-1].perCPUSecond() / c.samples[0].perCPUSecond(); gain > stillWarming {
			log.Printf("%v, %v: the last run was %.2f times as fast as the first: raise --warm-ups", h.query, c, gain)
		}
		res.entries = append(res.entries, c.entry)
	}
	return res, nil
}

// finishAll checks the contenders side by side, since nothing is being timed any more.
func finishAll(ctx context.Context, contenders []*contender) error {
	var finishing errgroup.Group
	for _, c := range contenders {
		finishing.Go(func() error {
			if err := c.finish(ctx); err != nil {
				return fmt.Errorf("%v: %w", c, err)
			}
			return nil
		})
	}
	return finishing.Wait()
}

// bestSetup warms up each of an engine's setups, and keeps the one whose last run took the least CPU time.
func (h *comparison) bestSetup(ctx context.Context, e engine) (*contender, error) {
	var best *contender
	var least sample
	for _, s := range e.setups {
		c := &contender{comparison: h, entry: entry{engine: e.name, setup: s.label}}
		got, err := h.warmUp(ctx, c, s)
		if err != nil {
			c.close(ctx)
			if best != nil {
				best.close(ctx)
			}
			return nil, fmt.Errorf("%v, warming up: %w", c, err)
		}
		if best == nil || got.cpu < least.cpu {
			best, c = c, best
			least = got
		}
		if c != nil { // the slower of the two
			c.close(ctx)
		}
	}
	return best, nil
}

func (h *comparison) warmUp(ctx context.Context, c *contender, s setup) (last sample, err error) {
	opening, cancel := h.limited(ctx)
	defer cancel()
	if err := c.open(opening, s); err != nil {
		return last, err
	}
	if h.growth {
		peak := suite.WatchState(ctx, h.Cluster, c.job.name)
		defer func() { c.state = peak() }()
	}
	for run := range h.warmUps {
		last, err = c.measure(ctx, run)
		if err != nil {
			return last, err
		}
		// Shown so that a reader can tell whether the rate had settled before the timed runs.
		log.Printf("  %v, %v, warm-up: %v", h.query, c, last)
	}
	return last, nil
}
