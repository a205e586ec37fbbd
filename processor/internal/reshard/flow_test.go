package reshard

import "testing"

func TestTheWindowFindsWhatTheWayCarriesWithoutDelay(t *testing.T) {
	for name, c := range map[string]struct {
		empty, bytesPerMS int64 // the way's time without load, and its speed
		least, most       int64
	}{
		"slow cores":   {80, 5 << 10, 700 << 10, 2 << 20},
		"fast cores":   {20, 1 << 20, 8 << 20, mostWindow},
		"slow commits": {2000, 5 << 10, 2 << 20, 8 << 20},
		"no capacity":  {80, 100, leastWindow, 2 * firstWindow},
	} {
		var p flowControl
		var now, sent int64
		for range 100 {
			acked := sent
			sent += p.size()
			p.observe(now, sent, acked)
			now += c.empty + (sent-acked)/c.bytesPerMS
			p.observe(now, sent, sent)
		}
		if p.size() < c.least || p.size() > c.most {
			t.Errorf("%s: the window is %d", name, p.size())
		}
	}
}

func TestAMoveGoesOnWhenCommitsAreSlowAndUneven(t *testing.T) {
	var p flowControl
	var now, sent int64
	for round := range int64(100) {
		acked := sent
		sent += p.size()
		p.observe(now, sent, acked)
		now += 500 + 500*(round%3)
		p.observe(now, sent, sent)
	}
	if rate := sent / now; rate < leastRate/2 {
		t.Errorf("%d bytes a millisecond were moved", rate)
	}
}

func TestASenderWithABacklogDoesNotWaitForAcks(t *testing.T) {
	s := Shard{Shards: 2}
	s.Begin(growth)
	mv := s.Moving
	s.Chunk(2, "s", filler)
	for _, turn := range []struct {
		now         int64
		behind, may bool
	}{{1000, true, false}, {1900, false, false}, {2000, true, false}, {2900, true, false}, {3000, true, true}, {3100, false, false}, {4000, true, false}, {5000, true, true}} {
		mv.Clock(turn.now, turn.behind)
		if may := mv.Room() > 0; may != turn.may {
			t.Errorf("%+v: it may send: %t", turn, may)
		}
	}
	mv.Scanned = true
	if s.Phase() != Copied {
		t.Errorf("at the end of its scan, it is %s", s.Phase())
	}
}
