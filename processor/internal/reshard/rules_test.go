package reshard

import (
	"slices"
	"testing"
)

func TestEachRuleIsNeeded(t *testing.T) {
	for _, without := range []rule{
		sendingChanges, loggingDeletions, hiding, deleting,
		freezing, cutting, cuttingSteps, settling, holding, holdingInOrder, finalAck, announcing, forgetting,
		everyMarker, markerBeforeReport, reportWithMarker, markerBeforeFirstInput,
	} {
		t.Run(string(without), func(t *testing.T) {
			for seed := uint64(1); seed <= 1500; seed++ {
				if err := playSeed(seed, without, nil); err != nil {
					t.Logf("seed %d: %v", seed, err)
					if playSeed(seed, "", nil) != nil {
						t.Error("that seed fails with the rule too")
					}
					return
				}
			}
			t.Error("nothing goes wrong without it")
		})
	}
}

// runBut takes actions until only those that are held are left.
func (w *world) runBut(held func(action) bool) {
	for w.err == nil {
		all := slices.DeleteFunc(w.enabled(nil), held)
		if len(all) == 0 {
			return
		}
		w.do(all[0])
	}
}

// Two rules guard against a partition that is added unseen, in orders too rare for a seed to find.
func TestAnAddedPartitionIsNotOverlooked(t *testing.T) {
	const added, shard = 1, a * mostTasks
	for without, begin := range map[rule]func(*world){
		epochGate: func(w *world) { // it runs before the move, but the shard has an older assignment
			w.runBut(func(act action) bool { return act.verb != load })
			for _, v := range []verb{widen, reassign, load} {
				w.do(action{verb: v, task: added})
			}
			w.runBut(func(act action) bool { return act.task == added || act.task == shard && act.verb == join })
		},
		newTaskReadsManifest: func(w *world) { // it is assigned during the move, by a leader that has not heard of that
			w.runBut(func(act action) bool { return act.verb == widen })
			for _, v := range []verb{widen, relapse, load} {
				w.do(action{verb: v, task: added})
			}
		},
	} {
		t.Run(string(without), func(t *testing.T) {
			for _, left := range []rule{"", without} {
				script := []input{{slot: 4, time: 100}, {time: endOfTime, tick: true}}
				w := newWorld(&scenario{
					counts: []int32{1, 2}, order: []string{"a"}, scripts: [][]input{script, script}, added: 1,
					chain: 1, gulp: 1, flowControl: 1, weight: 1, without: left,
				})
				begin(w)
				w.runBut(func(act action) bool { return act.task != added || act.verb == learn })
				err := play(w, newSchedule(1, 0), nil)
				t.Logf("without %q: %v", left, err)
				if (err == nil) != (left == "") {
					t.Fail()
				}
			}
		})
	}
}
