package runtime

import (
	"context"
	"math"
	"runtime"
	"runtime/metrics"

	"github.com/weirstream/weir/internal/memory"
	"github.com/weirstream/weir/statestore"
)

// fitCache has the state cache give way to the rest of the heap after each collection, until ctx ends. It does nothing in a
// process without a memory limit.
func fitCache(ctx context.Context, db *statestore.DB) {
	samples := []metrics.Sample{{Name: "/gc/gomemlimit:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	limit := int64(samples[0].Value.Uint64())
	if limit == math.MaxInt64 || ctx.Err() != nil {
		return
	}
	db.Fit(memory.Spare(limit, int64(samples[1].Value.Uint64())))
	runtime.AddCleanup(new(*byte), func(db *statestore.DB) { fitCache(ctx, db) }, db)
}

// limitBuffers divides the memory for buffers among the running tasks. They also get half of what the state cache leaves unused.
func (ts *taskSet) limitBuffers() asyncCall {
	var all int64
	count := 0
	for _, r := range ts.running {
		for _, b := range r.task.Buffers {
			all += int64(b.Peak)
			count++
		}
	}
	pool := ts.budget().Buffers + ts.db.Unused()/2
	for _, r := range ts.running {
		for _, b := range r.task.Buffers {
			b.Limit = int(memory.BufferLimit(pool, all, int64(b.Peak), count))
		}
	}
	return nil
}
