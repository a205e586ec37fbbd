package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weirstream/weir/internal/live"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("weir_"+name, help, append([]string{"topology"}, labels...), nil)
}

var (
	recordsIn      = describe("records_in_total", "Committed records that reached a source, step or sink.", "step", "kind")
	recordsOut     = describe("records_out_total", "Committed records that a source or step passed on, or a sink wrote.", "step", "kind")
	recordsDead    = describe("records_dead_total", "Committed dead letters.", "step", "kind", "reason")
	recordsSkipped = describe("records_skipped_total", "Committed records that were dropped without a dead letter.", "step", "kind", "reason")

	lag            = describe("lag_offsets", "Offsets of input that the running tasks have yet to commit.", "segment")
	watermarkDelay = describe("watermark_delay_seconds", "How far the earliest watermark among the running tasks is behind the clock.", "segment")
	stateSize      = describe("state_bytes", "Size of the local copies of state.", "segment")
	stages         = describe("stages", "Most stages that a task runs as.", "segment")
	tasks          = describe("tasks", "Tasks by the instance's role in them.", "role")

	ready         = describe("ready", "1 while the instance is ready, and otherwise 0.")
	updated       = describe("snapshot_timestamp_seconds", "When the instance last brought these metrics up to date.")
	batchInterval = describe("batch_interval_seconds", "Time from one transaction to the next, as it is chosen now.")
	commitTime    = describe("commit_duration_seconds", "Time from the end of a batch's gathering until it is committed.")
	failures      = describe("transactions_failed_total", "Transactions that failed, and whose work was done again.")
	throttled     = describe("throttled_seconds_total", "Pauses that brokers have imposed for exceeding a quota.")
	turnTime      = describe("turn_seconds_total", "Time that the workers have spent in the turns of tasks.")
	workers       = describe("workers", "Workers that take the turns of tasks.")
	busy          = describe("busy_ratio", "Share of the workers' time that went into turns and commits in the last 10 seconds.")

	shardCount   = describe("shards", "Shards that keyed state is split into. It changes when a reshard is done.")
	reshardingTo = describe("resharding_to", "The shard count that a reshard is under way to, and otherwise 0.")

	desiredInstances = describe("desired_instances", "Instances that the group needs. Every instance gives the same.")
	desiredShards    = describe("desired_shards", "Shards that the group needs. Every instance gives the same.")

	restores       = describe("restores_total", "Starts of tasks that had to replay changelogs first.")
	restoreOffsets = describe("restore_remaining_offsets", "Offsets of changelogs that are still to be replayed.")
	restoreTime    = describe("restore_remaining_seconds", "Estimated time until the slowest replay is done.")
	handoffs       = describe("handoffs_total", "Tasks that the group gave to the instance, or took from it.", "direction")

	cacheSize      = describe("state_cache_bytes", "Memory that the caches of state take.")
	cacheReads     = describe("state_cache_reads_total", "Reads of state by key, by where they were answered.", "result")
	evictions      = describe("state_cache_evictions_total", "Entries that left the caches for lack of memory.")
	diskWrites     = describe("state_disk_writes_total", "Pebble's flushes, ingests and compactions.", "kind")
	diskWritten    = describe("state_disk_written_bytes_total", "Size of the tables that those have written.", "kind")
	compactionTime = describe("state_compaction_seconds_total", "Time that Pebble's compactions have taken.")
	stalls         = describe("state_write_stalls_total", "Times that Pebble has held up writes until it had flushed or compacted.")
	stallTime      = describe("state_write_stall_seconds_total", "Time for which Pebble has held up writes.")
)

// collector turns one snapshot into the metrics of one scrape, so that they agree with each other.
type collector struct{ board *live.Board }

// Describe sends nothing: which metrics there are depends on the snapshot.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s := scrape{c.board.Snapshot(), out}
	if s.Topology == "" {
		return
	}
	s.instance()
	s.store()
	s.nodes()
	s.segments()
	s.tasks()
	if s.Scale != nil {
		s.gauge(desiredInstances, float64(s.Scale.DesiredInstances))
		s.gauge(desiredShards, float64(s.Scale.DesiredShards))
	}
}

type scrape struct {
	*live.Snapshot
	out chan<- prometheus.Metric
}

func (s scrape) gauge(d *prometheus.Desc, value float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, append([]string{s.Topology}, labels...)...)
}

func (s scrape) counter(d *prometheus.Desc, value float64, labels ...string) {
	s.out <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, value, append([]string{s.Topology}, labels...)...)
}

func (s scrape) instance() {
	t := s.Totals
	s.gauge(ready, map[bool]float64{true: 1}[s.Ready])
	s.gauge(updated, float64(s.AtMS)/1000)
	s.gauge(batchInterval, s.BatchIntervalMS/1000)
	s.gauge(workers, float64(s.Load.Workers))
	s.gauge(busy, s.Load.Busy)
	if s.Shards > 0 {
		s.gauge(shardCount, float64(s.Shards))
		s.gauge(reshardingTo, float64(s.ReshardingTo))
	}
	s.counter(turnTime, t.TurnSeconds)
	s.counter(failures, float64(t.FailedTransactions))
	s.counter(throttled, t.ThrottledSeconds)
	s.counter(restores, float64(t.Restores))
	s.counter(handoffs, float64(t.TasksGained), "in")
	s.counter(handoffs, float64(t.TasksReleased), "out")
	s.out <- prometheus.MustNewConstHistogram(commitTime, t.Commits.Count, t.Commits.Seconds, t.Commits.Buckets(), s.Topology)
}

func (s scrape) store() {
	m := s.Store
	s.gauge(cacheSize, float64(m.CacheBytes))
	s.counter(cacheReads, float64(m.CacheHits), "hit")
	s.counter(cacheReads, float64(m.SpillHits), "disk_hit")
	s.counter(cacheReads, float64(m.CacheMisses), "miss")
	s.counter(evictions, float64(m.Evictions))
	s.counter(diskWrites, float64(m.Flushes), "flush")
	s.counter(diskWrites, float64(m.Ingests), "ingest")
	s.counter(diskWrites, float64(m.Compactions), "compaction")
	s.counter(diskWritten, float64(m.FlushedBytes), "flush")
	s.counter(diskWritten, float64(m.IngestedBytes), "ingest")
	s.counter(diskWritten, float64(m.CompactedBytes), "compaction")
	s.counter(compactionTime, m.CompactionSeconds)
	s.counter(stalls, float64(m.Stalls))
	s.counter(stallTime, m.StallSeconds)
}

func (s scrape) nodes() {
	for _, n := range s.Graph.Nodes {
		s.counter(recordsIn, float64(n.In), n.ID, n.Kind)
		s.counter(recordsOut, float64(n.Out), n.ID, n.Kind)
		for reason, count := range n.Dead {
			s.counter(recordsDead, float64(count), n.ID, n.Kind, reason)
		}
		for reason, count := range n.Skipped {
			s.counter(recordsSkipped, float64(count), n.ID, n.Kind, reason)
		}
	}
}

func (s scrape) segments() {
	behind := map[string]int64{}
	size := map[string]int64{}
	earliest := map[string]int64{}
	for _, t := range s.Tasks {
		behind[t.Segment] += t.Lag
		size[t.Segment] += t.StateBytes
		if at, known := earliest[t.Segment]; t.WatermarkMS != nil && (!known || *t.WatermarkMS < at) {
			earliest[t.Segment] = *t.WatermarkMS
		}
	}
	for _, segment := range s.Graph.Segments {
		s.gauge(lag, float64(behind[segment.Name]), segment.Name)
		s.gauge(stateSize, float64(size[segment.Name]), segment.Name)
		s.gauge(stages, float64(len(segment.Stages)), segment.Name)
		if at, known := earliest[segment.Name]; known {
			s.gauge(watermarkDelay, max(time.UnixMilli(s.AtMS).Sub(time.UnixMilli(at)).Seconds(), 0), segment.Name)
		}
	}
}

func (s scrape) tasks() {
	roles := map[live.Role]int{live.RoleRunning: 0, live.RoleRestoring: 0, live.RoleWarming: 0, live.RoleStandby: 0}
	var offsets, seconds int64
	for _, t := range s.Tasks {
		roles[t.Role]++
		if t.Restore != nil {
			offsets += max(t.Restore.Total-t.Restore.Done, 0)
			seconds = max(seconds, t.Restore.SecondsLeft)
		}
	}
	for role, count := range roles {
		s.gauge(tasks, float64(count), string(role))
	}
	s.gauge(restoreOffsets, float64(offsets))
	s.gauge(restoreTime, float64(seconds))
}
