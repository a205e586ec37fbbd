package statestore

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func open(t testing.TB, dir string, memory int64) *DB {
	t.Helper()
	db, err := Open(dir, memory, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return db
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A deletion that is on its way to Pebble must hide what Pebble has, whatever becomes of the key meanwhile.
func TestDeletionHidesTheDiskUntilItIsFlushed(t *testing.T) {
	db := open(t, "", 1<<20)
	defer db.Close()
	s, err := db.Shard(ID{"step", 0})
	must(t, err)
	defer s.Close()
	key := []byte("key")
	s.Put(key, []byte("stale"))
	s.Changes(func(_, _ []byte) {})
	must(t, s.Flush(Checkpoint{Offset: 1}))
	s.cache.compact(&s.cache.entries, 0)
	s.Delete(key)
	s.Changes(func(_, _ []byte) {})
	defer s.prepareFlush(Checkpoint{Offset: 2})()

	s.Put(key, make([]byte, 2*leastGarbage)) // it moves, and its deletion has the table compacted
	s.Delete(key)
	if pairs, got := scanned(s, "", ""), s.Get(key); got != nil || pairs != nil {
		t.Errorf("Get gave %q, and Scan %q", got, pairs)
	}
}

func TestWhatComesAndGoesInOneBatchIsNotLogged(t *testing.T) {
	db := open(t, "", 1<<20)
	defer db.Close()
	s, err := db.Shard(ID{"step", 0})
	must(t, err)
	defer s.Close()
	s.Put([]byte("gone"), []byte("1"))
	s.Delete([]byte("gone"))
	s.Put([]byte("kept"), []byte("1"))
	s.Put([]byte("kept"), []byte("2"))
	s.SetTimer(1, []byte("kept"))
	var got []string
	s.Changes(func(key, value []byte) { got = append(got, string(key)+"="+string(value)) })
	if want := []string{"\x11kept=2", "\x12\x80\x00\x00\x00\x00\x00\x00\x01kept="}; !slices.Equal(got, want) {
		t.Errorf("changes are %q, want %q", got, want)
	}
	if s.apply([]byte("\x21kept"), nil) == nil {
		t.Error("a key of a later format was applied")
	}
	s.Delete([]byte("kept"))
	if s.Flush(Checkpoint{}) == nil {
		t.Error("uncommitted changes were flushed")
	}
}

func TestReopenListDropAndDamage(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir, 8<<20)
	at := Checkpoint{Log: [16]byte{7}, Offset: 42}
	for _, id := range []ID{{"a", 0}, {"a", 255}, {"ab", 1}} {
		s, err := db.Shard(id)
		must(t, err)
		must(t, s.apply([]byte("\x11key"), []byte(id.Step)))
		must(t, s.Flush(at))
		s.Close()
	}
	must(t, db.Drop(ID{"a", 0}))
	must(t, db.Close())

	db = open(t, dir, 8<<20)
	ids, err := db.List()
	if want := []ID{{"a", 255}, {"ab", 1}}; err != nil || !slices.Equal(ids, want) {
		t.Errorf("List = %v, %v, want %v", ids, err, want)
	}
	s, err := db.Shard(ID{"ab", 1})
	must(t, err)
	if got := s.Get([]byte("key")); s.Flushed() != at || string(got) != "ab" {
		t.Errorf("reopened with %q at %v", got, s.Flushed())
	}
	s.Close()
	must(t, db.Close())

	manifests, _ := filepath.Glob(filepath.Join(dir, "MANIFEST-*"))
	for _, path := range manifests {
		must(t, os.WriteFile(path, []byte("garbage"), 0o600))
	}
	if _, err := Open(dir, 8<<20, slog.New(slog.DiscardHandler)); !errors.Is(err, ErrDamaged) {
		t.Errorf("opening a damaged database gave %v", err)
	}
}

func fill(t *testing.T, s *Shard, from, to int) {
	for n := from; n < to; n++ {
		s.Put(fmt.Append(nil, n), fmt.Appendf(nil, "%0100d", n))
		if s.OverBudget() {
			s.Changes(func(_, _ []byte) {})
			must(t, s.Flush(Checkpoint{Offset: 1}))
		}
	}
	s.Changes(func(_, _ []byte) {})
	must(t, s.Flush(Checkpoint{Offset: 1}))
}

// reads counts the keys in a range whose Get went to Pebble, which leaves an entry in the cache.
func reads(s *Shard, from, to int) int {
	before := s.cache.entries.count
	for n := from; n < to; n++ {
		s.Get(fmt.Append(nil, n))
	}
	return s.cache.entries.count - before
}

func TestNewKeysNeedNoRead(t *testing.T) {
	for name, keys := range map[string]int{"beyond the cache": 40_000, "small, and opened again": 500} {
		db := open(t, "", 2<<20)
		s, err := db.Shard(ID{"step", 0})
		must(t, err)
		fill(t, s, 0, keys)
		if keys < 1000 {
			s.Close()
			s, err = db.Shard(ID{"step", 0})
			must(t, err)
		} else if s.cache.entries.complete {
			t.Errorf("%s: nothing was evicted", name)
		}
		if n := reads(s, keys, keys+1000); n > 20 {
			t.Errorf("%s: %d of 1000 new keys were looked for on disk", name, n)
		}
		for n := range keys {
			if got := s.Get(fmt.Append(nil, n)); string(got) != fmt.Sprintf("%0100d", n) {
				t.Fatalf("%s: key %d has %q", name, n, got)
			}
		}
		s.Close()
		must(t, db.Close())
	}
}

func TestShardsLendAndTakeBackMemory(t *testing.T) {
	db := open(t, "", 8<<20)
	defer db.Close()
	var shards [4]*Shard
	for i := range shards {
		s, err := db.Shard(ID{"step", int32(i)})
		must(t, err)
		shards[i] = s
	}
	fill(t, shards[0], 0, 14_000)
	if !shards[0].cache.entries.complete || shards[0].cache.bytes() <= shards[0].cache.share() {
		t.Fatalf("beside idle shards, one has %d bytes of %d, and has evicted: %v", shards[0].cache.bytes(), db.cache, !shards[0].cache.entries.complete)
	}
	for range 2 {
		for _, s := range slices.Backward(shards[:]) {
			fill(t, s, 0, 14_000)
		}
	}
	if db.cached.Load() > db.cache {
		t.Errorf("the caches have %d bytes of %d", db.cached.Load(), db.cache)
	}
	for _, s := range shards {
		s.Close()
	}
	if db.cached.Load() != 0 {
		t.Errorf("closed shards still count for %d bytes", db.cached.Load())
	}
}
