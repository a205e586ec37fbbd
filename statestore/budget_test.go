package statestore

import (
	"fmt"
	"testing"
)

func TestTheCacheGivesMemoryBackAtOnceAndTakesItSlowly(t *testing.T) {
	db, err := Open("", 4<<20, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	s, err := db.Shard(ID{Step: "step"})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for i := 0; db.used() < db.cache*3/4; i++ {
		s.Put(fmt.Append(nil, i), make([]byte, 100))
	}
	s.Changes(func(_, _ []byte) {})
	if s.OverBudget() {
		t.Fatal("the cache is over its whole budget")
	}

	db.Fit(-db.cache / 4)
	fitting := db.size()
	if !s.OverBudget() {
		t.Error("the cache is not asked for memory")
	}
	if err := s.Flush(Checkpoint{Offset: 1}); err != nil || db.used() > db.cache/2+db.cache/50 || s.Get([]byte("0")) == nil {
		t.Errorf("after a flush the cache has %d of %d bytes, or has lost a key: %v", db.used(), db.cache, err)
	}

	db.Fit(db.cache)
	if db.size() <= fitting || db.size() > fitting+db.cache/10 {
		t.Errorf("one call has taken the cache from %d bytes to %d", fitting, db.size())
	}
	for range 10 * regrowth {
		db.Fit(2 * db.cache)
	}
	if db.size() != db.cache {
		t.Errorf("with memory to spare the cache has %d of %d bytes", db.size(), db.cache)
	}
	db.Fit(-10 * db.cache)
	if db.size() != db.cache/4 {
		t.Errorf("the cache has shrunk to %d of %d bytes", db.size(), db.cache)
	}
}
