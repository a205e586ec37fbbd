//go:build cgo

package cmd

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

// Pebble's blocks are freed by other threads than made them, and its memtables are large. By default glibc would keep
// an arena of free memory for each thread, and stop giving large blocks back.
static void restrainMalloc(void) {
#ifdef __GLIBC__
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
}
*/
import "C"

import "github.com/weirstream/weir/internal/memory"

// heapLimit returns the part of the memory budget that is Go's, and prepares C's allocator, from which Pebble takes
// the rest.
func heapLimit(budget memory.Budget) int64 {
	C.restrainMalloc()
	return budget.HeapBesideC()
}
