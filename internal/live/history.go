package live

import (
	"slices"
	"time"
)

const (
	sampleInterval = 2 * time.Second
	// keptSamples cover ten minutes, and loadSamples ten seconds.
	keptSamples = 300
	loadSamples = 5
)

// Usage is what an instance has done up to some time.
type Usage struct {
	At time.Time
	// TurnSeconds sums all workers, while CommitSeconds is the time of commits in which all were idle.
	TurnSeconds, CommitSeconds float64
	Read                       int64
}

// Recorder turns an instance's sums into rates, and keeps its history. The zero value is ready.
type Recorder struct {
	usages  []Usage  // at the last samples
	samples []Sample // only ever appended to, since snapshots share it
}

// Complete fills in the Load and the History of a snapshot that has its Lag, batch interval and Workers.
func (r *Recorder) Complete(s *Snapshot, now Usage) {
	if r.usages == nil {
		r.usages, r.samples = []Usage{now}, []Sample{}
	}
	if last := r.usages[len(r.usages)-1]; now.At.Sub(last.At) >= sampleInterval {
		load := between(last, now, s.Load.Workers)
		r.samples = append(r.samples, Sample{now.At.UnixMilli(), s.Lag, s.BatchIntervalMS, load.Busy, load.InputPerSecond})
		r.samples = r.samples[max(len(r.samples)-keptSamples, 0):]
		r.usages = append(r.usages[max(len(r.usages)-loadSamples+1, 0):], now)
	}
	s.Load, s.History = between(r.usages[0], now, s.Load.Workers), slices.Clip(r.samples)
}

// between caps the shares, since a batch's turns are counted only when it ends, and may have begun before from.
func between(from, to Usage, workers int) Load {
	seconds := to.At.Sub(from.At).Seconds()
	if seconds <= 0 || workers == 0 {
		return Load{Workers: workers}
	}
	turns := (to.TurnSeconds - from.TurnSeconds) / seconds / float64(workers)
	return Load{
		Busy: min(turns+(to.CommitSeconds-from.CommitSeconds)/seconds, 1), Turns: min(turns, 1),
		Workers: workers, InputPerSecond: float64(to.Read-from.Read) / seconds,
	}
}
