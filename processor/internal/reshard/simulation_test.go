package reshard

import (
	"flag"
	"math/rand/v2"
	"testing"
)

var (
	firstSeed = flag.Uint64("first", 1, "the first seed")
	effort    = flag.Uint64("effort", 1, "multiplies the seeds; above 1, larger cases are also searched whole")
)

const (
	keys      = 12 // the slots in use, among which every move has some
	endOfTime = 10_000
	mostSteps = 200_000
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// draw makes a scenario with at most so many reshards, shards, and records in a partition.
func draw(seed uint64, reshards int, shards int32, records int) *scenario {
	r := rand.New(rand.NewPCG(seed, 1))
	s := &scenario{
		counts: []int32{1 + r.Int32N(shards)}, order: pick(r, []string{"a"}, []string{"a", "b"}, []string{"a", "b"}, []string{"b", "a"}),
		chain: pick(r, 1, 2), lag: pick[int64](r, 0, 0, 7), gulp: pick(r, 1, 2, 8), flowControl: pick(r, 1, 1, 2, 50), weight: pick(r, 1, 1, len(filler)),
	}
	for n := 1 + r.IntN(reshards); len(s.counts) <= n; {
		if next := 1 + r.Int32N(shards); next != s.counts[len(s.counts)-1] {
			s.counts = append(s.counts, next)
		}
	}
	s.diamond, s.added = len(s.order) == 2 && r.IntN(3) == 0, pick[int32](r, 0, 0, 1)
	epochs := int64((len(s.counts) - 1) * (2*len(s.order) + 1))
	s.hurried = r.IntN(4) == 0
	idles := r.IntN(2) == 0
	leaps := r.IntN(2) == 0
	for p := range pick(r, 1, 2, 2, 3) + int(s.added) {
		var script []input
		now := int64(100)
		from := int64(0)
		if p > 0 && r.IntN(2) == 0 {
			from = r.Int64N(epochs)
		}
		for i := range int64(records) {
			now += pick[int64](r, 0, 1, 3, 10)
			epoch := max(from, i*epochs/int64(records))
			script = append(script, input{
				slot: uint16(r.IntN(pick(r, 3, keys, keys))), time: now, epoch: epoch, idle: idles && r.IntN(4) == 0, ahead: leaps && r.IntN(12) > 0,
			})
		}
		s.scripts = append(s.scripts, append(script, input{time: endOfTime, epoch: epochs - r.Int64N(3), tick: true}))
	}
	return s
}

// schedule picks actions. Some actors and some verbs are far slower than others, and which they are keeps changing.
type schedule struct {
	*rand.Rand
	actors [nobody + 1]int
	verbs  [publish + 1]int
	pairs  [nobody + 1][publish + 1]int // drawn when first needed
	faults int
}

func newSchedule(seed uint64, faults int) *schedule {
	return &schedule{Rand: rand.New(rand.NewPCG(seed, 2)), faults: faults}
}

func (s *schedule) choose(w *world, all []action) action {
	if s.actors[0] == 0 || s.IntN(150) == 0 {
		clear(s.pairs[:])
		for _, speeds := range [][]int{s.actors[:], s.verbs[:]} {
			for i := range speeds {
				speeds[i] = pick(s.Rand, 1, 10, 50, 50)
			}
		}
	}
	sum := 0
	chosen := action{}
	for _, act := range all {
		pair := &s.pairs[act.task][act.verb]
		if *pair == 0 {
			*pair = pick(s.Rand, 1, 500, 500, 500, 500)
		}
		speed := s.actors[act.task] * s.verbs[act.verb] * *pair
		sum += speed
		if s.IntN(sum) < speed {
			chosen = act
		}
	}
	if s.faults > 0 && chosen.verb == reassign && s.IntN(2) == 0 {
		for i := range w.tasks {
			if t := &w.tasks[i]; t.running && t.known.Epoch+1 == w.assignment.sharding.Epoch {
				s.faults--
				return action{verb: relapse, task: i}
			}
		}
	}
	if s.faults > 0 && chosen.task != nobody && s.IntN(60) == 0 {
		s.faults--
		return action{verb: crash, task: chosen.task}
	}
	return chosen
}

// play runs a world until nothing more can happen. before may disturb each step.
func play(w *world, s *schedule, before func(step int)) error {
	var all []action
	for step := 0; w.err == nil; step++ {
		if before != nil {
			before(step)
		}
		all = w.enabled(all[:0])
		if len(all) == 0 {
			break
		} else if step == mostSteps {
			w.fail("deadlock: it never comes to rest")
		}
		w.do(s.choose(w, all))
	}
	return w.verdict()
}

func playSeed(seed uint64, without rule, seen map[string]int) error {
	s := draw(seed, 3, mostTasks-int32(seed%3), 24)
	if seed%2 == 0 { // short, so that a partition is added just as a move begins
		s = draw(seed, 1, 3, 3)
		if len(s.scripts) > 1 {
			s.added = 1
		}
	}
	s.without = without
	w := newWorld(s)
	w.seen = seen
	return play(w, newSchedule(seed, int(seed/2%4)*10), nil)
}

func TestSeededOrdersAndCrashes(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+400**effort; seed++ {
		if err := playSeed(seed, "", seen); err != nil {
			t.Fatalf("-first %d: %v", seed, err)
		}
	}
	for _, what := range []string{
		"crash of a moving shard", "partition added during a move", "idle task returns during a move", "late row", "window of b",
		"marker after its move", "retired shard wakes", "row waits", "timer moves", "sender waits for room",
		"crash of a deleting shard", "message before the sharding", "copying while frozen", "deletion is sent",
	} {
		t.Logf("%8d %s", seen[what], what)
		if seen[what] == 0 {
			t.Errorf("no seed had: %s", what)
		}
	}
}

// Each order is played again for each of its steps, with a crash of the task that took it.
func TestACrashAtEveryStep(t *testing.T) {
	crashes := 0
	for seed := *firstSeed; seed < *firstSeed+3**effort; seed++ {
		s := draw(seed, 1+int(seed%2), 3, 3)
		w := newWorld(s)
		order := newSchedule(seed, 0)
		var actors []int
		for all := w.enabled(nil); len(all) > 0 && len(actors) < mostSteps; all = w.enabled(all[:0]) {
			act := order.choose(w, all)
			actors = append(actors, act.task)
			w.do(act)
		}
		for at, actor := range actors {
			if actor == nobody {
				continue
			}
			w := newWorld(s)
			err := play(w, newSchedule(seed, 0), func(step int) {
				if step == at+1 {
					w.do(action{verb: crash, task: actor})
				}
			})
			crashes++
			if err != nil {
				t.Fatalf("-first %d, with a crash of %v after step %d: %v", seed, &w.tasks[actor], at, err)
			}
		}
	}
	t.Log(crashes, "crashes")
}
