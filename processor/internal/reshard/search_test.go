package reshard

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"testing"
)

// search visits every state that a world can reach, where a step is a turn with its whole transaction and a moving shard
// may crash at any time.
type search struct {
	seed    maphash.Seed
	visited map[uint64]bool
	ends    int
}

type prints [nobody]uint64

func (s *search) fingerprint(w *world, i int) uint64 {
	t := &w.tasks[i]
	var text strings.Builder
	for _, e := range w.logs[i][min(t.saved.offset, len(w.logs[i])):] {
		fmt.Fprint(&text, e.row, e.report)
		if e.message != nil {
			fmt.Fprintf(&text, "%s%v%v", e.message.Append(nil), e.cell, e.value)
		}
	}
	saved := t.saved
	if t.segment != in {
		saved.offset = 0
		fmt.Fprint(&text, t.assignment.sharding.Epoch, t.assignment.sources, t.part.Moving != nil && t.part.Moving.settled)
	}
	fmt.Fprint(&text, i, saved, t.known.Epoch, t.running, t.fresh, t.firing, t.reported, t.least, t.seen, t.sent)
	return maphash.String(s.seed, text.String())
}

func (s *search) visit(w *world, p prints) error {
	key := maphash.Comparable(s.seed, struct {
		prints
		manifest, assignment int64
	}{p, w.manifest.Epoch, w.assignment.sharding.Epoch})
	if w.err != nil || s.visited[key] {
		return w.err
	}
	s.visited[key] = true
	all := w.enabled(nil)
	if len(all) == 0 {
		s.ends++
		return w.verdict()
	}
	for i := range w.tasks {
		if t := &w.tasks[i]; t.running && !t.fresh && (t.part.Moving != nil || t.part.Deleting != nil) {
			all = append(all, action{verb: crash, task: i})
		}
	}
	for _, act := range all {
		next := w.fork(act)
		q := p
		next.do(act)
		if act.verb == crash {
			next.do(action{verb: load, task: act.task})
		}
		next.catchUp()
		for i := range next.tasks {
			was := &w.tasks[i]
			now := &next.tasks[i]
			if i == act.task || len(next.logs[i]) != len(w.logs[i]) || was.running != now.running || was.assignments != now.assignments {
				q[i] = s.fingerprint(next, i)
			}
		}
		if err := s.visit(next, q); err != nil {
			return fmt.Errorf("%w %v", err, act)
		}
	}
	return nil
}

// catchUp has the group and its members follow the manifest at once, which leaves the search the orders of messages.
func (w *world) catchUp() {
	for {
		all := w.enabled(nil)
		at := slices.IndexFunc(all, func(act action) bool { return act.verb == reassign || act.verb == load || act.verb == join })
		if at < 0 {
			return
		}
		w.do(all[at])
	}
}

func TestEveryOrderOfTheSmallestCases(t *testing.T) {
	both := []input{{slot: 0, time: 100}, {slot: 4, time: 101}, {time: endOfTime, tick: true}}
	cases := map[string]scenario{
		"grow":   {counts: []int32{1, 2}, scripts: [][]input{both[1:]}},
		"shrink": {counts: []int32{2, 1}, scripts: [][]input{both[1:]}},
	}
	if *effort > 1 {
		cases["grow, with a slot that stays"] = scenario{counts: []int32{1, 2}, scripts: [][]input{both}}
		cases["shrink, with a slot that stays"] = scenario{counts: []int32{2, 1}, scripts: [][]input{both}}
	}
	if from, to := (Move{From: 1, To: 2}).Ends(both[1].slot); from == to {
		t.Fatal("the slot that is meant to move stays")
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			c.order = []string{"a"}
			c.chain = 1
			c.gulp = 1
			c.flowControl = 50
			c.weight = 1
			c.whole = true
			s := &search{seed: maphash.MakeSeed(), visited: map[uint64]bool{}}
			w := newWorld(&c)
			w.catchUp()
			if err := s.visit(w, prints{}); err != nil || s.ends == 0 {
				t.Fatalf("after %d ends: %v (actions from last to first)", s.ends, err)
			}
			t.Log(len(s.visited), "states")
		})
	}
}
