//go:build !cgo

package cmd

import "github.com/weirstream/weir/internal/memory"

// heapLimit returns the part of the memory budget that is Go's. Without cgo, that includes Pebble's.
func heapLimit(budget memory.Budget) int64 { return budget.Heap }
