package scale

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/suite"
	"github.com/weirstream/weir/internal/harness"
)

// The stages that have an instance of their own, which is named after them.
const (
	preloadStage = "preload"
	restoreStage = "restore"
	checkStage   = "check"
)

// A trial is one engine with one workload, on topics and disks of its own.
type trial struct {
	options
	workload workload
	engine   engine

	group, dir string
	fail       context.CancelCauseFunc
	feed       *feed
	arrivals   *arrivals
	shardOf    []uint8 // by key, as is sizes
	sizes      []int32
	instances  []*instance
	// disk is the one that holds all the state while no instance runs.
	disk   string
	result result
}

func (t *trial) logf(format string, args ...any) {
	log.Printf("%s, %s: %s", t.engine.name, t.workload.name, fmt.Sprintf(format, args...))
}

func (t *trial) run(ctx context.Context) (err error) {
	t.group = harness.UniqueName("scale")
	t.arrivals = newArrivals(t.workload)
	t.dir = filepath.Join(t.Scratch, t.group)
	t.result = result{Engine: t.engine.name, State: t.workload.name, Keys: t.workload.keys}
	if t.engine.name != suite.Streams {
		t.result.Memory = t.weirMemory()
	}
	var following sync.WaitGroup
	ctx, t.fail = context.WithCancelCause(ctx)
	defer func() {
		t.fail(nil)
		following.Wait()
		err = errors.Join(err, t.cleanUp(ctx))
	}()

	events := t.group + "-events"
	results := t.group + "-results"
	if err := t.Cluster.CreateTopics(ctx, shards, events, results); err != nil {
		return err
	}
	t.feed, err = newFeed(t.Cluster, events, t.workload)
	if err != nil {
		return err
	}
	defer t.feed.sender.Close()
	reader, err := t.Cluster.NewReader(results, func(r *kgo.Record) {
		if err := t.arrivals.add(r.Value, time.Now()); err != nil {
			t.fail(err)
		}
	})
	if err != nil {
		return err
	}
	following.Go(func() {
		defer reader.Close()
		t.fail(reader.Until(ctx, func() bool { return false }))
	})
	return t.runStages(ctx)
}

func (t *trial) runStages(ctx context.Context) error {
	if err := t.preload(ctx); err != nil {
		return fmt.Errorf("preloading: %w", err)
	}
	counters := t.workload.payload == 0
	if t.engine.reshards {
		if err := t.reshard(ctx); err != nil {
			return fmt.Errorf("resharding: %w", err)
		}
	} else if counters || t.has(restorePart) {
		if err := t.restore(ctx); err != nil {
			return fmt.Errorf("restoring: %w", err)
		}
	}
	if !counters && !t.engine.reshards && t.has(handoffPart) {
		if err := t.scale(ctx); err != nil {
			return fmt.Errorf("scaling: %w", err)
		}
	}
	if err := t.check(ctx); err != nil {
		return fmt.Errorf("checking the counts: %w", err)
	}
	return nil
}

func (t *trial) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, t.timeout, fmt.Errorf("it took over %v: see --timeout", t.timeout))
}

// drain waits until the results cover all input, and checks them against it.
func (t *trial) drain(ctx context.Context) error {
	err := harness.Until(ctx, "results", func() (bool, error) { return t.arrivals.ledger.Total() >= t.feed.total, nil })
	if err != nil {
		return fmt.Errorf("%d of %d records are counted: %w", t.arrivals.ledger.Total(), t.feed.total, err)
	}
	return t.arrivals.ledger.Check(t.feed.counts)
}

func (t *trial) preload(ctx context.Context) error {
	ctx, cancel := t.withDeadline(ctx)
	defer cancel()
	t.logf("preloading %d keys", t.workload.keys)
	if err := t.feed.sendToEveryKey(ctx, true); err != nil {
		return err
	}
	t.disk = preloadStage
	in, err := t.start(ctx, preloadStage, t.disk, true)
	if err != nil {
		return err
	}
	if err := t.drain(ctx); err != nil {
		return err
	}
	if err := t.retire(ctx, in); err != nil {
		return err
	}
	t.result.DiskBytes, err = t.diskBytes(t.disk)
	if err != nil {
		return err
	}
	return t.inspectChangelog(ctx)
}

// inspectChangelog learns each key's shard and size from the changelog, so that no engine's hash or encoding is assumed.
func (t *trial) inspectChangelog(ctx context.Context) error {
	t.shardOf = make([]uint8, t.workload.keys)
	t.sizes = make([]int32, t.workload.keys)
	t.result.LiveBytes = 0
	holders := make([]uint16, t.workload.keys) // a bit for each partition
	err := t.Cluster.ReadAll(ctx, t.group+t.engine.changelog, func(r *kgo.Record) {
		switch key := numberAfter(r.Key, keyPrefix, keyDigits); {
		case key < 0 || key >= int64(len(holders)):
		case r.Value == nil:
			holders[key] &^= 1 << r.Partition
		default:
			holders[key] = holders[key] | 1<<r.Partition
			t.sizes[key] = int32(len(r.Key) + len(r.Value))
		}
	})
	if err != nil {
		return err
	}
	for key, size := range t.sizes {
		if n := bits.OnesCount16(holders[key]); n != 1 {
			return fmt.Errorf("key %d is in %d of the changelog's partitions", key, n)
		}
		t.shardOf[key] = uint8(bits.TrailingZeros16(holders[key]))
		t.result.LiveBytes += int64(size)
	}
	return nil
}

// restore times a lone instance on an empty disk, with one record waiting for each shard.
func (t *trial) restore(ctx context.Context) error {
	ctx, cancel := t.withDeadline(ctx)
	defer cancel()
	t.logf("restoring")
	if err := os.RemoveAll(filepath.Join(t.dir, t.disk, "state")); err != nil {
		return err
	}
	var probes []int
	for shard := range uint8(shards) {
		key := slices.Index(t.shardOf, shard)
		if key < 0 {
			return fmt.Errorf("shard %d has no key", shard)
		}
		probes = append(probes, key)
	}
	if err := t.feed.sender.Burst(ctx, len(probes), func(n int) { t.feed.send(ctx, probes[n], false) }); err != nil {
		return err
	}
	t.disk = restoreStage
	began := time.Now()
	in, err := t.start(ctx, restoreStage, t.disk, true)
	if err != nil {
		return err
	}
	if err := t.drain(ctx); err != nil {
		return err
	}
	whole := time.Since(began)
	replay, err := in.replayTime()
	if err != nil {
		return err
	}
	t.result.Restore = &restoreResult{Replay: span(replay), Whole: span(whole), Rate: int64(float64(t.workload.keys) / replay.Seconds())}
	t.logf("replayed in %v", t.result.Restore.Replay)
	return t.retire(ctx, in)
}

// check sends one more record for every key, without a payload. The steady load leaves most keys of a large state
// alone, and only this shows that their counts and payloads have survived.
func (t *trial) check(ctx context.Context) error {
	ctx, cancel := t.withDeadline(ctx)
	defer cancel()
	t.logf("checking every key")
	if err := t.feed.sendToEveryKey(ctx, false); err != nil {
		return err
	}
	if _, err := t.start(ctx, checkStage, t.disk, true); err != nil {
		return err
	}
	return t.drain(ctx)
}
