package statestore

import (
	"encoding/binary"
	"fmt"
	"testing"
)

// In each round one deadline's timers fire, long after they were evicted. The shard is then opened again.
func TestFiredTimersLeaveTheDiskAsRanges(t *testing.T) {
	const timers, ahead, rounds = 5000, 3, 8
	db := open(t, t.TempDir(), 1<<20)
	defer db.Close()
	key := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	value := func(deadline int64, n int) string { return fmt.Sprintf("%30d%30d", deadline, n) }
	for round := range int64(rounds) {
		s, err := db.Shard(ID{Step: "step"})
		must(t, err)
		due := round - ahead
		preloaded := s.cache.timers.count
		for n := 0; due >= 0 && n < timers; n++ {
			deadline, _, _ := s.NextTimer()
			if got := string(s.TakeTimer()); deadline != due || got != value(due, n) {
				t.Fatalf("timer %d of %d is at %d, with %q", n, due, deadline, got)
			}
		}
		if added := s.cache.timers.count - preloaded; added >= leastRange {
			t.Errorf("firing has put %d entries in the cache", added)
		}
		for n := range timers {
			s.PutTimer(round, key(n), []byte(value(round, n)))
		}
		s.SetTimer(-1-round, nil) // within the range
		tombstones := 0
		s.Changes(func(_, value []byte) {
			if value == nil {
				tombstones++
			}
		})
		if due >= 0 && tombstones != timers {
			t.Errorf("the changelog has %d tombstones", tombstones)
		}
		must(t, s.Flush(Checkpoint{}))
		s.Close()

		s, err = db.Shard(ID{Step: "step"})
		must(t, err)
		if deadline, _, _ := s.NextTimer(); deadline != -1-round {
			t.Fatalf("the timer that was set within the range is lost, and the first is at %d", deadline)
		}
		s.TakeTimer()
		s.Changes(func(_, _ []byte) {})
		must(t, s.Flush(Checkpoint{}))
		s.Close()
	}
}
