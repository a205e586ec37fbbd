package suite

import (
	"context"
	"encoding/json"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/internal/harness"
)

// WatchState follows the sizes of state that weir's tasks commit with their offsets. Calling peak, once, ends that and
// returns their greatest sum.
func WatchState(ctx context.Context, cluster *harness.Cluster, group string) (peak func() int64) {
	ctx, stop := context.WithCancel(ctx)
	result := make(chan int64, 1)
	go func() {
		poll := time.NewTicker(100 * time.Millisecond)
		defer poll.Stop()
		var most int64
		for ; ctx.Err() == nil; <-poll.C {
			offsets, _ := cluster.Admin.FetchOffsets(ctx, group) // there are none at first
			var sum int64
			offsets.Each(func(o kadm.OffsetResponse) {
				var task struct{ Bytes int64 }
				if json.Unmarshal([]byte(o.Metadata), &task) == nil {
					sum += task.Bytes
				}
			})
			most = max(most, sum)
		}
		result <- most
	}()
	return func() int64 {
		stop()
		return <-result
	}
}
