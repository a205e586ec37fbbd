package watermark

import "testing"

func progress(watermark int64, idle bool, ended uint64) Progress {
	p := None
	p.Watermark = watermark
	p.Idle = idle
	p.Ended = ended
	return p
}

func TestMerged(t *testing.T) {
	const run = 7
	for name, c := range map[string]struct {
		tasks [3]Progress // two of one segment, and one of another
		want  Progress
	}{
		"the least": {
			[3]Progress{{Watermark: 30}, {Watermark: 20}, {Watermark: 25}},
			Progress{Watermark: 20},
		},
		"one without a record": {
			[3]Progress{{Watermark: 30}, {Watermark: 20}, None},
			None,
		},
		"idle ones are left out": {
			[3]Progress{{Watermark: 30}, {Watermark: 20, Idle: true}, {Watermark: None.Watermark, Idle: true}},
			Progress{Watermark: 30},
		},
		"an idle one is ahead": {
			[3]Progress{{Watermark: 30, Idle: true}, {Watermark: 20}, {Watermark: 25, Idle: true}},
			Progress{Watermark: 20},
		},
		"all idle: the greatest": {
			[3]Progress{{Watermark: -3, Idle: true}, {Watermark: -2, Idle: true}, {Watermark: -5, Idle: true}},
			Progress{Watermark: -2, Idle: true},
		},
		"all ended": {
			[3]Progress{{Watermark: 1, Ended: run, Latest: 6}, {Watermark: 2, Idle: true, Ended: run, Latest: 9}, {Watermark: 3, Ended: run, Latest: 8}},
			Progress{Watermark: 1, Ended: run, Latest: 9},
		},
		"one ended another run": {
			[3]Progress{{Watermark: 1, Ended: run}, {Watermark: 2, Idle: true, Ended: 5}, {Watermark: 3, Ended: run}},
			Progress{Watermark: 1},
		},
	} {
		tracker := NewTracker("a", "b")
		tracker.Hear("a", 1, Progress{Watermark: 99, Idle: true}) // only a task's last word counts
		tracker.Hear("a", 1, c.tasks[1])
		tracker.Hear("a", 0, c.tasks[0])
		tracker.Hear("b", 0, c.tasks[2])
		if got := tracker.Merged(run); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestTasksNotYetHeardHoldTimeBack(t *testing.T) {
	tracker := NewTracker("a", "b")
	heard := progress(5, false, 7)
	for i, step := range []struct {
		do   func()
		want Progress
	}{
		{func() { tracker.Hear("a", 0, heard) }, None},
		{func() { tracker.Hear("b", 1, heard) }, None},
		{func() { tracker.Hear("b", 0, heard) }, heard},
		{func() { tracker.Expect("b", 1) }, heard},
		{func() { tracker.Expect("removed", 2); tracker.Hear("removed", 0, None) }, heard},
		{func() { tracker.Expect("a", 2) }, None},
		{func() { tracker.Hear("a", 1, heard) }, heard},
	} {
		step.do()
		if tracker.Merged(7) != step.want {
			t.Fatalf("after step %d: got %+v, want %+v", i, tracker.Merged(7), step.want)
		}
	}
}

func TestShardsCountAsOneTask(t *testing.T) {
	tracker := NewTracker("windows")
	tracker.Bind("windows")
	tracker.Hear("windows", 0, Progress{Shards: 2, Watermark: 100})
	for _, lagging := range []Progress{{Shards: 2, Watermark: 2, Idle: true}, {Shards: 2, Watermark: 2}} {
		tracker.Hear("windows", 1, lagging)
		if got := tracker.Merged(0); got != (Progress{Watermark: 2}) {
			t.Errorf("with a shard at %+v: got %+v", lagging, got)
		}
	}
	tracker.Hear("windows", 0, Progress{Shards: 2, Watermark: 100, Idle: true})
	tracker.Hear("windows", 1, Progress{Shards: 2, Watermark: 99, Idle: true})
	if got := tracker.Merged(0); got != (Progress{Watermark: 99, Idle: true}) {
		t.Errorf("with all idle: got %+v", got)
	}
}

func TestShardsSayHowManyTheyAre(t *testing.T) {
	tracker := NewTracker("a")
	tracker.Bind("a")
	for i, step := range []struct {
		shard             int32
		says              Progress
		leavesWatermarkAt int64
	}{
		{0, Progress{Watermark: 5, Shards: 1}, 5},
		{1, Progress{Watermark: None.Watermark, Shards: 1}, 5},           // has yet to start
		{0, Progress{Watermark: 9, Epoch: 1, Shards: 2}, None.Watermark}, // announces it
		{1, Progress{Watermark: 7, Epoch: 1, Shards: 2}, 7},
		{0, Progress{Watermark: 20, Epoch: 3, Shards: 1}, 7}, // the other has yet to sign off
		{1, Progress{Watermark: 7, Epoch: 3, Shards: 1}, 20},
		{0, Progress{Watermark: 30, Epoch: 5, Shards: 2}, None.Watermark}, // its signing off is out of date
		{1, Progress{Watermark: 25, Epoch: 5, Shards: 2}, 25},
	} {
		tracker.Hear("a", step.shard, step.says)
		if tracker.Merged(0).Watermark != step.leavesWatermarkAt {
			t.Fatalf("after step %d: got %+v", i, tracker.Merged(0))
		}
	}
}

func TestDoubtWaitsForIdleTasksAgain(t *testing.T) {
	tracker := NewTracker("a")
	idle := Progress{Watermark: 2, Idle: true}
	tracker.Hear("a", 1, idle)
	tracker.Doubt()
	tracker.Hear("a", 0, Progress{Watermark: 100})
	if got := tracker.Merged(0).Watermark; got != 2 {
		t.Errorf("in doubt, the watermark is %d", got)
	}
	tracker.Hear("a", 1, idle)
	if tracker.Merged(0).Watermark != 100 {
		t.Error("a task that is idle anew still holds time back")
	}
}
