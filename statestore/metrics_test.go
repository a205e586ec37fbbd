package statestore

import (
	"fmt"
	"testing"
)

func TestMetricsCountEachReadOnce(t *testing.T) {
	db, err := Open(t.TempDir(), 2<<20, nil)
	must(t, err)
	defer db.Close()
	shard, err := db.Shard(ID{Step: "step"})
	must(t, err)
	defer shard.Close()
	const keys, rounds = 8000, 6
	for round := range int64(rounds) {
		for i := range keys {
			key := fmt.Append(nil, round%3, "/", i)
			if i%2 == 0 || round >= 3 { // only what has been looked up goes to the second cache
				shard.Get(key)
			}
			shard.Put(key, make([]byte, 100))
		}
		shard.Changes(func(_, _ []byte) {})
		must(t, shard.Flush(Checkpoint{Offset: round + 1}))
	}
	m := db.Metrics()
	if m.CacheHits+m.SpillHits+m.CacheMisses != keys*rounds*3/4 || min(m.CacheHits, m.SpillHits, m.CacheMisses, m.Evictions, m.CacheBytes) == 0 {
		t.Errorf("the cache's metrics are %+v", m)
	}
	if m.Ingests != rounds || m.IngestedBytes < keys*rounds*100 {
		t.Errorf("the disk's metrics are %+v", m)
	}
}
