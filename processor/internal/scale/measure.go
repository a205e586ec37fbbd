package scale

import "time"

// Reading is the whole group at one moment.
type Reading struct {
	At time.Time
	// Instances counts those that are not leaving, and Workers is the fewest that any has.
	Instances, Workers int
	Resharding         bool
	Segments           []Segment
}

// Segment is the tasks that read one topic.
type Segment struct {
	// Sharded says that the topic is a shuffle, so that a reshard changes the number of tasks.
	Sharded bool
	Tasks   []Task
}

// Task is a task's last commit, and the end of its input.
type Task struct {
	// Since tells one start of the task from another. Busy is the time that workers have spent on it since then.
	Since       int64
	Busy        time.Duration
	Offset, End int64
}

// loads has a number of workers for each task of each segment.
type loads [][]float64

// usage is what happened between two readings.
type usage struct {
	busy loads
	// steady is what the arrivals take, which under overload is more than busy. total also clears the lag in time.
	steady, total loads
	// inflow is the share of what the sources read that was new, and not backlog.
	inflow float64
	// blind says that some task has input waiting, and has never shown what that costs.
	blind bool
}

// continues reports whether the same tasks have run undisturbed from one reading to the next.
func (r Reading) continues(before Reading) bool {
	if r.Resharding || before.Resharding || len(r.Segments) != len(before.Segments) {
		return false
	}
	for s, segment := range r.Segments {
		if len(segment.Tasks) != len(before.Segments[s].Tasks) {
			return false
		}
		for i, t := range segment.Tasks {
			if was := before.Segments[s].Tasks[i]; t.Since != was.Since || t.Since == 0 || t.Offset < was.Offset {
				return false
			}
		}
	}
	return true
}

// awaitsCommit reports whether input has waited since the reading before, and no task has committed.
func (r Reading) awaitsCommit(before Reading) (waiting bool) {
	for s, segment := range r.Segments {
		for i, t := range segment.Tasks {
			was := before.Segments[s].Tasks[i]
			if t.Offset != was.Offset || t.Busy != was.Busy {
				return false
			}
			waiting = waiting || t.End > t.Offset
		}
	}
	return waiting
}

func (r Reading) zeroLoads() loads {
	l := make(loads, len(r.Segments))
	for s, segment := range r.Segments {
		l[s] = make([]float64, len(segment.Tasks))
	}
	return l
}

// mostInstances is the number up to which the assignor is sure to give each instance a task of the widest segment.
func (r Reading) mostInstances() int {
	most := 1
	for _, segment := range r.Segments {
		most = max(most, len(segment.Tasks))
	}
	return most
}

// shards is zero where there is no shuffle.
func (r Reading) shards() int {
	for _, segment := range r.Segments {
		if segment.Sharded {
			return len(segment.Tasks)
		}
	}
	return 0
}

// measure prices arrivals and lag at each task's cost per offset. Time and offset are of one commit, so the cost is
// right however the commits fall between the readings.
func (c *Controller) measure(r Reading) usage {
	u := usage{busy: r.zeroLoads(), steady: r.zeroLoads(), total: r.zeroLoads(), inflow: 1}
	seconds := r.At.Sub(c.last.At).Seconds()
	var fresh, read float64
	for s, segment := range r.Segments {
		for i, t := range segment.Tasks {
			was := c.last.Segments[s].Tasks[i]
			cost := &c.costs[s][i]
			busy := (t.Busy - was.Busy).Seconds()
			done := float64(t.Offset - was.Offset)
			arrived := float64(max(t.End-was.End, 0))
			u.busy[s][i] = busy / seconds
			if done > 0 {
				*cost = busy / done
				u.steady[s][i] = *cost * arrived / seconds
				u.total[s][i] = u.steady[s][i] + *cost*float64(max(t.End-t.Offset, 0))/c.cooldown.Seconds()
			} else { // idle, firing timers, or waiting for something that more instances would not bring sooner
				u.steady[s][i] = (busy + *cost*arrived) / seconds
				u.total[s][i] = u.steady[s][i]
				u.blind = u.blind || *cost == 0 && was.End > was.Offset
			}
			if !segment.Sharded {
				fresh = fresh + arrived
				read = read + done
			}
		}
	}
	if read > fresh {
		u.inflow = fresh / read
	}
	return u
}
