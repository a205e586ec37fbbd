package replica

import "time"

// readyFor is how long a replica that follows counts as caught up after it last was.
const readyFor = 3 * time.Second

// Status is how far a replica has come.
type Status struct {
	// Bytes is its size, and Lacks an estimate of what the changelogs would add.
	Bytes, Lacks int64
	// Done and Total are the offsets replayed since the restore began, and those there are. Left is the time that the
	// rest will take at this rate.
	Done, Total int64
	Left        time.Duration
	// Replayed is the number of entries that Load applied, once it has returned.
	Replayed int64

	running  bool
	caughtUp time.Time
}

// Ready reports whether the task could start on it with no more than a short tail to replay.
func (s Status) Ready() bool { return s.running || time.Since(s.caughtUp) < readyFor }

// Status may be called from any goroutine.
func (r *Replica) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status
}

func (r *Replica) update(change func(*Status)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.status)
}

// Inspect fills in the status of a replica that was found on disk, from the ends of the changelogs by topic.
func (r *Replica) Inspect(ends map[string][]int64) error {
	defer r.Close()
	if err := r.open(); err != nil {
		return err
	}
	size := r.Measure()
	for _, s := range r.stores {
		if int(r.partition) < len(ends[s.Topic.Name]) {
			s.end = ends[s.Topic.Name][r.partition]
		}
	}
	r.update(func(status *Status) { status.Bytes, status.Lacks = max(size, 1), r.lacks(max(size, 1)) })
	return nil
}

// behind returns the offsets that the shards hold, and those that they lack.
func (r *Replica) behind() (held, lacking int64) {
	for _, s := range r.stores {
		held = held + s.at.Offset
		lacking = lacking + max(s.end-s.at.Offset, 0)
	}
	return held, lacking
}

// lacks supposes that the rest of the changelogs adds as much for each offset as what is held did.
func (r *Replica) lacks(size int64) int64 {
	held, lacking := r.behind()
	if held == 0 || lacking == 0 {
		return 0
	}
	return max(int64(float64(size)*float64(lacking)/float64(held)), 1)
}
