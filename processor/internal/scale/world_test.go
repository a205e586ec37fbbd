package scale

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const (
	period   = 10 * time.Second
	cooldown = 5 * time.Minute
	minute   = 60
	// An offset takes a millisecond, so a load of 1 is 1,000 a second.
	perWorker = 1000
	// efficiency is the share of the workers' time that commits leave.
	efficiency = 0.9
)

// world is a group in steps of a second, with an autoscaler that obeys it. A source feeds a shuffle.
type world struct {
	*testing.T
	random *rand.Rand

	load        func(second int) float64 // in workers, over both segments
	shardPart   float64                  // of the load
	hot         float64                  // the part of the shards' load that one key has
	workers     int
	noise       float64
	delay       int // from a request to its instances
	mostShards  int
	stalled     func(second int) bool // the shards process nothing
	unreachable func(second int) bool // nothing is processed or read

	second, instances, due int
	tasks                  [2][]simulated
	controller             *Controller
	request                Request
	asked                  []int // every count of instances, in order
	askedAt                []int
	mostAskedShards        int
}

type simulated struct {
	since             int64
	busy, offset, end float64
}

func newWorld(t *testing.T, seed uint64, partitions, shards int, load func(int) float64) *world {
	never := func(int) bool { return false }
	w := &world{
		T: t, random: rand.New(rand.NewPCG(seed, 9)), load: load, workers: 1, delay: 5, stalled: never, unreachable: never,
		tasks: [2][]simulated{make([]simulated, partitions), make([]simulated, shards)}, controller: New(period, cooldown),
	}
	w.resize(1)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("seed %d asked for %v at the seconds %v", seed, w.asked, w.askedAt)
		}
	})
	return w
}

func constant(load float64) func(int) float64 { return func(int) float64 { return load } }

// stairs holds each load for so many minutes, and the last for ever.
func stairs(minutes int, loads ...float64) func(int) float64 {
	return func(second int) float64 { return loads[min(second/(minutes*minute), len(loads)-1)] }
}

func between(from, to int) func(int) bool {
	return func(second int) bool { return from <= second && second < to }
}

func (w *world) resize(instances int) {
	w.instances = instances
	for _, tasks := range w.tasks {
		for i := range tasks {
			tasks[i].since = int64(w.second + 1)
			tasks[i].busy = 0
		}
	}
}

func (w *world) run(minutes int) *world {
	for range minutes * minute {
		w.work()
		w.second++
		if w.second%int(period.Seconds()) == 0 && !w.unreachable(w.second) {
			w.decide()
		}
		if want := w.request.Instances; want > 0 && want != w.instances && w.second >= w.due {
			w.resize(want)
		}
	}
	return w
}

// work has the tasks of each instance share its workers in proportion to what they could do.
func (w *world) work() {
	swing := 1 + w.noise*(2*w.random.Float64()-1)
	for i := range w.tasks[0] {
		w.tasks[0][i].end += w.load(w.second) * swing * perWorker / float64(len(w.tasks[0]))
	}
	if w.unreachable(w.second) {
		return
	}
	costs := [2]float64{(1 - w.shardPart) / perWorker, w.shardPart / perWorker}
	wanted := make([]float64, w.instances)
	passed := 0.0
	could := func(s int, t simulated) float64 { return min((t.end-t.offset)*costs[s], efficiency) }
	for s, tasks := range w.tasks {
		for i, t := range tasks {
			if s == 0 || !w.stalled(w.second) {
				wanted[i%w.instances] += could(s, t)
			}
		}
	}
	for s, tasks := range w.tasks {
		for i := range tasks {
			t := &tasks[i]
			done := t.end - t.offset
			if s == 1 && w.stalled(w.second) {
				continue
			}
			if spent := could(s, *t); spent > 0 {
				spent *= min(1, efficiency*float64(w.workers)/wanted[i%w.instances])
				t.busy = t.busy + spent
				done = min(done, spent/costs[s])
			}
			t.offset += done
			if s == 0 {
				passed += done
			}
		}
	}
	for i := range w.tasks[1] {
		w.tasks[1][i].end += passed * (1 - w.hot) / float64(len(w.tasks[1]))
	}
	w.tasks[1][0].end += passed * w.hot
}

func (w *world) reading() Reading {
	r := Reading{At: time.Unix(int64(w.second), 0), Instances: w.instances, Workers: w.workers}
	for s, tasks := range w.tasks {
		segment := Segment{Sharded: s == 1}
		for _, t := range tasks {
			segment.Tasks = append(segment.Tasks, Task{t.since, time.Duration(t.busy * float64(time.Second)), int64(t.offset), int64(t.end)})
		}
		r.Segments = append(r.Segments, segment)
	}
	return r
}

func (w *world) decide() {
	next := w.controller.Observe(w.reading(), w.request)
	if next.Instances != w.request.Instances {
		w.asked = append(w.asked, next.Instances)
		w.askedAt = append(w.askedAt, w.second)
		w.due = w.second + w.delay
	}
	w.request = next
	w.mostAskedShards = max(w.mostAskedShards, next.Shards)
	if more := min(next.Shards, w.mostShards) - len(w.tasks[1]); more > 0 {
		w.tasks[1] = append(w.tasks[1], make([]simulated, more)...)
		w.resize(w.instances)
	}
}

func (w *world) wantAsked(counts ...int) {
	w.Helper()
	if !slices.Equal(w.asked, counts) {
		w.Errorf("asked for %v, want %v", w.asked, counts)
	}
}

func (w *world) wantInstances(least, most int) {
	w.Helper()
	if w.instances < least || w.instances > most {
		w.Errorf("%d instances at second %d, want %d to %d", w.instances, w.second, least, most)
	}
}

func (w *world) wantAtMostOneReversal() {
	n := 0
	for i := 2; i < len(w.asked); i++ {
		if (w.asked[i] > w.asked[i-1]) != (w.asked[i-1] > w.asked[i-2]) {
			n++
		}
	}
	w.Helper()
	if n > 1 {
		w.Errorf("%d reversals, want at most one", n)
	}
}

// wantNoLag allows for what is on its way through the shuffle.
func (w *world) wantNoLag() {
	lag := 0.0
	for _, t := range slices.Concat(w.tasks[:]...) {
		lag += t.end - t.offset
	}
	w.Helper()
	if lag > 3*w.load(w.second-1)*perWorker+1 {
		w.Errorf("the lag at second %d is %.0f", w.second, lag)
	}
}

func (w *world) wantShardsAsked(least, most int) {
	w.Helper()
	if w.mostAskedShards < least || w.mostAskedShards > most {
		w.Errorf("asked for %d shards, want %d to %d", w.mostAskedShards, least, most)
	}
}
