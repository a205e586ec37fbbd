package statestore

import (
	"log/slog"
	"testing"
)

func TestPeekLeavesNoTrace(t *testing.T) {
	db, err := Open("", 8<<20, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	s, err := db.Shard(ID{Step: "s"})
	if err != nil {
		t.Fatal(err)
	}
	s.Put([]byte("flushed"), []byte("1"))
	s.Put([]byte("deleted"), []byte("2"))
	s.Changes(func(_, _ []byte) {})
	if err := s.Flush(Checkpoint{}); err != nil {
		t.Fatal(err)
	}
	s.Close()
	s, err = db.Shard(ID{Step: "s"})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.Delete([]byte("deleted"))
	before := s.cache.bytes()
	flushed := s.Peek([]byte("flushed"))
	deleted := s.Peek([]byte("deleted"))
	absent := s.Peek([]byte("absent"))
	s.Release()
	if string(flushed) != "1" || deleted != nil || absent != nil || s.cache.bytes() != before || s.disk.reader.it != nil {
		t.Errorf("got %q, %q and %q, and the cache grew by %d bytes", flushed, deleted, absent, s.cache.bytes()-before)
	}
}
