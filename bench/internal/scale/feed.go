package scale

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/bench/internal/load"
	"github.com/weirstream/weir/internal/harness"
)

const (
	// A key is keyPrefix and a number of keyDigits, so it can be found in any engine's encoding of it.
	keyPrefix = "key-"
	keyDigits = 8
	// sendInterval is the step of the steady load, and so the most that the load itself adds to a gap.
	sendInterval = 10 * time.Millisecond
)

// A feed writes a trial's input, and counts it by key. One goroutine may use it at a time.
type feed struct {
	workload
	sender *load.Sender
	random *rand.ChaCha8
	counts []int64
	total  int64
	noise  []byte
	slab   []byte
}

func newFeed(cluster *harness.Cluster, topic string, w workload) (*feed, error) {
	sender, err := load.NewSender(cluster,
		kgo.DefaultProduceTopic(topic),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerBatchMaxBytes(256<<10),
		kgo.ProducerLinger(time.Millisecond),
		kgo.MaxBufferedRecords(20_000),
	)
	if err != nil {
		return nil, err
	}
	return &feed{
		workload: w, sender: sender, random: rand.NewChaCha8([32]byte{}),
		counts: make([]int64, w.keys), noise: make([]byte, base64.StdEncoding.DecodedLen(w.payload)),
	}, nil
}

// send writes one record. They go round-robin to the partitions, so that grouping needs a shuffle.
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
	f.sender.Send(ctx, &kgo.Record{Partition: int32(f.total % shards), Value: value})
	f.counts[key]++
	f.total++
}

// sendToEveryKey writes a record for each key as fast as it can.
func (f *feed) sendToEveryKey(ctx context.Context, withPayload bool) error {
	return f.sender.Burst(ctx, f.keys, func(key int) { f.send(ctx, key, withPayload) })
}

// sendSteadily writes so many records a second, for keys drawn evenly, until stop is closed.
func (f *feed) sendSteadily(ctx context.Context, rate int, stop <-chan struct{}) error {
	draw := rand.New(f.random)
	due := func(elapsed time.Duration) (count int, last bool) {
		select {
		case <-stop:
			return 0, true
		default:
			return int(elapsed.Seconds() * float64(rate)), false
		}
	}
	return f.sender.Pace(ctx, sendInterval, due, func(int) { f.send(ctx, draw.IntN(f.keys), true) })
}
