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
		"no capacity":  {80, 100, leastWindow, 8 * leastWindow},
	} {
		var p flowControl
		var now, sent int64
		for range 100 {
			acked := sent
			sent += p.size()
			p.observe(now, sent, acked, mostWindow)
			now += c.empty + (sent-acked)/c.bytesPerMS
			p.observe(now, sent, sent, mostWindow)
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
		p.observe(now, sent, acked, mostWindow)
		now += 500 + 500*(round%3)
		p.observe(now, sent, sent, mostWindow)
	}
	if rate := sent / now; rate < leastRate/2 {
		t.Errorf("%d bytes a millisecond were moved", rate)
	}
}

func TestASenderWithABacklogGoesOnWithoutAcks(t *testing.T) {
	s := Shard{Shards: 2}
	s.Begin(growth)
	mv := s.Moving
	for _, turn := range []struct {
		now    int64
		behind bool
		room   int64
	}{
		{100, true, leastWindow}, {1000, true, 0}, {1900, false, 0}, {2000, true, 0}, {2900, true, 0},
		{3000, true, 2 * leastWindow}, {3100, true, 0}, {4100, true, 4 * leastWindow},
	} {
		mv.Clock(turn.now, turn.behind)
		if mv.Room() != turn.room {
			t.Errorf("%+v: it has room for %d bytes", turn, mv.Room())
		}
		s.Chunk(2, "s", filler[:mv.Room()])
	}
	mv.Scanned = true
	if s.Phase() != Copying {
		t.Errorf("without an Ack, it is %s", s.Phase())
	}
}

func TestShardsThatRetireShareTheWindowOfThoseThatStay(t *testing.T) {
	s := Shard{Number: 5, Shards: 6}
	s.Begin(Move{Epoch: 1, From: 6, To: 2})
	mv := s.Moving
	for now := int64(10); now < 1000; now += 10 {
		s.Chunk(0, "s", filler[:mv.Room()])
		mv.Clock(now, false)
		mv.Out[0].Acked = mv.Out[0].Sent
		mv.Clock(now+10, false)
	}
	if mv.Room() != busyWindow/2 {
		t.Errorf("one of four senders to two shards has room for %d bytes", mv.Room())
	}
}
