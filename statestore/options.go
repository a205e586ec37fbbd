package statestore

import (
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
)

// compactAt is how many overlapping files the first level may have before Pebble compacts it.
const compactAt = 16

// leastBlockCache holds a few files' filters. With less, every read of a missing key loads a filter from disk.
const leastBlockCache = 8 << 20

// pebbleMemory is Pebble's part of the budget. It needs room for filters, indexes and memtables. A block of data is
// seldom read twice, since keys are hashed and the shards' caches have those in use.
func pebbleMemory(memory int64) int64 { return memory * 5 / 16 }

// pebbleOptions suits point reads and writes of hashed keys. Each flush of a shard touches all its files, so the cost of
// a write is set by how much is gathered before a compaction, and by the number of levels.
func pebbleOptions(memory int64) *pebble.Options {
	options := &pebble.Options{
		FormatMajorVersion:          pebble.FormatValueSeparation,
		CacheSize:                   max(pebbleMemory(memory), leastBlockCache), // Pebble takes its memtables out of this
		MemTableSize:                uint64(min(max(memory/32, 1<<20), 64<<20)),
		MemTableStopWritesThreshold: 4,
		L0CompactionThreshold:       2 * compactAt, // Pebble counts each overlapping file twice
		LBaseMaxBytes:               6 * memory,    // up to that size, there is one level below the first
		MaxOpenFiles:                2000,
		L0StopWritesThreshold:       64, // a stalled write would stall the commit loop
	}
	// A read is quicker where the one before has left the level's file open. But a file's filter is read whole.
	for level := range options.TargetFileSizes {
		options.TargetFileSizes[level] = min(max(memory/8, 2<<20), 32<<20)
	}
	options.Levels[0].BlockSize = 4 << 10
	options.Levels[0].IndexBlockSize = 8 << 10
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	// Compression took a seventh of the time of a job whose state is far beyond its cache.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	// Pebble's columnar blocks take twice as long to write. Its files for large values need them, and would gain little: the
	// values of an ingested table mostly stay among the keys.
	options.Experimental.EnableColumnarBlocks = func() bool { return false }
	// State that expires as fast as it comes is half deletions. By default each such file would be compacted at once.
	options.Experimental.TombstoneDenseCompactionThreshold = 0.8
	options.Experimental.ReadSamplingMultiplier = -1 // or scans would cause compactions
	return options
}
