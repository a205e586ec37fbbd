package groupview

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/kafka/group"
	"github.com/weirstream/weir/processor/internal/reshard"
	"github.com/weirstream/weir/processor/internal/scale"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// RunEnded reports whether every task has committed the end of a run.
func (v View) RunEnded(segments []group.Segment, run uint64) bool {
	return !slices.ContainsFunc(partitionsOf(segments), func(at group.Partition) bool { return v[at].Ended != run })
}

// Floor returns the greatest watermark of some shards, once each has committed the offset given for it.
func (v View) Floor(offsets map[group.Partition]int64) (floor int64, found bool) {
	floor = record.NoTime
	for at, offset := range offsets {
		c, ok := v[at]
		if !ok || c.Offset < offset {
			return 0, false
		}
		floor = max(floor, c.Watermark)
	}
	return floor, true
}

// LatestEpoch returns the last epoch in which any task has had rows.
func (v View) LatestEpoch() (latest int64) {
	for _, c := range v {
		latest = max(latest, c.Epochs.Latest)
	}
	return latest
}

// ShardingDone reports whether every shard of the moving shuffle has committed what the Sharding asks of it.
func (v View) ShardingDone(sharding reshard.Sharding) bool {
	topic := sharding.Left[0]
	for n := range sharding.Width(topic) {
		if !v.At(topic, n).DoneWith(sharding) {
			return false
		}
	}
	return true
}

// TableLeft returns how many offsets a sharded table's tasks have yet to send to their lookups, to reach ends or the
// end of the run, if there is one. lookups is the OffsetMetadata.Lookups that counts, and epoch the caller's sharding's.
func (v View) TableLeft(topic string, ends []int64, run *group.Run, lookups uint32, epoch int64) (left int64) {
	for n, end := range ends {
		if run != nil { // the table's tasks go no further
			end = min(end, run.End(topic, int32(n)))
		}
		c := v.At(topic, int32(n))
		if c.Table.SweepDue && end > 0 { // the lookups still hold rows that were deleted
			left++
		}
		// Under a later epoch, the rows may have gone to shards that the caller does not send to yet.
		if c.Lookups == lookups && c.Epoch <= epoch {
			end -= c.Offset
		}
		left += max(end, 0)
	}
	return left
}

// IndexLeft is TableLeft for the shuffle of a table's index.
func (v View) IndexLeft(topic string, ends []int64, epoch int64) (left int64) {
	for n, end := range ends {
		c := v.At(topic, int32(n))
		if c.Epoch <= epoch {
			end -= c.Offset
		}
		left += max(end, 0) + c.Moving.Waiting
	}
	return left
}

// Skew returns the watermarks of the source segments that feed a stateful one. It also reports whether that segment is
// under pressure: its state exceeds budget bytes, or one of its shards is behind.
func (v View) Skew(segments []group.Segment, sources map[string]bool, stateful string, budget int64) (readings []watermark.Reading, pressure bool) {
	var bytes int64
	for _, s := range segments {
		for n := range s.Tasks {
			c := v.At(s.Topic, n)
			if sources[s.Name] {
				readings = append(readings, watermark.Reading{Watermark: c.Watermark, Behind: c.Behind})
			} else if s.Name == stateful {
				bytes += c.Bytes
				pressure = pressure || c.Behind
			}
		}
	}
	return readings, pressure || bytes > budget
}

// AddLoad gives a reading, which has an entry for each segment, its workers and tasks. ends has those of the inputs.
func (v View) AddLoad(r *scale.Reading, segments []group.Segment, ends map[string][]int64) {
	for i, segment := range segments {
		for n, end := range ends[segment.Topic] {
			if n >= int(segment.Tasks) {
				break
			}
			c := v.At(segment.Topic, int32(n))
			busy := time.Duration(c.CPU.Micros) * time.Microsecond
			r.Segments[i].Tasks = append(r.Segments[i].Tasks, scale.Task{Since: c.CPU.Since, Busy: busy, Offset: c.Offset, End: end})
			r.Workers = min(cmp.Or(r.Workers, c.CPU.Workers), c.CPU.Workers)
		}
	}
}
