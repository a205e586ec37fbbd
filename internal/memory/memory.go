// Package memory divides the budget of `--memory`. It is pure.
//
// The binary's own pages come off first, and Go's memory limit holds the heap to the rest. That works only while the live
// heap stays below the limit, so each large user of the heap gets a share. Much else has none: flushes under way, batches
// being compressed or read, Pebble's compactions and metadata, and what each task and partition needs to exist. That is
// measured after each collection, and taken from the state cache, which works at any size.
package memory

const (
	// binaryBytes is the code and constant data of weir, nearly all of which becomes resident.
	binaryBytes = 40 << 20
	// leastHeap is the least limit of the heap. Under a lower one the collector would run without pause.
	leastHeap = 64 << 20
)

// Budget is in bytes.
type Budget struct {
	// Heap is the limit of all that the process allocates.
	Heap int64

	// State is for the state cache, the sort buffers of restores, and Pebble's block cache and memtables.
	State int64
	// Input and Changelogs are for what has been fetched and waits to be read. The responses that it came in may take as much again.
	Input, Changelogs int64
	// Output is for sealed batches that no broker has acknowledged. Open batches, and requests, may each take as much again.
	Output int64
	// Buffers is for what tasks hold back: combined rows, shuffle blocks, and the changes of an epoch.
	Buffers int64
}

// Divide returns the budget of a process that is to stay within total bytes. Below 128 MiB it may not.
func Divide(total int64) Budget {
	margin := total / 64 // Go's limit is soft, so one allocation can pass it
	heap := max(total-binaryBytes-margin, total/3*2)
	return Budget{
		Heap:       max(heap, leastHeap),
		State:      heap / 2,
		Input:      heap / 13,
		Changelogs: heap / 26,
		Output:     heap / 26,
		Buffers:    heap / 13,
	}
}

// HeapBesideC is Heap for a build with cgo. Pebble then takes its third of State from C's allocator, which wastes some more.
func (b Budget) HeapBesideC() int64 { return b.Heap - b.State*2/5 }

// Spare returns by how much a live heap may grow under a limit, or if negative must shrink. The last fifth is the collector's
// headroom: with less, collections take most of the CPU.
func Spare(limit, live int64) int64 { return limit/5*4 - live }

// LeastBuffer is what a task's buffer may hold however many there are.
const LeastBuffer = 16 << 10

// BufferLimit returns how much a buffer that has held own bytes may hold next. It is one of count buffers, which have held
// all bytes together and share a pool. Each may grow by an equal part of what is free, so the busy ones come to have what the
// others do not use, and give it back when the pool is overdrawn.
func BufferLimit(pool, all, own int64, count int) int64 {
	n := int64(count)
	return max(own+(pool-all)/n, pool/n/2, LeastBuffer)
}
