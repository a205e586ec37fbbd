package statestore

import (
	"encoding/binary"
	"testing"
)

// Ten times as many keys pass through as the shard has at a time, and the first filter has one bit for each.
func TestKeysThatExpireDoNotFillTheFilter(t *testing.T) {
	const live, rounds = 10_000, 10
	db := open(t, "", 1<<20)
	defer db.Close()
	db.cache = 128 << 10
	s, err := db.Shard(ID{Step: "step"})
	must(t, err)
	defer s.Close()
	key := func(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)*0x9e3779b97f4a7c15) }
	var misses int64
	for n := range live * rounds {
		before := s.cache.counts.misses
		if s.Get(key(n)) != nil {
			t.Fatalf("key %d is there before it is written", n)
		}
		if n >= live*rounds/2 {
			misses += s.cache.counts.misses - before
		}
		s.Put(key(n), []byte{1})
		if old := key(n - live); n >= live {
			if n%5 == 0 && s.Get(old) == nil {
				t.Fatalf("key %d is lost", n-live)
			}
			s.Delete(old)
		}
		if n%1000 == 0 {
			s.Changes(func(_, _ []byte) {})
			must(t, s.Flush(Checkpoint{}))
		}
	}
	if asked := int64(live * rounds / 2); misses > asked/6 {
		t.Errorf("%d of %d new keys were looked for in Pebble", misses, asked)
	}
}
