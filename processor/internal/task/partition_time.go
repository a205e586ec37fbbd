package task

import (
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// clockStep is how often, in milliseconds, a watermark follows the clock. Each step costs a transaction.
const clockStep = 1000

// unknownOffset is that of a Newest record whose offset was not kept, or that has yet to come.
const unknownOffset = -1

// Newest is the record with the greatest event time that has been read from a partition.
type Newest struct {
	Time   int64 `json:"time"`
	Offset int64 `json:"offset"`
}

// partitionTime moves the watermark of a source's partition, and decides when the partition is idle. All that must
// outlast a restart is in the task's Position. Times are epoch milliseconds.
type partitionTime struct {
	at                             *Position
	grace, idleAfter, producerWait int64
	advance                        bool
	caughtUp                       int64 // when the partition was last seen to hold nothing unread
}

func newPartitionTime(at *Position, source *graph.EventTime) partitionTime {
	p := partitionTime{
		at: at, grace: source.LeastGrace.Milliseconds(), advance: source.Advance,
		idleAfter: source.IdleAfter.Milliseconds(), producerWait: source.ProducerWait.Milliseconds(),
	}
	if at.Newest != (Newest{}) {
		return p
	}
	at.Newest = Newest{Time: record.NoTime, Offset: unknownOffset}
	if at.Watermark != record.NoTime { // the position is from before Newest and Written were kept
		at.Newest.Time = at.Watermark + p.grace
		at.Written = at.Heard
	}
	return p
}

// noteMessage notes that a message was read, be it valid or not. It was written after the partition was last caught
// up, whatever its Kafka timestamp says. In a backlog, that timestamp is all there is to go by.
func (p *partitionTime) noteMessage(timestamp, now int64) {
	p.at.Heard = now
	p.at.Written = max(p.at.Written, p.caughtUp, min(timestamp, now))
}

// noteTime moves the watermark for a record's event time, but no further than the clock allows.
func (p *partitionTime) noteTime(time, offset, now int64) {
	if time > p.at.Newest.Time {
		p.at.Newest = Newest{Time: time, Offset: offset}
	}
	p.at.Watermark = max(p.at.Watermark, min(time, now)-p.grace)
}

// sinceNewest returns record.Meta.SinceNewest for the record at offset.
func (p *partitionTime) sinceNewest(offset int64) int64 {
	if p.at.Newest.Offset == unknownOffset {
		return 0
	}
	return max(offset-p.at.Newest.Offset, 0)
}

// progress returns the partition's progress, after moving the watermark on towards a record that was ahead of the clock.
// It does that only while nothing is unread, since a record that waits to be read would be made late by the delay.
func (p *partitionTime) progress(o Context) watermark.Progress {
	at := p.at
	p.caughtUp = max(p.caughtUp, o.CaughtUp)
	silence := o.CaughtUp - at.Heard
	elapsed := silence - silence%clockStep
	ceiling := at.Heard + elapsed - p.grace
	timed := at.Newest.Time != record.NoTime
	if timed && silence >= 0 && o.CaughtUp != 0 {
		at.Watermark = max(at.Watermark, min(at.Newest.Time-p.grace, ceiling))
	}

	progress := watermark.Progress{Watermark: at.Watermark, AfterNewest: at.Newest.Offset + 1}
	if o.AtEnd {
		progress.Ended = o.Run
		progress.Latest = at.Newest.Time
	}
	progress.Idle = p.idleAfter > 0 && silence >= p.idleAfter && (at.Written == 0 || o.CaughtUp-at.Written >= p.producerWait)
	if progress.Idle && p.advance && timed {
		progress.Watermark = max(at.Watermark, min(at.Watermark+elapsed, ceiling))
	}
	return progress
}
