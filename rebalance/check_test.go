package rebalance

import "slices"

// check holds one round to the rules on ownership, cold starts and standbys.
func (c *cluster) check(out map[string]Assignment) {
	owner, runner := map[Task]*instance{}, map[Task]*instance{}
	readyBefore, readyAfter := map[Task]int{}, map[Task]int{} // on members that stay
	for _, in := range c.live {
		for t := range in.owns {
			owner[t] = in
		}
	}
	for _, in := range c.live {
		a := out[in.name]
		for _, t := range a.Run {
			if runner[t] != nil || owner[t] != in && (owner[t] != nil || in.leaving) {
				c.fail("%s may not run %v", in.name, t)
			}
			runner[t] = in
		}
		if in.leaving && len(a.Standby)+len(a.Warm) > 0 {
			c.fail("%s is leaving, but follows", in.name)
		}
		for _, t := range a.Warm {
			if s := in.disk[t]; s != nil && s.ready {
				c.fail("%s waits for %v, which is Ready", in.name, t)
			}
		}
		for t, s := range in.disk {
			if s.ready && !in.leaving && owner[t] != in {
				readyBefore[t]++
			}
		}
		for _, t := range a.Standby {
			if s := in.disk[t]; s != nil && s.ready {
				readyAfter[t]++
			}
		}
	}
	again := out[c.live[0].name].Again
	for _, t := range c.tasks {
		_, stateful := c.size[t]
		spare := readyBefore[t]
		switch in := runner[t]; {
		case in == nil && (owner[t] == nil || !again):
			c.fail("%v is left idle", t)
		case in == nil && stateful && spare == 0:
			c.fail("%v is released with no Ready copy", t)
		case in != nil && owner[t] == nil && spare > 0:
			if s := in.disk[t]; s == nil || !s.ready {
				c.fail("%v starts cold on %s", t, in.name)
			}
			spare--
		}
		if readyAfter[t] < min(spare, c.standbys) {
			c.fail("%v goes from %d to %d Ready standbys", t, spare, readyAfter[t])
		}
	}
}

// checkSteady holds a settled group to the rules on balance.
func (c *cluster) checkSteady() {
	for _, s := range c.segments {
		var counts []int
		for _, in := range c.live {
			n := 0
			for _, t := range in.last.Run {
				if t.Segment == s.Name {
					n++
				}
			}
			counts = append(counts, n)
		}
		if slices.Max(counts)-slices.Min(counts) > 1 {
			c.fail("segment %s has counts %v", s.Name, counts)
		}
	}
	standbys, want := map[Task]int{}, min(c.standbys, len(c.live)-1)
	var loads []int
	for _, in := range c.live {
		if in.leaving || len(in.last.Keep) > 0 {
			c.fail("%s is still leaving, or keeps %v", in.name, in.last.Keep)
		}
		for _, t := range in.last.Standby {
			standbys[t]++
		}
		loads = append(loads, len(in.last.Standby))
		for _, s := range in.disk {
			s.asStandby = 0
		}
	}
	for t := range c.size {
		if standbys[t] != want {
			c.fail("%v has %d standbys, want %d", t, standbys[t], want)
		}
	}
	// An instance cannot stand by for its own tasks, of which it may have one more per segment.
	if mean := len(c.size) * want / len(c.live); slices.Max(loads)-slices.Min(loads) > max(mean/4, len(c.segments))+1 {
		c.fail("standby counts are %v", loads)
	}
}
