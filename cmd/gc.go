package cmd

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// minGCInterval is how many bytes may be allocated between two collections, however small the heap.
const minGCInterval = 24 << 20

// gcPercent returns the GOGC for a live heap of that many bytes. It has few values, since setting it stops the world.
func gcPercent(live uint64) int {
	return 100 * int(min(max(minGCInterval/max(live, 1), 1), 6))
}

// paceGC collects a small heap less often than Go would. Every fetch response is garbage soon after it arrives, so a job
// with little state would otherwise collect after every few. The memory limit still applies.
var paceGC = sync.OnceFunc(func() { adjustGC(100) })

// adjustGC runs again after each collection.
func adjustGC(current int) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	percent := gcPercent(sample[0].Value.Uint64())
	if percent != current {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), adjustGC, percent)
}
