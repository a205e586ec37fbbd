package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"iter"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/rig"
)

const (
	// A key is keyPrefix and a number of keyDigits, so it can be found in any engine's encoding of it.
	keyPrefix, keyDigits = "key-", 8
	// sendInterval is the step of the steady load, and so the most that the load itself adds to a gap.
	sendInterval = 10 * time.Millisecond
)

// A feed writes a trial's input, and counts it by key. One goroutine may use it at a time.
type feed struct {
	workload
	client  *kgo.Client
	failure *kgo.FirstErrPromise
	random  *rand.ChaCha8
	counts  []uint32
	total   int64
	noise   []byte
	slab    []byte
}

func newFeed(cluster *rig.Cluster, topic string, w workload) (*feed, error) {
	client, err := cluster.Client(
		kgo.DefaultProduceTopic(topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(256<<10),
		kgo.ProducerLinger(time.Millisecond),
		kgo.MaxBufferedRecords(20_000),
	)
	if err != nil {
		return nil, err
	}
	return &feed{
		workload: w, client: client, failure: kgo.AbortingFirstErrPromise(client), random: rand.NewChaCha8([32]byte{}),
		counts: make([]uint32, w.keys), noise: make([]byte, base64.StdEncoding.DecodedLen(w.payload)),
	}, nil
}

// send writes one record. They are dealt round-robin, so that grouping needs a shuffle.
func (f *feed) send(ctx context.Context, key int, withPayload bool) {
	if cap(f.slab) < 2*entryBytes {
		f.slab = make([]byte, 0, 1<<20)
	}
	value := fmt.Appendf(f.slab, `{"id":"%s%0*d","sent":`, keyPrefix, keyDigits, key)
	value = strconv.AppendInt(value, time.Now().UnixMilli(), 10)
	if withPayload && f.payload > 0 {
		_, _ = f.random.Read(f.noise) // it never fails
		value = append(base64.StdEncoding.AppendEncode(append(value, `,"payload":"`...), f.noise), '"')
	}
	value = append(value, '}')
	f.slab = value[len(value):]
	f.client.Produce(ctx, &kgo.Record{Partition: int32(f.total % shards), Value: value}, f.failure.Promise())
	f.counts[key]++
	f.total++
}

func (f *feed) flush(ctx context.Context) error {
	if f.client.Flush(ctx) != nil || ctx.Err() != nil {
		return fmt.Errorf("writing input: %w", context.Cause(ctx))
	}
	if err := f.failure.Err(); err != nil {
		return fmt.Errorf("writing input: %w", err)
	}
	return nil
}

func (f *feed) everyKey(yield func(int) bool) {
	for key := range f.keys {
		if !yield(key) {
			return
		}
	}
}

// burst writes a record for each key as fast as it can.
func (f *feed) burst(ctx context.Context, keys iter.Seq[int], withPayload bool) error {
	for key := range keys {
		if ctx.Err() != nil {
			break
		}
		f.send(ctx, key, withPayload)
	}
	return f.flush(ctx)
}

// trickle writes so many records a second, for keys drawn evenly, until stop is closed.
func (f *feed) trickle(ctx context.Context, rate int, stop <-chan struct{}) error {
	tick := time.NewTicker(sendInterval)
	defer tick.Stop()
	draw := rand.New(f.random)
	for began, sent := time.Now(), 0; ; {
		select {
		case <-stop:
			return f.flush(ctx)
		case <-tick.C:
		}
		for due := int(time.Since(began).Seconds() * float64(rate)); sent < due; sent++ {
			f.send(ctx, draw.IntN(f.keys), true)
		}
	}
}
