package statestore

import (
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// Metrics describes the caches and the disk. Its counts are since Open.
type Metrics struct {
	CacheBytes int64
	// A read by key is one of these: answered in memory, by the second cache, or by Pebble.
	CacheHits, SpillHits, CacheMisses int64
	Evictions                         int64 // in entries

	// Flushes are those of Pebble's memtables.
	Flushes, FlushedBytes       int64
	Ingests, IngestedBytes      int64
	Compactions, CompactedBytes int64
	CompactionSeconds           float64
	// A stall is a time in which Pebble holds up all writes. One that is under way is counted, but its time is not yet.
	Stalls       int64
	StallSeconds float64
}

// meter gathers the metrics. It listens to Pebble's events, since Pebble's own metrics wait for its writes to the disk.
type meter struct {
	mu        sync.Mutex
	metrics   Metrics
	stalledAt time.Time
}

// Metrics never waits for the disk. A shard's reads and evictions are included from its next call of Changes.
func (db *DB) Metrics() Metrics {
	db.meter.mu.Lock()
	defer db.meter.mu.Unlock()
	metrics := db.meter.metrics
	metrics.CacheBytes = db.cached.Load() + db.indexed.Load() + db.sorting.Load()
	return metrics
}

func (m *meter) update(change func(*Metrics)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.metrics)
}

// cacheCounts is what a shard has counted, without a lock, since it last told the meter.
type cacheCounts struct {
	reads, spillHits, misses, evictions int64
}

func (m *meter) take(counts *cacheCounts) {
	if *counts == (cacheCounts{}) {
		return
	}
	m.update(func(metrics *Metrics) {
		metrics.CacheHits += counts.reads - counts.spillHits - counts.misses
		metrics.SpillHits += counts.spillHits
		metrics.CacheMisses += counts.misses
		metrics.Evictions += counts.evictions
	})
	*counts = cacheCounts{}
}

func (db *DB) eventListener(log *slog.Logger) *pebble.EventListener {
	m := &db.meter
	return &pebble.EventListener{
		BackgroundError: func(err error) { log.Debug("state store background error", "error", err) },
		DataCorruption:  func(info pebble.DataCorruptionInfo) { db.damage.CompareAndSwap(nil, &info.Details) },
		TableCreated: func(info pebble.TableCreateInfo) {
			if info.Reason == "ingesting" {
				log.Debug("state store is ingesting", "ingested_table", info.FileNum.String())
			}
		},
		FlushEnd:        m.flushed,
		TableIngested:   m.ingested,
		CompactionEnd:   m.compacted,
		WriteStallBegin: m.stallBegan,
		WriteStallEnd:   m.stallEnded,
	}
}

func (m *meter) flushed(info pebble.FlushInfo) {
	if info.Ingest { // a table that waited for a memtable, and has been counted
		return
	}
	m.update(func(metrics *Metrics) {
		metrics.Flushes++
		metrics.FlushedBytes += sizeOf(info.Output)
	})
}

func (m *meter) ingested(info pebble.TableIngestInfo) {
	m.update(func(metrics *Metrics) {
		metrics.Ingests++
		for _, table := range info.Tables {
			metrics.IngestedBytes += int64(table.Size)
		}
	})
}

func (m *meter) compacted(info pebble.CompactionInfo) {
	m.update(func(metrics *Metrics) {
		metrics.Compactions++
		metrics.CompactionSeconds += info.TotalDuration.Seconds()
		if info.Reason != "move" { // which only gives a table another level
			metrics.CompactedBytes += sizeOf(info.Output.Tables)
		}
	})
}

func (m *meter) stallBegan(pebble.WriteStallBeginInfo) {
	m.update(func(metrics *Metrics) {
		metrics.Stalls++
		m.stalledAt = time.Now()
	})
}

func (m *meter) stallEnded() {
	m.update(func(metrics *Metrics) { metrics.StallSeconds += time.Since(m.stalledAt).Seconds() })
}

func sizeOf(tables []pebble.TableInfo) (bytes int64) {
	for _, table := range tables {
		bytes += int64(table.Size)
	}
	return bytes
}
