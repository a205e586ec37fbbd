package statestore

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"
)

// BenchmarkBeyondMemory fills six shards with far more than the cache holds, and then updates keys at random.
func BenchmarkBeyondMemory(b *testing.B) {
	for _, size := range []struct{ keys, bytes, megabytes int }{{1_500_000, 20, 32}, {2_000_000, 200, 112}, {400_000, 1000, 32}} {
		b.Run(fmt.Sprintf("%d entries of %d bytes", size.keys, size.bytes), func(b *testing.B) {
			db := open(b, b.TempDir(), int64(size.megabytes)<<20)
			defer db.Close()
			shards := make([]*Shard, 6)
			for i := range shards {
				s, err := db.Shard(ID{"step", int32(i)})
				must(b, err)
				defer s.Close()
				shards[i] = s
			}
			noise := rand.NewChaCha8([32]byte{})
			key := make([]byte, 16)
			value := make([]byte, size.bytes)
			update := func(n int) {
				s := shards[n%len(shards)]
				binary.BigEndian.PutUint64(key, uint64(n)*0x9e3779b97f4a7c15)
				_, _ = noise.Read(value)
				s.Get(key)
				s.Put(key, value)
				if s.OverBudget() {
					s.Changes(func(_, _ []byte) {})
					must(b, s.Flush(Checkpoint{}))
				}
			}
			for n := range size.keys {
				update(n)
			}
			filling := b.Elapsed()
			random := rand.New(rand.NewPCG(1, 1))
			for b.Loop() {
				update(random.IntN(size.keys))
			}
			b.ReportMetric(float64(filling.Nanoseconds())/float64(size.keys), "ns/insert")
		})
	}
}
