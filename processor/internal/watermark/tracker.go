// Package watermark works out how far event time has come in a task that reads a shuffle, from what the tasks that
// write it have reported. It is pure, and imports only record.
package watermark

import (
	"math"

	"github.com/weirstream/weir/internal/record"
)

// Progress is a task's word on the rows that it has yet to send.
type Progress struct {
	// Watermark is the time before which no window will get another row from it, unless it has been idle.
	Watermark int64
	// Idle says that the task is not to be waited for.
	Idle bool
	// Ended is the run whose input the task has sent whole, or zero.
	Ended uint64
	// Latest is the greatest event time in that run's input, or record.NoTime. It is set only with Ended.
	Latest int64
	// AfterNewest is set only by a source's task: the offset after the record that moved Watermark, or zero if that is not known.
	AfterNewest int64
	// Shards is set only by a shard: how many its step has, as of the last reshard that it has finished, which Epoch
	// orders. One that is not among them has retired, or has yet to start.
	Epoch  int64
	Shards int32
	// Epochs is set only by a task that a step over an updating stream waits for.
	Epochs Epochs
	// Rebuilt is the number of the last rebuild for which it has sent all its rows.
	Rebuilt int
}

// Epochs is how far a task has come in the epochs of updating streams.
type Epochs struct {
	// Closed is the epoch up to which it has sent all its rows, and Latest the last in which it has had any.
	Closed, Latest int64
}

// None is the progress of a task that has not been heard from. It holds time back.
var None = Progress{Watermark: record.NoTime}

// Tracker holds the last Progress of every upstream task.
type Tracker struct {
	segments map[string][]Progress
	bound    map[string]bool
	awaited  map[string]bool
	delays   map[string]int64
	limits   map[string]int

	// Merged is asked far more often than its answer changes.
	merged  Progress
	run     uint64
	current bool
}

// NewTracker returns a Tracker of the named segments, none of whose tasks it expects yet.
func NewTracker(segments ...string) *Tracker {
	t := &Tracker{segments: map[string][]Progress{}, bound: map[string]bool{}, awaited: map[string]bool{}, limits: map[string]int{}, delays: map[string]int64{}}
	for _, name := range segments {
		t.segments[name] = nil
	}
	return t
}

// Expect notes that a segment has at least that many tasks.
func (t *Tracker) Expect(segment string, tasks int32) {
	known, feeds := t.segments[segment]
	for feeds && len(known) < int(tasks) {
		known = append(known, None)
		t.segments[segment] = known
		t.current = false
	}
}

// Limit notes that a segment has at most that many tasks, whatever has been heard from others.
func (t *Tracker) Limit(segment string, tasks int32) {
	if t.limits[segment] != int(tasks) {
		t.limits[segment] = int(tasks)
		t.current = false
	}
}

// Hear notes a task's progress. A segment that no longer feeds the shuffle is ignored.
func (t *Tracker) Hear(segment string, partition int32, p Progress) {
	p.Watermark = Delayed(p.Watermark, t.delays[segment])
	t.Expect(segment, partition+1)
	if t.segments[segment] != nil {
		t.segments[segment][partition] = p
		t.current = false
	}
}

// Delay holds back by so many milliseconds every watermark that is heard from a segment from now on.
func (t *Tracker) Delay(segment string, delay int64) { t.delays[segment] = delay }

// Delayed returns a watermark that is held back by delay.
func Delayed(watermark, delay int64) int64 {
	if watermark == record.NoTime {
		return watermark
	}
	return watermark - delay
}

// Reached returns the task that has come least far among those at or past a watermark.
func (t *Tracker) Reached(watermark int64) (segment string, partition int, least Progress, found bool) {
	for name, tasks := range t.segments {
		for n, p := range tasks {
			if p.Watermark >= watermark && (!found || p.Watermark < least.Watermark || p.Watermark == least.Watermark && name < segment) {
				segment = name
				partition = n
				least = p
				found = true
			}
		}
	}
	return segment, partition, least, found
}

// Bind notes that a segment's tasks are the shards of one step. They hear the same reports, each in its own time, and
// one that has yet to hear the latest still has its results to send. So they count as one task, as slow as the slowest.
// How many there are, they say themselves.
func (t *Tracker) Bind(segment string) {
	t.bound[segment] = true
	t.current = false
}

// Await notes that Merged is to have the least epoch that a segment's tasks have closed, be they idle or not.
func (t *Tracker) Await(segment string) {
	t.awaited[segment] = true
	t.current = false
}

// Doubt waits again for every idle task, until it says anew that it is idle.
func (t *Tracker) Doubt() {
	for _, tasks := range t.segments {
		for i := range tasks {
			tasks[i].Idle = false
			t.current = false
		}
	}
}

// Merged returns the progress of all the upstream tasks as one.
//
// The watermark is the least among those that are not idle. Where all are, it is the greatest: that is where it would
// stand had the task that got furthest been the last to fall silent, so the order in which they did is of no account.
func (t *Tracker) Merged(run uint64) Progress {
	if !t.current || t.run != run {
		t.merged = t.merge(run)
		t.run = run
		t.current = true
	}
	return t.merged
}

func (t *Tracker) merge(run uint64) Progress {
	all := Progress{Watermark: math.MaxInt64, Idle: true, Ended: run, Latest: record.NoTime, Rebuilt: math.MaxInt}
	greatest := int64(record.NoTime)
	if len(t.awaited) > 0 {
		all.Epochs.Closed = math.MaxInt64
	}
	for name, tasks := range t.segments {
		if len(tasks) == 0 {
			return None
		}
		if limit := t.limits[name]; limit > 0 && limit < len(tasks) {
			tasks = tasks[:limit]
		}
		if t.bound[name] {
			tasks = []Progress{slowest(tasks)}
		}
		for _, p := range tasks {
			greatest = max(greatest, p.Watermark)
			if !p.Idle {
				all.Watermark = min(all.Watermark, p.Watermark)
				all.Idle = false
			}
			all.Latest = max(all.Latest, p.Latest)
			all.Rebuilt = min(all.Rebuilt, p.Rebuilt)
			if t.awaited[name] {
				all.Epochs.Closed = min(all.Epochs.Closed, p.Epochs.Closed)
			}
			if p.Ended != run {
				all.Ended = 0
			}
		}
	}
	if all.Idle {
		all.Watermark = greatest
	}
	if all.Ended == 0 {
		all.Latest = 0
	}
	return all
}

// slowest waits for each shard that says it is one, and for each that the latest count has. A shard goes past the point
// at which it gave state away only with a report that has the new count, so its heirs are waited for in time.
func slowest(tasks []Progress) Progress {
	latest := None
	for _, p := range tasks {
		if p.Shards > 0 && (latest.Shards == 0 || p.Epoch > latest.Epoch) {
			latest = p
		}
	}
	if latest.Shards == 0 || len(tasks) < int(latest.Shards) {
		return None
	}
	all := tasks[0]
	for n, p := range tasks {
		if n < int(p.Shards) {
			all.Watermark = min(all.Watermark, p.Watermark)
			all.Idle = all.Idle && p.Idle
			all.Rebuilt = min(all.Rebuilt, p.Rebuilt)
			all.Epochs.Closed = min(all.Epochs.Closed, p.Epochs.Closed)
			if p.Ended != all.Ended {
				all.Ended = 0
			}
		} else if n < int(latest.Shards) {
			return None
		}
	}
	return all
}
