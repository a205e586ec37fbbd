//go:build cgo

package cmd

// heapShare is the part of the memory budget that is Go's. With cgo, Pebble takes its quarter from C's allocator.
const heapShare = 0.75
