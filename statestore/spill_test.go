package statestore

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"
)

// churn reads, writes and deletes far more keys than the cache holds, and checks every read against a map. It goes on for
// as long as between, which is called after each step, says so.
func churn(t *testing.T, s *Shard, between func(step int) (more bool)) (spilledReads int) {
	random := rand.New(rand.NewPCG(1, 1))
	want := map[uint64][]byte{}
	for step := 0; ; step++ {
		n := random.Uint64N(6000)
		key := binary.BigEndian.AppendUint64(nil, n*0x9e3779b97f4a7c15)
		if random.IntN(4) > 0 { // the others are written blindly
			spilled := s.cache.spill.index.count
			if got := s.Get(key); !bytes.Equal(got, want[n]) || (got == nil) != (want[n] == nil) {
				t.Fatalf("step %d: key %d has %d bytes, want %d", step, n, len(got), len(want[n]))
			}
			spilledReads += spilled - s.cache.spill.index.count
		}
		switch random.IntN(6) {
		case 0:
			delete(want, n)
			s.Delete(key)
		case 1, 2, 3:
			want[n] = bytes.Repeat([]byte{byte(step)}, random.IntN(maxSpilled+100))
			s.Put(key, want[n])
		}
		if s.OverBudget() {
			s.Changes(func(_, _ []byte) {})
			must(t, s.Flush(Checkpoint{}))
		}
		if !between(step) {
			return spilledReads
		}
	}
}

func openSmallShard(t *testing.T) *Shard {
	db := open(t, t.TempDir(), 1<<20)
	s, err := db.Shard(ID{Step: "step"})
	must(t, err)
	t.Cleanup(func() {
		s.Close()
		if bytes := db.indexed.Load(); bytes != 0 {
			t.Errorf("%d bytes of indexes are still counted", bytes)
		}
		must(t, db.Close())
	})
	return s
}

func TestSpilledEntriesAreNeverOutdated(t *testing.T) {
	s := openSmallShard(t)
	// When a file is full depends on Pebble's compactions, so this goes on until the first file has been dropped.
	replaced := 0
	reads := churn(t, s, func(step int) bool {
		if s.cache.spill.newer != uint32(replaced%2) {
			replaced++
		}
		return replaced < 3 && step < 2_000_000
	})
	if reads < 10_000 || replaced < 3 {
		t.Errorf("%d reads found a spilled entry, and files were replaced %d times", reads, replaced)
	}
}

func TestADamagedOrFailingSpillFallsBackOnPebble(t *testing.T) {
	s := openSmallShard(t)
	churn(t, s, func(step int) bool {
		switch file := s.cache.spill.files[0]; step {
		case 8000:
			for offset := int64(20); offset < s.cache.spill.size; offset += 1000 {
				_, err := file.WriteAt([]byte("damage"), offset)
				must(t, err)
			}
		case 11_000:
			must(t, file.Close())
		}
		return step < 15_000
	})
	if !s.cache.spill.failed {
		t.Error("the spill goes on after a failed write")
	}
}
