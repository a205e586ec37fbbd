//go:build !cgo

package cmd

// heapShare is the part of the memory budget that is Go's. Without cgo, that includes Pebble's.
const heapShare = 1.0
