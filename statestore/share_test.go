package statestore

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

func TestMemoryGoesToTheShardWhoseKeysComeAgain(t *testing.T) {
	db := open(t, "", 8<<20)
	defer db.Close()
	keys := []int{1 << 30, 1 << 30, 1 << 30, 12_000} // the last has a third of the cache in use, and so more than an equal share
	var shards []*Shard
	for i := range keys {
		s, err := db.Shard(ID{"step", int32(i)})
		must(t, err)
		defer s.Close()
		shards = append(shards, s)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 240_000 {
		s := shards[n%len(shards)]
		key := binary.BigEndian.AppendUint64(nil, uint64(random.IntN(keys[n%len(shards)]))*0x9e3779b97f4a7c15)
		if s.Get(key) == nil {
			s.Put(key, make([]byte, 100))
		}
		if s.OverBudget() || s.ShouldFlush() {
			s.Changes(func(_, _ []byte) {})
			must(t, s.Flush(Checkpoint{}))
		}
	}
	if hot, cold := shards[3].cache.share(), shards[0].cache.share(); hot < 3*cold {
		t.Errorf("the shard whose keys come again has a share of %d bytes, and another has %d", hot, cold)
	}
}
