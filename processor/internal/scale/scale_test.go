package scale

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestStepsAreFollowedQuicklyUpAndSlowlyDown(t *testing.T) {
	w := newWorld(t, 1, 24, 4, stairs(20, 0.3, 4, 0.3)).run(20)
	w.wantAsked(1)
	w.run(1).wantInstances(8, 12)
	w.run(19).wantNoLag()
	w.wantInstances(8, 8)
	w.run(4).wantInstances(8, 8)
	w.run(8).wantInstances(1, 1)
	w.wantAtMostOneReversal()
}

func TestRandomJobsSettleWithoutLag(t *testing.T) {
	for seed := range uint64(25) {
		t.Run("", func(t *testing.T) {
			w := newWorld(t, seed, 32, 32, nil)
			w.workers, w.delay, w.noise, w.shardPart = 1+w.random.IntN(4), w.random.IntN(3*minute), w.random.Float64()/2, w.random.Float64()*0.8
			peak := 2 + 10*w.random.Float64()
			w.load = stairs(30, 0.2, peak, peak/4)
			w.run(60).wantNoLag()
			least := peak / float64(w.workers)
			w.wantInstances(int(math.Ceil(least)), int(3*least)+1)
			w.run(30).wantNoLag()
			w.wantInstances(1, int(3*least/4)+1)
			w.wantAtMostOneReversal()
			w.wantShardsAsked(0, 0)
		})
	}
}

func TestARampIsFollowedWithOneTurn(t *testing.T) {
	for seed := range uint64(10) {
		w := newWorld(t, seed, 48, 4, func(second int) float64 { return 0.2 + 8*max(1-math.Abs(float64(second)/3600-1), 0) })
		w.noise = 0.3
		w.delay = minute
		w.run(60).wantInstances(10, 16)
		w.run(75).wantInstances(1, 1)
		w.wantNoLag()
		w.wantAtMostOneReversal()
		for i := 1; i < len(w.asked); i++ {
			if after := w.askedAt[i] - w.askedAt[i-1]; w.asked[i] < w.asked[i-1] && after < 5*minute {
				t.Errorf("seed %d: lowered %d s after the change before", seed, after)
			}
		}
	}
}

func TestALoadWithinTheDeadBandChangesNothing(t *testing.T) {
	w := newWorld(t, 1, 24, 4, func(second int) float64 { return 1.2 + 0.3*math.Sin(float64(second)/300) })
	w.resize(2)
	w.noise = 0.1
	w.run(120).wantAsked(2)
}

func TestAShortBurstIsNotLoad(t *testing.T) {
	w := newWorld(t, 1, 8, 4, func(second int) float64 {
		return map[bool]float64{false: 0.2, true: 2}[second%300 >= 100 && second%300 < 120]
	})
	w.run(30).wantAsked(1)

	w = newWorld(t, 1, 8, 4, w.load)
	w.resize(4)
	w.run(30).wantInstances(1, 2)
}

func TestALoadThatComesBackWithinTheCooldownKeepsItsInstances(t *testing.T) {
	w := newWorld(t, 1, 12, 4, func(second int) float64 { return map[bool]float64{false: 0.1, true: 2.2}[second%360 < 120] })
	w.resize(4)
	w.run(60).wantAsked(4)
}

func TestSlowStartsDoNotRaiseTheRequest(t *testing.T) {
	w := newWorld(t, 1, 48, 4, constant(3))
	w.delay = 10 * minute
	w.run(10)
	if len(w.asked) != 1 {
		t.Errorf("asked for %v while no instance had started", w.asked)
	}
	w.run(40).wantNoLag()
	w.wantAtMostOneReversal()
}

func TestABacklogGetsInstancesButNoShards(t *testing.T) {
	w := newWorld(t, 1, 16, 2, constant(0.2))
	w.shardPart = 0.6
	for i := range w.tasks[0] {
		w.tasks[0][i].end = 200 * perWorker
	}
	w.run(2).wantInstances(4, 16)
	w.run(60).wantNoLag()
	w.wantInstances(1, 1)
	w.wantShardsAsked(0, 0)
}

func TestAStallIsNotLoad(t *testing.T) {
	w := newWorld(t, 1, 8, 8, constant(0.7))
	w.shardPart, w.stalled = 0.3, between(2*minute, 20*minute)
	w.run(20).wantAsked(1)
}

func TestLagWithIdleWorkersIsNotLoad(t *testing.T) {
	c := New(period, cooldown)
	request := Request{Instances: 1}
	for n := range int64(100) { // slow brokers let a tenth of the input through
		tasks := slices.Repeat([]Task{{Since: 1, Busy: time.Duration(n) * period / 40, Offset: n * 100, End: n * 1000}}, 8)
		request = c.Observe(Reading{At: time.Unix(n*10, 0), Instances: 1, Workers: 1, Segments: []Segment{{Tasks: tasks}}}, request)
	}
	if request != (Request{Instances: 1}) {
		t.Errorf("asked for %+v", request)
	}
}

func TestCommitsThatAreRarerThanReadingsShowTheLoad(t *testing.T) {
	c := New(period, cooldown)
	request := Request{Instances: 1}
	for n := range int64(30) {
		committed := n / 4 * 4
		tasks := slices.Repeat([]Task{{Since: 1, Busy: time.Duration(committed) * period / 4, Offset: committed * 100, End: n * 200}}, 4)
		request = c.Observe(Reading{At: time.Unix(n*10, 0), Instances: 1, Workers: 1, Segments: []Segment{{Tasks: tasks}}}, request)
	}
	if request.Instances != 4 {
		t.Errorf("asked for %+v", request)
	}
}

func TestTheTimeOfAnOutageIsNoCooldown(t *testing.T) {
	w := newWorld(t, 1, 8, 4, stairs(1, 1, 0))
	w.resize(2)
	w.unreachable = between(minute, 20*minute)
	w.run(24).wantAsked(2)
	w.run(2).wantAsked(2, 1)
}

func TestARestoreIsNotIdleness(t *testing.T) {
	w := newWorld(t, 1, 8, 4, constant(2))
	w.resize(4)
	w.shardPart, w.stalled = 0.9, between(0, 20*minute)
	w.run(20).wantAsked(4)
}

func TestHandoffsAndReshardsAreNotMeasured(t *testing.T) {
	for name, disturb := range map[string]func(r *Reading, n int64){
		"nothing": func(*Reading, int64) {},
		"handoff": func(r *Reading, n int64) { r.Segments[0].Tasks[0].Since = 1 + n/3 },
		"reshard": func(r *Reading, _ int64) { r.Resharding = true },
	} {
		c := New(period, cooldown)
		request := Request{Instances: 1}
		for n := range int64(30) {
			tasks := slices.Repeat([]Task{{Since: 1, Busy: time.Duration(n) * period / 4, Offset: n * 100, End: n * 100}}, 4)
			r := Reading{At: time.Unix(n*10, 0), Instances: 1, Workers: 1, Segments: []Segment{{Tasks: tasks}}}
			disturb(&r, n)
			request = c.Observe(r, request)
		}
		if raised := request.Instances > 1; raised != (name == "nothing") {
			t.Errorf("%s: asked for %+v", name, request)
		}
	}
}

func TestASuccessorKeepsTheRequestForACooldown(t *testing.T) {
	w := newWorld(t, 1, 8, 4, stairs(10, 2, 0.1)).run(13)
	before := w.instances
	w.controller = New(period, cooldown)
	w.run(4).wantInstances(max(before, 4), before)
	w.run(2).wantInstances(1, 1)
}

func TestOnlyInstancesThatWouldGetWorkAreAskedFor(t *testing.T) {
	w := newWorld(t, 1, 3, 16, constant(9))
	w.shardPart = 0.001
	w.run(30).wantAsked(3)
	w.wantShardsAsked(0, 0) // the source is what is busy

	w = newWorld(t, 1, 2, 2, constant(0.1))
	w.request.Instances = 7 // from before a reshard to fewer
	w.run(1).wantAsked(2)
}

func TestATaskCountsForOneWorkerAtMost(t *testing.T) {
	w := newWorld(t, 1, 2, 2, constant(20))
	w.workers = 8
	w.run(30).wantAsked(1)
}

func TestShardsGrowWhereTheyCapTheInstances(t *testing.T) {
	for _, workers := range []int{1, 8} {
		w := newWorld(t, 1, 16, 2, constant(6))
		w.workers = workers
		w.shardPart = 0.9
		w.mostShards = 1024
		w.noise = 0.2
		w.run(60).wantNoLag()
		w.wantShardsAsked(7, 16)
		if w.request.Shards != 0 {
			t.Errorf("still asking for %d shards of %d", w.request.Shards, len(w.tasks[1]))
		}
	}
}

func TestShardsGrowWhereTheyShareAWorkerWithASource(t *testing.T) {
	w := newWorld(t, 1, 2, 2, constant(2))
	w.shardPart = 0.7
	w.mostShards = 1024
	w.run(60).wantNoLag()
	w.wantShardsAsked(3, 8)

	w = newWorld(t, 1, 2, 2, constant(2))
	w.shardPart = 0.2
	w.run(60).wantShardsAsked(0, 0)
}

// Otherwise it would undo a reshard to fewer that the user makes later.
func TestARequestForShardsEndsOnceItIsMet(t *testing.T) {
	w := newWorld(t, 1, 2, 8, constant(0.1))
	if next := w.controller.Observe(w.reading(), Request{Instances: 1, Shards: 8}); next.Shards != 0 {
		t.Errorf("still asking for %d shards", next.Shards)
	}
}

func TestAHotKeyDoesNotRunAway(t *testing.T) {
	for _, shards := range []int{1, 4} {
		w := newWorld(t, 1, 16, shards, constant(5))
		w.shardPart = 0.95
		w.hot = 0.9
		w.mostShards = 1024
		w.workers = 4
		w.run(120).wantShardsAsked(0, 4)
		w.wantInstances(1, 2)
	}
}

func TestARequestForShardsTakesAMinuteAndLapses(t *testing.T) {
	w := newWorld(t, 1, 16, 2, func(second int) float64 { return map[bool]float64{false: 0.1, true: 2.4}[second >= 60 && second < 100] })
	w.shardPart = 0.9
	w.workers = 8
	w.run(10).wantShardsAsked(0, 0)
	w.load = constant(2.4)
	w.run(2).wantShardsAsked(4, 4)
	w.load = constant(0.1)
	w.run(4)
	if w.request.Shards != 4 {
		t.Errorf("asking for %d shards within the cool-down", w.request.Shards)
	}
	w.run(2)
	if w.request.Shards != 0 {
		t.Errorf("asking for %d shards after the cool-down", w.request.Shards)
	}
}
