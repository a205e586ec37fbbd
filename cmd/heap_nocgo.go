//go:build !cgo

package cmd

// heapLimit returns the part of the memory budget that is Go's. Without cgo, that includes Pebble's.
func heapLimit(budget int64) int64 { return budget }
