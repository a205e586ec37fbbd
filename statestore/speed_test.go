package statestore

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"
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

// BenchmarkRestore restores a shard from nothing with 4 MiB of memory, and then reads keys at random.
func BenchmarkRestore(b *testing.B) {
	for _, size := range []struct{ keys, bytes int }{{500_000, 20}, {160_000, 1000}} {
		b.Run(fmt.Sprintf("%d entries of %d bytes", size.keys, size.bytes), func(b *testing.B) {
			db := open(b, b.TempDir(), 6<<20)
			defer db.Close()
			db.tableBytes = 6 << 20
			id := ID{Step: "step"}
			key := append(make([]byte, 0, 17), entryTag)
			keyOf := func(n int) []byte {
				return append(binary.BigEndian.AppendUint64(key, uint64(n)*0x9e3779b97f4a7c15), "trailing"...)
			}
			value := make([]byte, size.bytes)
			for b.Loop() {
				must(b, db.Drop(id))
				r, err := db.Restore(id)
				must(b, err)
				for n := range size.keys {
					if err := r.Apply(keyOf(n), value); err != nil {
						b.Fatal(err)
					}
				}
				must(b, r.Flush(Checkpoint{Offset: 1}, func() error { return nil }))
				r.Close()
			}
			s, err := db.Shard(id)
			must(b, err)
			defer s.Close()
			const reads = 20_000
			began := time.Now()
			for n := range reads {
				if s.Get(keyOf(n)[1:]) == nil {
					b.Fatal("a key is missing")
				}
			}
			b.ReportMetric(float64(time.Since(began).Nanoseconds())/reads, "ns/read")
		})
	}
}

// BenchmarkFillInOrder writes six shards in the order of their keys, as a reshard does, beside a few writes anywhere.
func BenchmarkFillInOrder(b *testing.B) {
	const keys, valueBytes = 400_000, 1000
	for b.Loop() {
		db := open(b, b.TempDir(), 24<<20)
		shards := make([]*Shard, 6)
		for i := range shards {
			var err error
			shards[i], err = db.Shard(ID{"step", int32(i)})
			must(b, err)
		}
		value := make([]byte, valueBytes)
		key := make([]byte, 16)
		for n := range uint64(keys) {
			s := shards[n%uint64(len(shards))]
			binary.BigEndian.PutUint64(key, n*(math.MaxUint64/keys))
			if n%41 == 0 {
				binary.BigEndian.PutUint64(key, n*0x9e3779b97f4a7c15)
			}
			s.Put(key, value)
			if s.OverBudget() {
				s.Changes(func(_, _ []byte) {})
				must(b, s.Flush(Checkpoint{}))
			}
		}
		for _, s := range shards {
			s.Close()
		}
		must(b, db.Close())
		b.ReportMetric(float64(db.Metrics().CompactedBytes)/keys/valueBytes, "compacted/written")
	}
}
